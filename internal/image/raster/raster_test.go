package raster_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"testing"

	xdraw "golang.org/x/image/draw"
	"pgregory.net/rapid"

	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/raster"
)

func TestTextIsScaledAsWellAsByXImage(t *testing.T) {
	text := formattest.Page(400, 300, color.NRGBA{200, 30, 60, 255}, color.White)
	gray := image.NewGray(text.Rect)
	draw.Draw(gray, gray.Rect, text, image.Point{}, draw.Src)
	for reference, m := range map[image.Image]raster.Image{
		text: formattest.Raster(text),
		gray: {Size: gray.Rect.Max, Colors: raster.Gray, Layers: []raster.Layer{raster.StoredLayer(gray.Rect.Max, 1, gray.Pix, gray.Stride)}},
	} {
		for _, size := range []image.Point{{399, 299}, {313, 235}, {200, 150}, {57, 43}, {1, 1}} {
			scaled, err := m.Render(t.Context(), raster.View{Region: text.Rect, Size: size})
			formattest.Must(t, err)
			got := formattest.RGBA(scaled)
			want := image.NewRGBA(got.Rect)
			xdraw.CatmullRom.Scale(want, want.Rect, reference, text.Rect, xdraw.Src, nil)
			if d := formattest.Distance(t, got, want); d > 1 {
				t.Errorf("%T at %v is off by %.2f", reference, size, d)
			}
		}
	}
}

// This fails if a filter's weights do not add up to one, or reach outside a layer.
func TestAnyViewOfOneColourHasThatColour(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		size := image.Pt(rapid.OneOf(rapid.IntRange(1, 40), rapid.IntRange(1, 30_000)).Draw(r, "long"), rapid.IntRange(1, 5).Draw(r, "short"))
		if rapid.Bool().Draw(r, "tall") {
			size.X, size.Y = size.Y, size.X
		}
		within := func(most image.Point) image.Point {
			return image.Pt(rapid.IntRange(1, most.X).Draw(r, "x"), rapid.IntRange(1, most.Y).Draw(r, "y"))
		}
		v := raster.View{Region: image.Rectangle{Max: within(size)}, Orientation: raster.Orientation(rapid.IntRange(1, 8).Draw(r, "orientation")), HalfChroma: true}
		v.Region.Min = within(v.Region.Max).Sub(image.Pt(1, 1))
		v.Size = within(v.Region.Size())
		shade := rapid.Uint8().Draw(r, "shade")
		row := bytes.Repeat([]uint8{shade}, 3*size.X)
		for _, m := range []raster.Image{
			raster.RGBImage(size, func(int) []uint8 { return row }),
			raster.HalfChromaImage(&image.YCbCr{Y: row, Cb: row, Cr: row, Rect: image.Rectangle{Max: size}}),
		} {
			m, err := m.Render(t.Context(), v)
			formattest.Must(t, err)
			for _, layer := range m.Layers {
				for y := range layer.Bounds.Dy() {
					if got := layer.Row(y); !bytes.Equal(got, bytes.Repeat([]uint8{shade}, len(got))) {
						r.Fatalf("row %d is %v", y, got)
					}
				}
			}
		}
	})
}
