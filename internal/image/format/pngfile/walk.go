package pngfile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/pannier/pannier/internal/image/format"
)

// A walker checks the order and CRCs of chunks, and inflates each image.
type walker struct {
	header       format.Header
	bitsPerPixel int
	interlaced   bool
	indexed      bool
	inflater     *inflater

	sawPalette, sawImage bool

	animated          bool
	announced, frames uint32 // how many frames acTL promises, and how many fcTL chunks were seen
	sequence          uint32 // the number due in the next fcTL or fdAT
	frameW, frameH    int    // of the frame whose data must come next, or zero
}

// Validate checks every chunk, and inflates every frame.
func Validate(ctx context.Context, data []byte, h format.Header) error {
	colorType := data[colorTypeAt]
	w := walker{
		header:       h,
		bitsPerPixel: h.Depth * colorTypes[colorType].samples,
		interlaced:   data[interlaceAt] == 1,
		indexed:      colorType == indexed,
		inflater:     inflaters.Get().(*inflater),
	}
	defer w.inflater.release()
	if err := chunk(data[len(Signature):headerEnd]).verify(); err != nil {
		return err
	}
	for rest := data[headerEnd:]; ; {
		c, after, err := cutChunk(rest)
		if err != nil {
			return err
		}
		if c.is("IDAT") || c.is("fdAT") && w.animated {
			after, err = w.image(ctx, rest)
		} else if err = c.verify(); err == nil {
			err = w.chunk(c)
		}
		if err != nil || c.is("IEND") {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		rest = after
	}
}

func (c chunk) verify() error {
	for _, b := range c[4:8] {
		if lower := b | 0x20; lower < 'a' || lower > 'z' {
			return errors.New("it has other data where a chunk should begin")
		}
	}
	// Some editors wrote wrong checksums on their own chunks for years. Viewers
	// skip such a chunk, and [Open] lets a sender leave it out.
	if !c.isDispensable() && !c.matchesChecksum() {
		return fmt.Errorf("its %s chunk fails its checksum", c[4:8])
	}
	return nil
}

// chunk checks a chunk that holds no image data. What an ancillary chunk says
// is not judged, because decoders pass over one they cannot use.
func (w *walker) chunk(c chunk) error {
	switch body := c.body(); {
	case c.is("PLTE"):
		if w.sawPalette || w.sawImage {
			return errors.New("its palette is repeated or follows the image data")
		}
		if w.indexed && (len(body) == 0 || len(body) > 3*256 || len(body)%3 != 0) {
			return errors.New("its palette has an impossible length")
		}
		w.sawPalette = true
	case c.is("acTL") && !w.sawImage:
		if len(body) != 8 {
			return errors.New("its acTL chunk is malformed")
		}
		w.animated, w.announced = true, binary.BigEndian.Uint32(body)
	case c.is("fcTL") && (w.animated || !w.sawImage):
		return w.startFrame(body)
	case c.is("IEND"):
		if !w.sawImage {
			return format.ErrNoImage
		}
		// Decoders ignore an animation whose count is out of range.
		if w.frameW != 0 || w.frames < w.announced && w.announced <= math.MaxInt32 {
			return errors.New("it has fewer frames than it announces")
		}
	case !c.isAncillary():
		return fmt.Errorf("it has an unexpected critical chunk, %s", c[4:8])
	}
	return nil
}

func (w *walker) startFrame(body []byte) (err error) {
	if w.frameW != 0 {
		return errors.New("a frame has no image data")
	}
	if w.frameW, w.frameH, err = frameSize(body, w.header.Width, w.header.Height); err != nil {
		return err
	}
	w.frames++
	return w.checkSequence(body)
}

func (w *walker) checkSequence(body []byte) error {
	if len(body) < 4 || binary.BigEndian.Uint32(body) != w.sequence {
		return errors.New("its animation chunks are missing or out of order")
	}
	w.sequence++
	return nil
}

// image checks the run of IDAT or fdAT chunks at the start of data, and returns
// what follows it. Checksums come first, as they are far cheaper than inflating.
func (w *walker) image(ctx context.Context, data []byte) (rest []byte, err error) {
	name, width, height, prefix := "fdAT", w.frameW, w.frameH, 4
	if chunk(data).is("IDAT") {
		name, width, height, prefix = "IDAT", w.header.Width, w.header.Height, 0
	}
	switch {
	case name == "IDAT" && w.sawImage:
		return nil, errors.New("its IDAT chunks are not consecutive")
	case name == "fdAT" && (!w.sawImage || w.frameW == 0):
		return nil, errors.New("it has frame data that belongs to no frame")
	case w.indexed && !w.sawPalette:
		return nil, errors.New("it has no palette before its image data")
	}
	for rest = data; ; {
		c, after, err := cutChunk(rest)
		if err != nil {
			return nil, err
		}
		// Unlike IDATs, a frame's chunks may have ancillary ones between them.
		between := name == "fdAT" && c.isAncillary() && !c.is("fcTL")
		if !c.is(name) && !between {
			break
		}
		if err = c.verify(); err == nil && c.is("fdAT") {
			err = w.checkSequence(c.body())
		}
		if err != nil {
			return nil, err
		}
		rest = after
	}
	w.sawImage, w.frameW = true, 0
	source := chunkStream{ctx: ctx, chunks: data[:len(data)-len(rest)], name: name, prefix: prefix}
	return rest, w.inflater.check(source, passesOf(width, height, w.bitsPerPixel, w.interlaced))
}
