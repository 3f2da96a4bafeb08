package jpegfile_test

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/image/raster"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
)

func open(t *testing.T, data []byte) format.File {
	f, err := jpegfile.Open(t.Context(), data, budget.New(1<<30))
	formattest.Must(t, err)
	return f
}

func decode(t *testing.T, data []byte, v raster.View) *image.RGBA {
	m, err := open(t, data).Render(t.Context(), v, nil)
	formattest.Must(t, err)
	return formattest.RGBA(m)
}

// libjpeg runs cjpeg or djpeg. A warning does not count as a failure.
func libjpeg(t *testing.T, input []byte, program string, args ...string) []byte {
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skipf("%s is not installed", program)
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdin = bytes.NewReader(input)
	out, err := cmd.Output()
	const warned = 2
	if cmd.ProcessState.ExitCode() != warned {
		formattest.Must(t, err)
	}
	return out
}

func djpeg(t *testing.T, data []byte, args ...string) image.Image {
	out := libjpeg(t, data, "djpeg", append(args, "-pnm")...)
	var kind int
	var size image.Point
	_, err := fmt.Fscanf(bytes.NewReader(out), "P%d\n%d %d", &kind, &size.X, &size.Y)
	formattest.Must(t, err)
	m, channels := raster.Image{Size: size, Colors: raster.RGB}, 3
	if kind == 5 {
		m.Colors, channels = raster.Gray, 1
	}
	m.Layers = []raster.Layer{raster.StoredLayer(size, channels, out[len(out)-channels*size.X*size.Y:], channels*size.X)}
	return formattest.RGBA(m)
}

// A tolerance is the mean difference from djpeg's samples that a test allows. The
// two decoders scale chroma up in different ways, so colour is compared only at
// full size. At 1/2 and 1/4, djpeg averages pixels, which is blurrier than
// leaving out high frequencies. At 1 and 1/8, luma differs only by rounding.
type tolerance struct{ color, luma, scaledLuma float64 }

func compareWithDjpeg(t *testing.T, data []byte, most tolerance) {
	want := djpeg(t, data)
	d := formattest.Distance(t, decode(t, data, formattest.Whole(want.Bounds().Size())), want)
	if t.Logf("colour is off by %.2f", d); d > most.color {
		t.Fail()
	}
	file := open(t, data)
	if c := file.Colors; c != raster.YCbCr && c != raster.Gray {
		return
	}
	for divisor, limit := range map[int]float64{1: most.luma, 2: most.scaledLuma, 4: most.scaledLuma, 8: most.luma} {
		want := djpeg(t, data, "-grayscale", "-scale", fmt.Sprint("1/", divisor))
		size := want.Bounds().Size()
		v := raster.View{Region: image.Rectangle{Max: size.Mul(divisor)}, Size: size}
		m, err := file.Render(t.Context(), v, nil)
		formattest.Must(t, err)
		m.Colors, m.Layers = raster.Gray, m.Layers[:1]
		d := formattest.Distance(t, formattest.RGBA(m), want)
		if t.Logf("luma at 1/%d is off by %.2f", divisor, d); d > limit {
			t.Fail()
		}
	}
}

// waves returns a smooth picture with every colour, in cjpeg's input format.
func waves(w, h int) []byte {
	out := fmt.Appendf(nil, "P6\n%d %d\n255\n", w, h)
	for i := range w * h {
		x, y := float64(i%w), float64(i/w)
		out = append(out, byte(128+90*math.Sin(x/19+y/31)), byte(128+90*math.Sin(y/17)), byte(128+90*math.Cos(x/23-y/29)))
	}
	return out
}

func TestEveryLayoutDecodesAtEveryScaleAsInLibjpeg(t *testing.T) {
	for _, options := range []string{
		"-sample 1x1", "-sample 2x2 -progressive -restart 2B", "-sample 2x1 -restart 1", "-sample 1x2 -progressive",
		"-sample 4x1", "-sample 3x2 -progressive", "-sample 1x1,2x2,1x2", "-sample 2x2,2x1,1x2 -optimize",
		"-grayscale -sample 2x2", "-grayscale -progressive", "-rgb", "-quality 3",
	} {
		data := libjpeg(t, waves(203, 117), "cjpeg", strings.Fields("-quality 90 "+options)...)
		most := tolerance{color: 2, luma: 0.1, scaledLuma: 1}
		if strings.HasPrefix(options, "-sample 1x1,") {
			most.luma = 1.5 // Here luma is scaled up too.
		}
		t.Run(options, func(t *testing.T) { compareWithDjpeg(t, data, most) })
	}
}

// With no chroma to scale, only rounding can differ. Noise uses every coefficient.
func TestNoiseDecodesAsInLibjpeg(t *testing.T) {
	noise := append([]byte("P5\n203 117\n255\n"), testtext.Noise(203*117, 1)...)
	for _, options := range []string{"-quality 100", "-quality 100 -progressive", "-quality 60 -progressive -restart 3B", "-quality 20 -optimize"} {
		data := libjpeg(t, noise, "cjpeg", strings.Fields(options)...)
		t.Run(options, func(t *testing.T) { compareWithDjpeg(t, data, tolerance{color: 0.1, luma: 0.1, scaledLuma: 20}) })
		// Rewriting the scans keeps every coefficient, so it must keep every pixel.
		sequential := libjpeg(t, data, "jpegtran")
		for _, divisor := range []int{1, 2, 4} {
			v := raster.View{Region: image.Rect(0, 0, 200, 112), Size: image.Pt(200, 112).Div(divisor)}
			if d := formattest.Distance(t, decode(t, data, v), decode(t, sequential, v)); d != 0 {
				t.Errorf("%s at 1/%d differs from its sequential form by %.2f", options, divisor, d)
			}
		}
	}
}

func TestSamplesDecodeAsInLibjpeg(t *testing.T) {
	files := formattest.Samples(t, ".jpg")
	files["no Huffman tables"] = withoutSegments(files["baseline.jpg"], markerDHT)
	for name, data := range files {
		t.Run(name, func(t *testing.T) { compareWithDjpeg(t, data, tolerance{color: 2.5, luma: 0.1, scaledLuma: 4}) })
	}
}

func TestCorpusDecodesAsInLibjpeg(t *testing.T) {
	for name, data := range formattest.Corpus(t, "") {
		if imagecheck.Sniff(data) != format.JPEG {
			continue
		}
		// djpeg smooths a progressive file that lacks its last scans.
		most := tolerance{color: 3, luma: 1.5, scaledLuma: 10}
		if h, _ := jpegfile.ReadHeader(data); h.Width <= 32 {
			most.scaledLuma = 255 // These are patterns of single pixels, which no smaller size can show.
		}
		t.Run(name, func(t *testing.T) { compareWithDjpeg(t, data, most) })
	}
}

// A block that holds one cosine must give that cosine, sampled more coarsely.
func TestEachFrequencyAtEachScale(t *testing.T) {
	for _, side := range []int{2, 4, 8} {
		for i := range side * side {
			u, v := i%side, i/side
			wave := func(side int) *image.Gray {
				m := image.NewGray(image.Rect(0, 0, side, side))
				cos := func(frequency, at int) float64 {
					return math.Cos(float64((2*at+1)*frequency) * math.Pi / float64(2*side))
				}
				for p := range m.Pix {
					m.Pix[p] = uint8(128.5 + 100*cos(u, p%side)*cos(v, p/side))
				}
				return m
			}
			var data bytes.Buffer
			formattest.Must(t, jpeg.Encode(&data, wave(8), &jpeg.Options{Quality: 100}))
			got := decode(t, data.Bytes(), raster.View{Region: image.Rect(0, 0, 8, 8), Size: image.Pt(side, side)})
			if d := formattest.Distance(t, got, wave(side)); d > 1 {
				t.Errorf("frequency %d, %d at a side of %d is off by %.2f", u, v, side, d)
			}
		}
	}
}

func TestEncodingIsAsGoodAsGos(t *testing.T) {
	text := formattest.Page(203, 117, color.NRGBA{200, 30, 60, 255}, color.White)
	for _, picture := range []image.Image{text, testimage.Picture(203, 117, 1), testimage.Picture(1, 1, 1), testimage.Picture(17, 16, 1)} {
		for _, quality := range []int{55, 90, 100} {
			var ours, gos bytes.Buffer
			formattest.Must(t, jpegfile.Encode(&ours, formattest.Raster(picture).ForJPEG(), quality, nil))
			formattest.Must(t, jpeg.Encode(&gos, picture, &jpeg.Options{Quality: quality}))
			formattest.Must(t, formattest.Validate(ours.Bytes()))
			loss := func(data []byte) float64 {
				m, err := jpeg.Decode(bytes.NewReader(data))
				formattest.Must(t, err)
				return formattest.Distance(t, m, picture)
			}
			if a, b := loss(ours.Bytes()), loss(gos.Bytes()); a > b*1.02+0.4 || ours.Len() > gos.Len()*102/100+30 {
				t.Errorf("%v at %d: off by %.2f in %d bytes, and Go's by %.2f in %d", picture.Bounds(), quality, a, ours.Len(), b, gos.Len())
			}
		}
	}
}

// The decoder must take exactly the files that validation takes, for any view.
func FuzzDecode(f *testing.F) {
	formattest.Fuzz(f, ".jpg", format.JPEG, func(t *testing.T, data []byte, h format.Header) {
		choice := int(crc32.ChecksumIEEE(data) >> 1)
		v := raster.View{Region: image.Rect(choice%h.Width, choice%h.Height, h.Width, h.Height), HalfChroma: choice&4 != 0}
		v.Size = v.Region.Size().Sub(image.Pt(1, 1)).Div(1 << (choice & 3)).Add(image.Pt(1, 1))
		var m raster.Image
		file, err := jpegfile.Open(t.Context(), data, budget.New(1<<30))
		if err == nil {
			m, err = file.Render(t.Context(), v, nil)
		}
		if walkErr := formattest.Validate(data); (walkErr == nil) != (err == nil) {
			t.Fatalf("validation says %v, and decoding %v", walkErr, err)
		}
		if err != nil {
			return
		}
		var encoded bytes.Buffer
		formattest.Must(t, jpegfile.Encode(&encoded, m.ForJPEG(), 100, nil))
		formattest.Must(t, formattest.Validate(encoded.Bytes()))
		formattest.Must(t, formattest.Validate(slices.Concat(data[:file.End], file.Missing)))
	})
}
