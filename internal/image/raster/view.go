package raster

import (
	"context"
	"image"
)

// A View is what is wanted of a picture: which part, how large and which way up.
type View struct {
	Region      image.Rectangle // in stored pixels
	Size        image.Point     // to which Region is scaled, before it is turned
	Orientation Orientation

	// HalfChroma says that the result is for a JPEG, and so needs only one
	// sample of Cb and of Cr for 2 x 2 pixels.
	HalfChroma bool
}

// LayerSize returns how many samples the view needs of a picture's layer i.
func (v View) LayerSize(colors Colors, i int) image.Point {
	if v.span(colors, i) == 2 {
		return Half(v.Size)
	}
	return v.Size
}

// Bytes returns the memory that the view of a picture takes.
func (v View) Bytes(colors Colors) int64 {
	switch colors {
	case Gray:
		return Area(v.Size)
	case CMYK, YCCK:
		return 4 * Area(v.Size)
	}
	return Area(v.Size) + 2*Area(v.LayerSize(colors, 1))
}

// span returns how many pixels, along each axis, share a sample of layer i.
func (v View) span(colors Colors, i int) int {
	if v.HalfChroma && colors == YCbCr && i > 0 {
		return 2
	}
	return 1
}

// Render returns the view of m, held in memory and in m's own colour model. It
// reads each of m's rows at most once, from the top down. The only error is ctx's.
func (m Image) Render(ctx context.Context, v View) (Image, error) {
	out := Image{Size: v.Orientation.Turn(v.Size), Colors: m.Colors}
	for i, in := range m.Layers {
		span := v.span(m.Colors, i)
		x := newAxis(v.Region.Min.X, v.Region.Dx(), v.Size.X, span, v.Orientation.mirrorsX()).inSamples(in.Samples.X, in.Pixels.X)
		y := newAxis(v.Region.Min.Y, v.Region.Dy(), v.Size.Y, span, v.Orientation.mirrorsY()).inSamples(in.Samples.Y, in.Pixels.Y)
		layer, err := store(ctx, resample(in, x, y), v.Orientation)
		if err != nil {
			return Image{}, err
		}
		layer.Pixels = image.Pt(span, span)
		out.Layers = append(out.Layers, layer)
	}
	return out, nil
}

// store copies a layer into memory, and turns it upright on the way.
func store(ctx context.Context, in Layer, o Orientation) (Layer, error) {
	size, n := in.Bounds.Size(), in.Channels
	pix := make([]uint8, n*size.X*size.Y)
	origin, right, down := o.place(size)
	for y := range size.Y {
		if err := ctx.Err(); err != nil {
			return Layer{}, err
		}
		switch row, at := in.Row(y), n*(origin+y*down); {
		case right == 1:
			copy(pix[at:], row)
		case n == 1:
			for _, sample := range row {
				pix[at] = sample
				at += right
			}
		default:
			for ; len(row) >= 3; row, at = row[3:], at+3*right {
				*(*[3]uint8)(pix[at:]) = [3]uint8(row)
			}
		}
	}
	size = o.Turn(size)
	return StoredLayer(size, n, pix, n*size.X), nil
}

// Bands returns a shorter picture made of every nth band of 16 rows of m,
// which must have been rendered. It stands for m in a trial of an encoder.
func (m Image) Bands(n int) Image {
	const bandRows = 16
	bands := m.Size.Y / (bandRows * n)
	out := Image{Size: image.Pt(m.Size.X, bands*bandRows), Colors: m.Colors}
	for _, in := range m.Layers {
		layer, rows := in, bandRows/in.Pixels.Y
		layer.Bounds.Max.Y = bands * rows
		layer.Row = func(y int) []uint8 { return in.Row((y/rows*n+n/2)*rows + y%rows) }
		out.Layers = append(out.Layers, layer)
	}
	return out
}
