package webpfile

import (
	"context"
	"encoding/binary"
	"image"

	"golang.org/x/image/webp"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

// A Decoder decodes the first frame of a file with golang.org/x/image/webp,
// which knows no animation and cannot decode at a smaller size.
type Decoder struct {
	first  frame
	canvas image.Point
}

// NewDecoder finds a file's first frame.
func NewDecoder(data []byte, h format.Header) (*Decoder, error) {
	d := &Decoder{canvas: h.Size()}
	return d, eachFrame(data, func(f frame) error {
		if d.first.stream == nil {
			d.first = f
		}
		return nil
	})
}

// Lossy reports whether the frame was stored with loss.
func (d *Decoder) Lossy() bool { return !d.first.lossless }

// Colors returns the colour model of the decoded image. It is YCbCr if the
// picture cannot have transparency, and otherwise RGB.
func (d *Decoder) Colors() raster.Colors {
	if d.Lossy() && d.first.alpha == nil && d.first.bounds.Size() == d.canvas {
		return raster.YCbCr
	}
	return raster.RGB
}

// Memory returns the most bytes that decoding holds.
func (d *Decoder) Memory(ctx context.Context) int64 {
	size := d.first.bounds.Size()
	pixels, file := raster.Area(size), int64(len(d.first.stream)+len(d.first.alpha))
	switch {
	case d.Colors() == raster.YCbCr:
		return pixels*3/2 + 2*file
	case d.Lossy():
		return pixels*8 + 2*file
	}
	// Beside the pixels there are three helper images, each of at most a sixteenth
	// as many. Pixels that a small palette packs are unpacked into a second buffer.
	bytes := 4*(pixels+3*pixels/16) + file
	if coded, _ := newVP8LWalker(d.first.stream[vp8lHeaderLen:], nil).skipTransforms(ctx, size); coded != size.X {
		bytes += 4 * int64(coded) * int64(size.Y)
	}
	return bytes
}

// Decode returns the frame on its canvas.
func (d *Decoder) Decode(ctx context.Context, backdrop *raster.Backdrop) (raster.Image, error) {
	decoded, err := webp.Decode(format.NewReader(ctx, d.first.still()))
	if err != nil {
		return raster.Image{}, err
	}
	switch m := decoded.(type) {
	case *image.NYCbCrA:
		widenVideoRange(&m.YCbCr)
	case *image.YCbCr:
		if widenVideoRange(m); d.Colors() == raster.YCbCr {
			return raster.HalfChromaImage(m), nil
		}
	}
	return backdrop.FlattenFrame(decoded, d.first.bounds.Min, d.canvas), nil
}

// widenVideoRange corrects a lossy frame. Its samples span 16 to 235 or 240,
// where JPEG and package image take them to span 0 to 255, which would turn
// black and white to greys.
func widenVideoRange(m *image.YCbCr) {
	var luma, chroma [256]uint8
	for v := range int32(256) {
		luma[v] = raster.Clamp(((v-16)*255 + 219/2) / 219)
		chroma[v] = raster.Clamp(((v-128)*255 + 128*224 + 224/2) / 224)
	}
	widen := func(samples []uint8, table *[256]uint8) {
		for i, v := range samples {
			samples[i] = table[v]
		}
	}
	widen(m.Y, &luma)
	widen(m.Cb, &chroma)
	widen(m.Cr, &chroma)
}

// still returns the frame as a file of its own, with no metadata.
func (f frame) still() []byte {
	out := append(make([]byte, 0, 48+len(f.alpha)+len(f.stream)), "RIFF....WEBP"...)
	if f.alpha != nil {
		w, h := f.bounds.Dx()-1, f.bounds.Dy()-1
		out = appendChunk(out, "VP8X", []byte{flagAlpha, 0, 0, 0, byte(w), byte(w >> 8), 0, byte(h), byte(h >> 8), 0})
		out = appendChunk(out, "ALPH", f.alpha)
	}
	if f.lossless {
		out = appendChunk(out, "VP8L", f.stream)
	} else {
		out = appendChunk(out, "VP8 ", f.stream)
	}
	binary.LittleEndian.PutUint32(out[4:], uint32(len(out)-8))
	return out
}
