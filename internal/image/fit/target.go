package fit

import (
	"image"
	"slices"
	"sort"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

// A Target is what a model takes of one image. Printed with %v, it can be part
// of a cache key.
type Target struct {
	Types     []string
	Animation bool
	MaxBytes  int64 // of the file, before base64

	// Each of these limits is off if it is 0.
	MaxSide    int
	MaxPixels  int64
	MaxPatches int   // squares of 32 x 32 pixels that it takes to cover the image
	MaxMemory  int64 // for the conversion

	// Region, unless it is the zero value, is the part to show, in upright pixels.
	// It is clipped to the image, and the limits apply to what is left.
	Region image.Rectangle
	// Opaque asks for an image with any transparent pixel to be flattened. One
	// that is converted for another reason always is.
	Opaque bool
	// KeepMetadata leaves the location and any appended data in an image that is
	// not re-encoded.
	KeepMetadata bool
}

func (t Target) takes(mediaType string) bool { return slices.Contains(t.Types, mediaType) }

func (t Target) exceedsSide(size image.Point) bool {
	return t.MaxSide > 0 && max(size.X, size.Y) > t.MaxSide
}

func (t Target) exceedsPixels(size image.Point) bool {
	const patchSide = 32
	patches := raster.Area(image.Pt(format.CeilDiv(size.X, patchSide), format.CeilDiv(size.Y, patchSide)))
	return t.MaxPixels > 0 && raster.Area(size) > t.MaxPixels || t.MaxPatches > 0 && patches > int64(t.MaxPatches)
}

// Size returns the largest size of the same shape that is within t's limits on
// sides, pixels and patches.
func (t Target) Size(width, height int) (int, int) {
	size := largest(image.Pt(width, height), func(size image.Point) bool { return !t.exceedsSide(size) && !t.exceedsPixels(size) })
	return size.X, size.Y
}

// largest shrinks whole as little as it takes for fits to be true, and at most to
// one pixel. If a size fits, every smaller one must.
func largest(whole image.Point, fits func(size image.Point) bool) image.Point {
	side := sort.Search(max(whole.X, whole.Y), func(i int) bool { return !fits(shrink(whole, i+1)) })
	return shrink(whole, max(side, 1))
}

// shrink returns the largest size of the same shape within maxSide.
func shrink(size image.Point, maxSide int) image.Point {
	long := max(size.X, size.Y)
	if long <= maxSide {
		return size
	}
	scale := func(n int) int { return max(1, int((int64(n)*int64(maxSide)+int64(long)/2)/int64(long))) }
	return image.Pt(scale(size.X), scale(size.Y))
}

// A Reason is a way in which an image misses a target.
type Reason string

// The reasons for which an image is decoded and encoded again.
const (
	Type         Reason = "type"
	Bytes        Reason = "bytes"
	Side         Reason = "side"
	Pixels       Reason = "pixels" // or patches
	Animation    Reason = "animation"
	Orientation  Reason = "orientation"
	Depth        Reason = "depth"
	CMYK         Reason = "cmyk"
	Region       Reason = "region"
	Transparency Reason = "transparency"
)

// The reasons for which a file is edited, with its image data left as it is.
const (
	Metadata Reason = "metadata" // it says where it was taken, or has data appended
	Repair   Reason = "repair"   // it has a damaged chunk or stray bytes, or lacks its end marker
)
