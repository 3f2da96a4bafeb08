package raster

import (
	"image"
	"image/color"
)

// RGB returns m in RGB, converting each row as it is read. Every layer of m
// must have one sample for each pixel.
func (m Image) RGB() Image {
	if m.Colors == RGB {
		return m
	}
	line := make([]uint8, 3*m.Size.X)
	return RGBImage(m.Size, func(y int) []uint8 {
		var rows [4][]uint8 // a grey picture's one row stands for all
		for i := range rows {
			rows[i] = m.Layers[i%len(m.Layers)].Row(y)
		}
		for x := range m.Size.X {
			r, g, b := rows[0][x], rows[1][x], rows[2][x]
			if m.Colors == YCbCr || m.Colors == YCCK {
				r, g, b = color.YCbCrToRGB(r, g, b)
			}
			if m.Colors == YCCK {
				r, g, b = 255-r, 255-g, 255-b
			}
			if m.Colors == CMYK || m.Colors == YCCK {
				k := rows[3][x]
				r, g, b = multiply(r, k), multiply(g, k), multiply(b, k)
			}
			line[3*x], line[3*x+1], line[3*x+2] = r, g, b
		}
		return line
	})
}

// multiply takes a and b as fractions of 255.
func multiply(a, b uint8) uint8 { return uint8((uint32(a)*uint32(b) + 127) / 255) }

// ForJPEG returns m as grey, or as YCbCr with half chroma. The picture must have
// been rendered. It is copied only if it has some other form.
func (m Image) ForJPEG() Image {
	if m.Colors == Gray || m.Colors == YCbCr && m.Layers[1].Pixels.X == 2 {
		return m
	}
	rgb, half := m.RGB().Layers[0], Half(m.Size)
	luma, cb, cr := make([]uint8, Area(m.Size)), make([]uint8, Area(half)), make([]uint8, Area(half))
	upper := make([]uint8, 3*m.Size.X)
	for y := range m.Size.Y {
		row := rgb.Row(y)
		lumaRow(luma[y*m.Size.X:][:m.Size.X], row)
		if y%2 == 0 {
			copy(upper, row)
		}
		if y%2 == 1 || y == m.Size.Y-1 {
			chromaRow(cb[y/2*half.X:][:half.X], cr[y/2*half.X:], upper, row)
		}
	}
	return HalfChromaImage(&image.YCbCr{Y: luma, Cb: cb, Cr: cr, YStride: m.Size.X, CStride: half.X, Rect: image.Rectangle{Max: m.Size}})
}

// HalfChromaImage returns an image that shares the samples of m, which must be 4:2:0.
func HalfChromaImage(m *image.YCbCr) Image {
	size := m.Rect.Size()
	out := Image{Size: size, Colors: YCbCr, Layers: []Layer{StoredLayer(size, 1, m.Y, m.YStride)}}
	for _, pix := range [][]uint8{m.Cb, m.Cr} {
		layer := StoredLayer(Half(size), 1, pix, m.CStride)
		layer.Pixels = image.Pt(2, 2)
		out.Layers = append(out.Layers, layer)
	}
	return out
}

// The weights in lumaRow and chromaRow are those of JFIF, times 65,536.

func lumaRow(out, rgb []uint8) {
	for x := range out {
		p := (*[3]uint8)(rgb[3*x : 3*x+3])
		out[x] = uint8((19595*uint32(p[0]) + 38470*uint32(p[1]) + 7471*uint32(p[2]) + 1<<15) >> 16)
	}
}

// chromaRow averages each 2 x 2 pixels of two rows.
func chromaRow(cb, cr, upper, lower []uint8) {
	const middle = 128<<18 + 1<<17
	for x := range cb {
		left, right := 6*x, min(6*x+3, len(upper)-3)
		sum := func(c int) int32 {
			return int32(upper[left+c]) + int32(upper[right+c]) + int32(lower[left+c]) + int32(lower[right+c])
		}
		r, g, b := sum(0), sum(1), sum(2)
		cb[x], cr[x] = Clamp((middle-11058*r-21710*g+32768*b)>>18), Clamp((middle+32768*r-27439*g-5329*b)>>18)
	}
}
