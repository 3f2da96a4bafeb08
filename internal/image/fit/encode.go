package fit

import (
	"context"
	"image"
	"math"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/format/pngfile"
	"github.com/pannier/pannier/internal/image/raster"
)

const (
	// The JPEG qualities that are tried. Small text survives the lowest better
	// than it survives losing pixels, so size is given up last.
	bestQuality, goodQuality, leastQuality = 90, 75, 55
	// asPNG stands in place of a quality, and asks for a PNG.
	asPNG = 0

	// leastSide is the size below which a shrunken picture is worth less than a note.
	leastSide = 16
	// smallPNG is a size at which no PNG is worth trading for a JPEG.
	smallPNG = 256 << 10
)

// An encoding is a finished file.
type encoding struct {
	data      []byte // nil if it was too large
	bytes     int64  // its length, or an estimate if it was too large
	mediaType string
	size      image.Point
}

// An encoder looks for the best file that a target takes.
type encoder struct {
	Target
	profile []byte
}

// best gives up losslessness first, then JPEG quality, and then pixels.
func (e encoder) best(ctx context.Context, picture raster.Image, lossy bool) (encoding, error) {
	if !e.takes(format.JPEG) {
		return e.shrinkToFit(ctx, picture, asPNG)
	}
	if !lossy && e.takes(format.PNG) {
		// Screenshots and drawings stay sharp as PNG. What takes more than a
		// byte a pixel is a photograph, and would crowd out other images.
		limit := min(e.MaxBytes, max(raster.Area(picture.Size), smallPNG))
		if r, err := e.try(ctx, picture, asPNG, limit); r.data != nil || err != nil {
			return r, err
		}
	}
	picture = picture.ForJPEG()
	for _, quality := range []int{bestQuality, goodQuality} {
		if r, err := e.try(ctx, picture, quality, e.MaxBytes); r.data != nil || err != nil {
			return r, err
		}
	}
	return e.shrinkToFit(ctx, picture, leastQuality)
}

func (e encoder) shrinkToFit(ctx context.Context, picture raster.Image, quality int) (encoding, error) {
	for current := picture; ; {
		r, err := e.try(ctx, current, quality, e.MaxBytes)
		if r.data != nil || err != nil {
			return r, err
		}
		// Bytes go roughly with area. Aiming a little low saves most second tries.
		// A square root is rounded alike on every processor.
		side := max(r.size.X, r.size.Y)
		side = min(side-1, int(float64(side)*math.Sqrt(float64(e.MaxBytes)/float64(max(r.bytes, e.MaxBytes+1)))*0.96))
		if side < leastSide {
			return encoding{}, ErrNoRoom
		}
		view := raster.View{Region: image.Rectangle{Max: picture.Size}, Size: shrink(picture.Size, side), HalfChroma: quality != asPNG}
		if current, err = picture.Render(ctx, view); err != nil {
			return encoding{}, err
		}
	}
}

// try encodes a picture, and keeps the result if it is within limit. If that is
// in doubt, it first encodes a sixteenth of a large picture, and goes no further
// if that shows the whole to be well over the limit.
func (e encoder) try(ctx context.Context, picture raster.Image, quality int, limit int64) (encoding, error) {
	const every, leastRows = 16, 64
	inDoubt := quality == asPNG || limit < raster.Area(picture.Size)
	if sample := picture.Bands(every); inDoubt && sample.Size.Y >= leastRows {
		r, err := encoder{}.encode(ctx, sample, quality, 0)
		r.size, r.bytes = picture.Size, r.bytes*int64(picture.Size.Y)/int64(sample.Size.Y)
		if err != nil || r.bytes-r.bytes/8 > limit {
			return r, err
		}
	}
	return e.encode(ctx, picture, quality, limit)
}

func (e encoder) encode(ctx context.Context, picture raster.Image, quality int, limit int64) (r encoding, err error) {
	out := &limitedBuffer{ctx: ctx, limit: limit}
	if quality == asPNG {
		r.mediaType, err = format.PNG, pngfile.Encode(out, picture.RGB(), e.profile)
	} else {
		r.mediaType, err = format.JPEG, jpegfile.Encode(out, picture, quality, e.profile)
	}
	r.data, r.bytes, r.size = out.data, out.written, picture.Size
	return r, err
}

// A limitedBuffer counts all that is written, and holds it only while that is
// within its limit. It fails once ctx has ended, which stops an encoder.
type limitedBuffer struct {
	ctx            context.Context
	limit, written int64
	data           []byte
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.written += int64(len(p)); b.written > b.limit {
		b.data = nil
	} else {
		b.data = append(b.data, p...)
	}
	return len(p), b.ctx.Err()
}
