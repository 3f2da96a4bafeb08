//go:build unix

package fit

import (
	"bytes"
	"compress/lzw"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"golang.org/x/image/draw"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/format/jpegfile"
	"github.com/pannier/pannier/internal/image/format/pngfile"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/image/raster"
)

// BenchmarkAgainstGoLibraries sets each codec of Pannier's beside the Go library
// that could replace it, on the images in the folder named by PANNIER_BENCH_IMAGES.
// A codec is worth keeping only if it is twice as fast, or bounds memory.
func BenchmarkAgainstGoLibraries(b *testing.B) {
	paths, _ := filepath.Glob(filepath.Join(imageFolder(b), "*.*"))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		formattest.Must(b, err)
		s, err := readSource(b.Context(), data)
		formattest.Must(b, err)
		name, view := filepath.Base(path), raster.View{Region: image.Rectangle{Max: s.Size()}, Size: shrink(s.Size(), 2000), HalfChroma: true}
		compareValidation(b, name, s)
		compareDecoders(b, name, s, view)
		compareScalers(b, name, s, view)
		compareEncoders(b, name, s, view)
	}
}

// compareValidation has the library decode the whole file. For a GIF it has
// only to expand the codes, as it could in constant memory.
func compareValidation(b *testing.B, name string, s *source) {
	library := func() error {
		_, _, err := image.Decode(bytes.NewReader(s.data))
		return err
	}
	if s.MediaType == format.GIF {
		animation, err := gif.DecodeAll(bytes.NewReader(s.data))
		formattest.Must(b, err)
		var codes bytes.Buffer
		w := lzw.NewWriter(&codes, lzw.LSB, 8)
		for _, frame := range animation.Image {
			_, err := w.Write(frame.Pix)
			formattest.Must(b, err)
		}
		formattest.Must(b, w.Close())
		library = func() error {
			_, err := io.Copy(io.Discard, lzw.NewReader(bytes.NewReader(codes.Bytes()), lzw.LSB, 8))
			return err
		}
	}
	mem := budget.New(1 << 30)
	compare(b, "validate/"+name, func() error { return imagecheck.Validate(b.Context(), s.data, mem) }, library)
}

// compareDecoders scales both results with Pannier's scaler. GIF and WebP are
// decoded by libraries already.
func compareDecoders(b *testing.B, name string, s *source, view raster.View) {
	if s.MediaType != format.JPEG && s.MediaType != format.PNG {
		return
	}
	compare(b, "decode/"+name, func() error {
		_, err := s.Render(b.Context(), view, new(raster.Backdrop))
		return err
	}, func() error {
		decoded, _, err := image.Decode(bytes.NewReader(s.data))
		if err == nil {
			_, err = rasterOf(decoded).Render(b.Context(), view)
		}
		return err
	})
}

// rasterOf shares the samples of a library's image where it can.
func rasterOf(m image.Image) raster.Image {
	if photo, ok := m.(*image.YCbCr); ok && photo.SubsampleRatio == image.YCbCrSubsampleRatio420 {
		return raster.HalfChromaImage(photo)
	}
	return formattest.Raster(m)
}

// compareScalers gives x/image the same filter.
func compareScalers(b *testing.B, name string, s *source, view raster.View) {
	if view.Size == s.Size() {
		return
	}
	decoded, _, err := image.Decode(bytes.NewReader(s.data))
	formattest.Must(b, err)
	compare(b, "scale/"+name, func() error {
		_, err := rasterOf(decoded).Render(b.Context(), view)
		return err
	}, func() error {
		scaled := image.NewRGBA(image.Rectangle{Max: view.Size})
		draw.CatmullRom.Scale(scaled, scaled.Rect, decoded, decoded.Bounds(), draw.Src, nil)
		return nil
	})
}

// compareEncoders gives the library its fastest setting that compresses, and its
// fastest type of image.
func compareEncoders(b *testing.B, name string, s *source, view raster.View) {
	if s.MediaType == format.GIF {
		return // the library would be handed a palette, which Pannier has to find
	}
	picture, err := s.Render(b.Context(), view, new(raster.Backdrop))
	formattest.Must(b, err)
	ours := func(w io.Writer) error { return pngfile.Encode(w, picture.RGB(), nil) }
	library := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode
	if s.Lossy {
		ours = func(w io.Writer) error { return jpegfile.Encode(w, picture.ForJPEG(), bestQuality, nil) }
		library = func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, &jpeg.Options{Quality: bestQuality}) }
	}
	var file bytes.Buffer
	formattest.Must(b, ours(&file))
	decoded, _, err := image.Decode(&file)
	formattest.Must(b, err)
	compare(b, "encode/"+name, func() error { return ours(io.Discard) }, func() error { return library(io.Discard, decoded) })
}

// compare reports how many times Pannier's processor time the library takes, and what each allocates.
func compare(b *testing.B, name string, ours, library func() error) {
	b.Run(name, func(b *testing.B) {
		var times [2][]time.Duration
		var allocated [2]uint64
		for b.Loop() {
			for i, work := range []func() error{ours, library} {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				start := processorTime(b)
				formattest.Must(b, work())
				times[i] = append(times[i], processorTime(b)-start)
				runtime.ReadMemStats(&after)
				allocated[i] = after.TotalAlloc - before.TotalAlloc
			}
		}
		b.ReportMetric(0, "ns/op") // It would count both contenders.
		b.ReportMetric(medianMilliseconds(times[0]), "cpu-ms")
		b.ReportMetric(medianMilliseconds(times[1])/medianMilliseconds(times[0]), "x-faster")
		b.ReportMetric(float64(allocated[0])/1e6, "MB")
		b.ReportMetric(float64(allocated[1])/1e6, "library-MB")
	})
}
