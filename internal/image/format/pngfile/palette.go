package pngfile

import (
	"iter"

	"github.com/pannier/pannier/internal/image/raster"
)

// A palette lists the colours of a picture that has at most 256, which can then
// be stored at a third of the size.
type palette struct {
	colors  []byte // as PLTE holds them
	indexOf map[[3]uint8]uint8
}

// paletteOf returns nil if m has too many colours.
func paletteOf(m raster.Image) *palette {
	p := &palette{indexOf: map[[3]uint8]uint8{}}
	for y := range m.Size.Y {
		for _, c := range runs(m.Layers[0].Row(y)) {
			if _, known := p.indexOf[c]; known {
				continue
			}
			if len(p.indexOf) == 256 {
				return nil
			}
			p.indexOf[c], p.colors = uint8(len(p.colors)/3), append(p.colors, c[:]...)
		}
	}
	return p
}

func (p *palette) indexedRows(m raster.Image) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		out := make([]byte, 0, 1+m.Size.X)
		for y := range m.Size.Y {
			out = append(out[:0], filterNone)
			for length, c := range runs(m.Layers[0].Row(y)) {
				index := p.indexOf[c]
				for range length {
					out = append(out, index)
				}
			}
			if !yield(out) {
				return
			}
		}
	}
}

// runs yields the length and colour of each run of equal pixels in a row.
func runs(row []uint8) iter.Seq2[int, [3]uint8] {
	return func(yield func(int, [3]uint8) bool) {
		for len(row) > 0 {
			c, length := [3]uint8(row), 0
			for ; len(row) > 0 && [3]uint8(row) == c; row = row[3:] {
				length++
			}
			if !yield(length, c) {
				return
			}
		}
	}
}
