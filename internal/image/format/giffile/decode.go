package giffile

import (
	"bytes"
	"compress/lzw"
	"context"
	"image"
	"image/color"
	"io"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/raster"
)

// Open finds a file's first frame, its XMP and its end.
func Open(data []byte, h format.Header) (format.File, error) {
	var first frame
	end, err := eachFrame(data, func(f frame) error {
		if first.blocks == nil {
			first = f
		}
		return nil
	})
	return format.File{
		Parts: func(visit func(format.Part)) { eachXMP(data, visit) }, End: end, HasAlpha: true,
		Memory: func(raster.View) (int64, int64) {
			return raster.Area(first.bounds.Size()) + int64(len(first.blocks)), 0
		},
		Render: func(ctx context.Context, v raster.View, backdrop *raster.Backdrop) (raster.Image, error) {
			m, err := first.decode(ctx)
			if err != nil {
				return raster.Image{}, err
			}
			return backdrop.FlattenFrame(m, image.Point{}, h.Size()).Render(ctx, v)
		},
	}, err
}

// eachXMP takes a file whose structure has been checked.
func eachXMP(data []byte, visit func(format.Part)) {
	_, _ = eachBlock(data, func(frame) error { return nil }, func(from, to int) {
		// XMP is not divided into sub-blocks, so its text stands in the file as it is.
		if format.HasAt(data, from, "\x21\xff\x0bXMP DataXMP") {
			visit(format.Part{Kind: format.Text, From: from, To: to, Body: data[from:to]})
		}
	})
}

// decode returns the frame, whose bounds are its place on the canvas. It gives the
// data straight to compress/lzw, because image/gif refuses much that viewers show:
// spare pixels, unknown extensions, and indexes beyond the palette.
func (f frame) decode(ctx context.Context) (*image.Paletted, error) {
	compressed := make([]byte, 0, len(f.blocks))
	for blocks := f.blocks; blocks[0] != 0; blocks = blocks[1+int(blocks[0]):] {
		compressed = append(compressed, blocks[1:][:blocks[0]]...)
	}
	indexes := lzw.NewReader(format.WithContext(ctx, bytes.NewReader(compressed)), lzw.LSB, int(f.codeSize))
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
