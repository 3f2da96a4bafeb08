package fit

import (
	"cmp"
	"context"
	"image"
	"iter"
	"sync"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/giffile"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/format/pngfile"
	"github.com/pannier/pannier/internal/image/format/webpfile"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/image/raster"
)

// A source is an image that has not been decoded, in terms that are the same for
// all formats.
type source struct {
	format.Header
	animated bool
	parts    iter.Seq[format.Part]
	join     func(iter.Seq[format.Part]) []byte
	wrapEXIF func(tiff []byte) []byte // nil for GIF, which has no EXIF
	decoder  decoder
	metadata
}

// A decoder gives the first frame of an image.
type decoder struct {
	colors   raster.Colors
	lossy    bool
	hasAlpha bool // some pixel may be transparent

	// memory returns the bytes that a decoded image holds, and the further bytes
	// that are needed only while it is decoded.
	memory func(raster.View) (result, working int64)
	// render returns a view of the image, laid over a backdrop.
	render func(context.Context, raster.View, *raster.Backdrop) (raster.Image, error)
}

// walkMemory is for finding where a progressive JPEG ends. It is apart from the
// memory for pixels, so that an image which fits never waits for a conversion.
var walkMemory = budget.New(16 << 20)

func readSource(ctx context.Context, data []byte) (*source, error) {
	header, err := imagecheck.ReadHeader(data)
	if err != nil {
		return nil, err
	}
	frames, _ := imagecheck.CountFrames(data) // after an error, the frames seen so far will do
	s := &source{Header: header, animated: frames.Count > 1, join: format.Concat}
	switch header.MediaType {
	case format.JPEG:
		err = s.readJPEG(ctx, data)
	case format.PNG:
		s.readPNG(data)
	case format.GIF:
		err = s.readGIF(data)
	default:
		err = s.readWebP(ctx, data)
	}
	if err != nil {
		return nil, err
	}
	s.metadata = readMetadata(s.parts)
	return s, nil
}

func (s *source) readJPEG(ctx context.Context, data []byte) error {
	d, err := jpegfile.NewDecoder(data)
	if err != nil {
		return err
	}
	s.decoder = decoder{colors: d.Colors(), lossy: true, memory: d.Memory}
	s.decoder.render = func(ctx context.Context, v raster.View, _ *raster.Backdrop) (raster.Image, error) {
		m, err := d.Decode(ctx, v)
		if err != nil {
			return m, err
		}
		return m.Render(ctx, v)
	}
	s.wrapEXIF = jpegfile.WrapEXIF
	s.parts, err = jpegfile.Parts(ctx, data, walkMemory)
	return err
}

func (s *source) readPNG(data []byte) {
	d := pngfile.NewDecoder(data, s.Header)
	s.wrapEXIF = pngfile.WrapEXIF
	s.parts, s.decoder = pngfile.Parts(data), decoder{hasAlpha: d.HasAlpha(), memory: forAnyView(d.Memory())}
	s.decoder.render = func(ctx context.Context, v raster.View, b *raster.Backdrop) (raster.Image, error) {
		m, err := d.Decode(ctx, b)
		if err == nil {
			m, err = m.Render(ctx, v)
		}
		return m, cmp.Or(err, d.Err())
	}
}

func (s *source) readGIF(data []byte) error {
	d, err := giffile.NewDecoder(data)
	if err != nil {
		return err
	}
	s.decoder = decoder{hasAlpha: true, memory: forAnyView(d.Memory())}
	s.decoder.render = func(ctx context.Context, v raster.View, b *raster.Backdrop) (raster.Image, error) {
		frame, err := d.Decode(ctx)
		if err != nil {
			return raster.Image{}, err
		}
		return b.FlattenFrame(frame, image.Point{}, s.Size()).Render(ctx, v)
	}
	s.parts, err = giffile.Parts(data)
	return err
}

func (s *source) readWebP(ctx context.Context, data []byte) error {
	d, err := webpfile.NewDecoder(data, s.Header)
	if err != nil {
		return err
	}
	s.animated, s.join, s.wrapEXIF = webpfile.IsAnimation(data), webpfile.Join, webpfile.WrapEXIF
	s.decoder = decoder{colors: d.Colors(), lossy: d.Lossy(), hasAlpha: d.Colors() == raster.RGB}
	// Finding this decodes part of a lossless file, so it waits until a conversion needs it.
	memory := sync.OnceValue(func() int64 { return d.Memory(ctx) })
	s.decoder.memory = func(raster.View) (int64, int64) { return memory(), 0 }
	s.decoder.render = func(ctx context.Context, v raster.View, b *raster.Backdrop) (raster.Image, error) {
		m, err := d.Decode(ctx, b)
		if err != nil {
			return m, err
		}
		return m.Render(ctx, v)
	}
	s.parts, err = webpfile.Parts(data)
	return err
}

// forAnyView describes the memory of a decoder that always decodes the whole image.
func forAnyView(bytes int64) func(raster.View) (result, working int64) {
	return func(raster.View) (int64, int64) { return bytes, 0 }
}
