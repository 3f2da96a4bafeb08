package giffile

import (
	"compress/lzw"
	"context"
	"image"
	"image/color"
	"io"

	"github.com/pannier/pannier/internal/image/format"
)

// A Decoder decodes the first frame of a file. It gives the frame's data straight
// to compress/lzw, because image/gif refuses much that viewers show: spare pixels,
// unknown extensions, and indexes beyond the palette.
type Decoder struct{ first frame }

// NewDecoder finds a file's first frame.
func NewDecoder(data []byte) (*Decoder, error) {
	d := &Decoder{}
	_, err := eachFrame(data, func(f frame) error {
		if d.first.blocks == nil {
			d.first = f
		}
		return nil
	})
	return d, err
}

// Memory returns the most bytes that decoding holds.
func (d *Decoder) Memory() int64 {
	return int64(d.first.bounds.Dx())*int64(d.first.bounds.Dy()) + int64(len(d.first.blocks))
}

// Decode returns the frame, whose bounds are its place on the canvas.
func (d *Decoder) Decode(ctx context.Context) (*image.Paletted, error) {
	f := d.first
	compressed := make([]byte, 0, len(f.blocks))
	for blocks := f.blocks; blocks[0] != 0; blocks = blocks[1+int(blocks[0]):] {
		compressed = append(compressed, blocks[1:][:blocks[0]]...)
	}
	indexes := lzw.NewReader(format.NewReader(ctx, compressed), lzw.LSB, int(f.codeSize))
	m := image.NewPaletted(f.bounds, f.colors())
	passes := []struct{ first, step int }{{0, 1}}
	if f.interlaced {
		passes = []struct{ first, step int }{{0, 8}, {4, 8}, {2, 4}, {1, 2}}
	}
	for _, pass := range passes {
		for y := pass.first; y < f.bounds.Dy(); y += pass.step {
			if _, err := io.ReadFull(indexes, m.Pix[y*m.Stride:][:m.Stride]); err != nil {
				return nil, err
			}
		}
	}
	return m, nil
}

// colors returns a colour for every index. One that the palette lacks is a grey.
func (f frame) colors() color.Palette {
	palette := make(color.Palette, 256)
	for i := range palette {
		switch {
		case i == f.transparent:
			palette[i] = color.RGBA{}
		case 3*i < len(f.palette):
			palette[i] = color.RGBA{R: f.palette[3*i], G: f.palette[3*i+1], B: f.palette[3*i+2], A: 255}
		default:
			palette[i] = color.Gray{Y: uint8(i)}
		}
	}
	return palette
}
