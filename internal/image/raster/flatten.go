package raster

import (
	"image"
	"image/draw"
)

// A Backdrop makes pictures opaque by laying them over white or black. Models
// drop transparency in ways of their own, often onto black, which hides black text.
//
// It also studies the rows that pass through it. A caller tries white first,
// and reads the picture again only if [Backdrop.ShouldBeDark].
type Backdrop struct {
	Dark bool

	// Seen is set once any pixel was not opaque.
	Seen bool

	// Where opacity changes from one pixel to the next, brightness sums the
	// more opaque pixel's luma times the change, and weight sums the change.
	brightness, weight int64
}

// ShouldBeDark reports whether what borders on transparency is light, as white
// lettering is. Edges decide, not areas, so that a white panel does not
// outweigh the black text beside it.
func (b *Backdrop) ShouldBeDark() bool {
	const light = 170
	return b.brightness > light*b.weight
}

// Flatten returns the picture whose rows of premultiplied RGBA come from row.
func (b *Backdrop) Flatten(size image.Point, row func(y int) []uint8) Image {
	line := make([]uint8, 3*size.X)
	return RGBImage(size, func(y int) []uint8 {
		b.flattenRow(line, row(y))
		return line
	})
}

func (b *Backdrop) flattenRow(out, rgba []uint8) {
	shade := uint8(255)
	if b.Dark {
		shade = 0
	}
	previous := (*[4]uint8)(rgba)
	b.Seen = b.Seen || previous[3] != 255
	for ; len(out) >= 3 && len(rgba) >= 4; out, rgba = out[3:], rgba[4:] {
		p := (*[4]uint8)(rgba)
		if p[3] != previous[3] {
			b.noteEdge(previous, p)
		}
		through := (255 - p[3]) & shade
		out[0], out[1], out[2], previous = p[0]+through, p[1]+through, p[2]+through, p
	}
}

func (b *Backdrop) noteEdge(inside, outside *[4]uint8) {
	if inside[3] < outside[3] {
		inside, outside = outside, inside
	}
	change := int64(inside[3] - outside[3])
	luma := (77*int64(inside[0]) + 150*int64(inside[1]) + 29*int64(inside[2])) / int64(inside[3])
	b.Seen, b.brightness, b.weight = true, b.brightness+change*luma, b.weight+change
}

// FlattenFrame returns a canvas on which a library's decoded frame lies at offset.
func (b *Backdrop) FlattenFrame(frame image.Image, offset, canvas image.Point) Image {
	line := image.NewRGBA(image.Rect(0, 0, canvas.X, 1))
	return b.Flatten(canvas, func(y int) []uint8 {
		clear(line.Pix)
		draw.Draw(line, line.Rect, frame, image.Pt(0, y).Sub(offset), draw.Src)
		return line.Pix
	})
}
