// Package formattest holds the sample files and the checks that the tests of the
// image packages share. Only tests may import it.
package formattest

import (
	"context"
	"embed"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/image/raster"
	"github.com/pannier/pannier/internal/testing/testimage"
)

//go:embed testdata/*.jpg testdata/*.png testdata/*.gif testdata/*.webp
var testdata embed.FS

// Sample returns a file of 61 x 45 pixels made by an encoder other than Go's.
func Sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := testdata.ReadFile("testdata/" + name)
	Must(t, err)
	return data
}

// Samples returns valid files of 61 x 45 pixels whose names end in suffix.
func Samples(t testing.TB, suffix string) map[string][]byte {
	files := map[string][]byte{
		"go.png":           testimage.PNG(61, 45, 1),
		"go.jpg":           testimage.JPEG(61, 45, 1),
		"go.gif":           testimage.GIF(61, 45, 1, 1),
		"go.webp":          testimage.WebP(61, 45, 1),
		"go-animated.webp": testimage.AnimatedWebP(61, 45, 3, 1),
		"go-animated.png":  testimage.AnimatedPNG(61, 45, 3, 1),
	}
	entries, err := testdata.ReadDir("testdata")
	Must(t, err)
	for _, e := range entries {
		files[e.Name()] = Sample(t, e.Name())
	}
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return !strings.HasSuffix(name, suffix) })
	return files
}

// Corpus yields the files that Pannier admits, with names that end in suffix, from
// the folder named by PANNIER_TEST_IMAGES. It skips the test if there is none.
func Corpus(t *testing.T, suffix string) iter.Seq2[string, []byte] {
	dir := os.Getenv("PANNIER_TEST_IMAGES")
	if dir == "" {
		t.Skip("PANNIER_TEST_IMAGES names no folder of images")
	}
	return func(yield func(string, []byte) bool) {
		Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !strings.HasSuffix(name, suffix) {
				return err
			}
			data, err := os.ReadFile(filepath.Join(dir, name))
			frames, _ := imagecheck.CountFrames(data)
			if int64(frames.Width)*int64(frames.Height) <= 128_000_000 && Validate(data) == nil && !yield(name, data) {
				return fs.SkipAll
			}
			return err
		}))
	}
}

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Validate validates a file of any format, with ample memory.
func Validate(data []byte) error {
	return imagecheck.Validate(context.Background(), data, budget.New(1<<30))
}

// A Verdict is a file and part of the error it must get, or "" if it is valid.
// It is an alias, so that vet lets a table leave out the names of its fields.
type Verdict = struct {
	Name string
	Data []byte
	Want string
}

// CheckVerdicts checks each verdict in a subtest.
func CheckVerdicts(t *testing.T, verdicts []Verdict) {
	for _, v := range verdicts {
		t.Run(v.Name, func(t *testing.T) {
			err := Validate(v.Data)
			if err == nil {
				_, err = imagecheck.CountFrames(v.Data)
			}
			if (err == nil) != (v.Want == "") || err != nil && !strings.Contains(err.Error(), v.Want) {
				t.Errorf("got %v, want %q", err, v.Want)
			}
		})
	}
}

// Patched returns a copy of data with the bytes at an offset replaced.
func Patched(data []byte, at int, with ...byte) []byte {
	return slices.Replace(slices.Clone(data), at, at+len(with), with...)
}

// Distance returns the mean difference of two pictures' samples, from 0 to 255.
func Distance(t testing.TB, a, b image.Image) float64 {
	t.Helper()
	if a.Bounds().Size() != b.Bounds().Size() {
		t.Fatalf("the sizes are %v and %v", a.Bounds().Size(), b.Bounds().Size())
	}
	bounds := image.Rectangle{Max: a.Bounds().Size()}
	x, y := image.NewRGBA(bounds), image.NewRGBA(bounds)
	draw.Draw(x, bounds, a, a.Bounds().Min, draw.Src)
	draw.Draw(y, bounds, b, b.Bounds().Min, draw.Src)
	sum := 0
	for i := range x.Pix {
		sum += int(max(x.Pix[i], y.Pix[i]) - min(x.Pix[i], y.Pix[i]))
	}
	return float64(sum) / float64(len(x.Pix)/4*3)
}

// RGBA copies m, which has one sample a pixel, to an image of the standard library.
func RGBA(m raster.Image) *image.RGBA {
	out, rows := image.NewRGBA(image.Rectangle{Max: m.Size}), m.RGB().Layers[0]
	for y := range m.Size.Y {
		for x, row := 0, rows.Row(y); x < m.Size.X; x++ {
			out.SetRGBA(x, y, color.RGBA{R: row[3*x], G: row[3*x+1], B: row[3*x+2], A: 255})
		}
	}
	return out
}

// Whole returns the view of all of a picture, at its own size.
func Whole(size image.Point) raster.View {
	return raster.View{Region: image.Rectangle{Max: size}, Size: size}
}

// Raster returns a picture of the standard library, laid over white.
func Raster(m image.Image) raster.Image {
	return new(raster.Backdrop).FlattenFrame(m, image.Point{}, m.Bounds().Size())
}

// Page returns lines of small text.
func Page(w, h int, ink, paper color.Color) *image.NRGBA {
	picture := image.NewNRGBA(image.Rect(0, 0, w, h))
	draw.Draw(picture, picture.Rect, image.NewUniform(paper), image.Point{}, draw.Src)
	for y := 13; y < h; y += 15 {
		d := font.Drawer{Dst: picture, Src: image.NewUniform(ink), Face: basicfont.Face7x13, Dot: fixed.P(2, y)}
		for word := y; d.Dot.X < fixed.I(w); word++ {
			d.DrawString(fmt.Sprintf("line %x ", word*word*7919))
		}
	}
	return picture
}
