package pngfile

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/pannier/pannier/internal/image/format"
)

// A walker checks the order and CRCs of chunks, and inflates each image.
type walker struct {
	header  format.Header
	indexed bool

	sawPalette, sawImage bool

	// An image is a run of IDAT or fdAT chunks. Between its first chunk and its last,
	// run is their name and runFrom is the offset of the first.
	run     string
	runFrom int

	animated          bool
	announced, frames uint32 // how many frames acTL promises, and how many fcTL chunks were seen
	sequence          uint32 // the number due in the next fcTL or fdAT
	frameW, frameH    int    // of the frame whose data must come next, or zero
}

// Validate checks every chunk, and inflates every frame.
func Validate(ctx context.Context, data []byte, h format.Header) error {
	colorType := data[colorTypeAt]
	w, inflater := walker{header: h, indexed: colorType == indexed}, inflaters.Get().(*inflater)
	defer inflater.release()
	for at, c := range chunks(data) {
		// A run is inflated only after all its checksums, which are far cheaper.
		if w.run != "" && !w.continuesRun(c) {
			source := chunkStream{ctx: ctx, chunks: data[w.runFrom:at], name: w.run}
			if err := inflater.check(source, passesOf(w.frameW, w.frameH, h.Depth*colorTypes[colorType].samples, data[interlaceAt] == 1)); err != nil {
				return err
			}
			w.run, w.frameW = "", 0
		}
		err := c.verify()
		if err == nil && at >= headerEnd {
			err = w.chunk(at, c)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil || c.is("IEND") {
			return err
		}
	}
	return errNoIEND
}

// continuesRun allows for ancillary chunks between a frame's, though not between IDATs.
func (w *walker) continuesRun(c chunk) bool {
	return c.is(w.run) || w.run == "fdAT" && c.isAncillary() && !c.is("fcTL")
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

// chunk checks a chunk that follows the header. What an ancillary chunk says is not
// judged, because decoders pass over one they cannot use.
func (w *walker) chunk(at int, c chunk) error {
	switch body := c.body(); {
	case c.is("IDAT") && w.run == "":
		if w.sawImage {
			return errors.New("its IDAT chunks are not consecutive")
		}
		if w.indexed && !w.sawPalette {
			return errors.New("it has no palette before its image data")
		}
		w.sawImage, w.run, w.runFrom, w.frameW, w.frameH = true, "IDAT", at, w.header.Width, w.header.Height
	case c.is("fdAT") && w.animated:
		if !w.sawImage || w.frameW == 0 {
			return errors.New("it has frame data that belongs to no frame")
		}
		if w.run == "" {
			w.run, w.runFrom = "fdAT", at
		}
		return w.checkSequence(body)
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
	case !c.isAncillary() && !c.is("IDAT"):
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
