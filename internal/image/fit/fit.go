// Package fit turns an admitted image into one that a model takes, and changes
// as little as it can: nothing, or else only the file's metadata, or else its
// pixels. Of Pannier's packages it imports only budget and the other image packages.
//
// The same image and target give the same bytes on every processor, so that all
// nodes build the same request and providers' prompt caches hit.
package fit

import (
	"context"
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/raster"
)

// A Result describes the image to send.
type Result struct {
	Usable        bool   // there is an image to send
	Data          []byte // nil if that is the original
	Reencoded     bool   // Data was made from decoded pixels, and not by editing the file
	MediaType     string
	Width, Height int

	Upright image.Point     // the size of the whole original, once it is upright
	Region  image.Rectangle // the part of that which is shown

	Reasons []Reason // why the original would not do
	Problem string   // a clause that says why it could not be converted
}

// ErrRegion is matched by the error for a region that holds none of the image.
var ErrRegion = errors.New("the region lies outside the image")

// A problem is why an image cannot be converted. Its text goes to a model, and
// so holds none of a decoder's own words, which change between releases.
type problem string

func (p problem) Error() string { return string(p) }

// The problems. Callers tell those that are a matter of size from the rest.
const (
	errUndecodable problem = "it uses a variant of its format that cannot be decoded here"
	errNoEncoder   problem = "the model takes neither PNG nor JPEG"
	ErrNoMemory    problem = "it has too many pixels to convert here"
	ErrNoRoom      problem = "no readable version of it is small enough"
)

// Image fits an admitted image to t. One that already fits is not decoded, unless
// only its pixels can tell whether it is opaque. Memory for pixels comes from mem.
// The only errors are ctx's and [ErrRegion].
func Image(ctx context.Context, data []byte, t Target, mem *budget.Budget) (r Result, err error) {
	// A bug in a decoder must cost one image, and not the host's process. Nothing
	// that this calls starts a goroutine, so no panic can escape.
	defer func() {
		if recover() != nil {
			r, err = Result{Reasons: r.Reasons, Problem: string(errUndecodable)}, nil
		}
	}()
	s, err := readSource(ctx, data)
	if err != nil {
		return Result{Problem: string(errUndecodable)}, ctx.Err()
	}
	r = Result{Usable: true, MediaType: s.MediaType, Width: s.Width, Height: s.Height, Upright: s.orientation.Turn(s.Size())}
	if r.Region = (image.Rectangle{Max: r.Upright}); t.Region != (image.Rectangle{}) {
		if r.Region = r.Region.Intersect(t.Region); r.Region.Empty() {
			return Result{}, fmt.Errorf("%w, which is %d x %d pixels", ErrRegion, r.Upright.X, r.Upright.Y)
		}
	}
	edited, edits := s.edit(t.KeepMetadata)
	if edited != nil {
		data = edited
	}
	misses := s.misses(t, r.Region, int64(len(data)))
	r.Reasons = slices.Concat(misses, edits)

	if required := len(misses) > 0; required || t.Opaque && s.HasAlpha {
		converted, transparent, err := s.convert(ctx, t, r.Region, required, mem)
		if t.Opaque && transparent {
			r.Reasons = append(r.Reasons, Transparency)
		}
		switch {
		case ctx.Err() != nil:
			return Result{}, ctx.Err()
		case err != nil:
			// A provider takes a sideways or transparent image, and that is better than none.
			r.Problem, r.Usable = err.Error(), !required || slices.Equal(misses, []Reason{Orientation})
		case converted.data != nil:
			r.Data, r.Reencoded, r.MediaType, r.Width, r.Height = converted.data, true, converted.mediaType, converted.size.X, converted.size.Y
			return r, nil
		}
	}
	if !r.Usable {
		return r, nil
	}
	r.Data = edited
	// Finding stray bytes takes a walk over the image data, which a conversion is spared.
	if s.MediaType == format.JPEG {
		if clean := jpegfile.WithoutStrayBytes(ctx, data, walkMemory); clean != nil {
			r.Data, r.Reasons = clean, slices.Compact(append(r.Reasons, Repair))
		}
	}
	return r, ctx.Err()
}

// misses returns the reasons, short of transparency, for which a region of the
// image must be encoded again. Bytes is the file's length after its edits.
func (s *source) misses(t Target, region image.Rectangle, bytes int64) (reasons []Reason) {
	for _, check := range []struct {
		missed bool
		reason Reason
	}{
		{!t.takes(s.MediaType), Type},
		{bytes > t.MaxBytes, Bytes},
		{t.exceedsSide(region.Size()), Side},
		{t.exceedsPixels(region.Size()), Pixels},
		{!t.Animation && s.animated, Animation},
		{s.orientation != raster.Upright, Orientation},
		{s.Depth > 8, Depth},
		{s.CMYK, CMYK},
		{region.Size() != s.orientation.Turn(s.Size()), Region},
	} {
		if check.missed {
			reasons = append(reasons, check.reason)
		}
	}
	return reasons
}
