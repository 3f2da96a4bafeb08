package fit

import (
	"context"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/giffile"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/format/pngfile"
	"github.com/pannier/pannier/internal/image/format/webpfile"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/image/raster"
)

// A source is an image that has not been decoded.
type source struct {
	format.Header
	format.File
	data     []byte
	animated bool
	pixels   int64 // in the canvas, and in any frames of a GIF that reach outside it

	orientation raster.Orientation
	profile     []byte // an ICC profile for RGB, or nil

	// has holds the kinds of part that the file has, and located those of which
	// some part says where the picture was taken.
	has, located map[format.Kind]bool
}

// walkMemory is for the walks that find where a progressive JPEG ends, and how
// much memory a lossless WebP needs. It is apart from the memory for pixels, so
// that an image which fits never waits for a conversion.
var walkMemory = budget.New(16 << 20)

func readSource(ctx context.Context, data []byte) (*source, error) {
	header, err := imagecheck.ReadHeader(data)
	if err != nil {
		return nil, err
	}
	frames, _ := imagecheck.CountFrames(data) // after an error, the frames seen so far will do
	s := &source{Header: header, data: data, animated: frames.Count > 1, pixels: int64(frames.Width) * int64(frames.Height)}
	switch header.MediaType {
	case format.JPEG:
		s.File, err = jpegfile.Open(ctx, data, walkMemory)
	case format.PNG:
		s.File = pngfile.Open(data, header)
	case format.GIF:
		s.File, err = giffile.Open(data, header)
	default:
		s.File, err = webpfile.Open(ctx, data, header, walkMemory)
		s.animated = webpfile.IsAnimation(data)
	}
	if err != nil {
		return nil, err
	}
	s.readMetadata()
	return s, nil
}
