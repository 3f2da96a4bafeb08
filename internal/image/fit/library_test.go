//go:build unix

package fit

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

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
	paths, _ := filepath.Glob(filepath.Join(imageFolder(b), "*.*[gp]")) // PNG, JPEG and WebP
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		formattest.Must(b, err)
		ctx, mem := b.Context(), budget.New(1<<30)
		s, err := readSource(ctx, data)
		formattest.Must(b, err)
		view := raster.View{Region: image.Rectangle{Max: s.Size()}, Size: shrink(s.Size(), 2000), HalfChroma: true}
		picture, err := s.decoder.render(ctx, view, new(raster.Backdrop))
		formattest.Must(b, err)
		decode := func() error {
			_, _, err := image.Decode(bytes.NewReader(data))
			return err
		}
		name := filepath.Base(path)
		compare(b, "validate/"+name, func() error { return imagecheck.Validate(ctx, data, mem) }, decode)
		if s.MediaType == format.JPEG {
			compare(b, "decode/"+name, func() error {
				_, err := s.decoder.render(ctx, view, nil)
				return err
			}, func() error {
				m, err := jpeg.Decode(bytes.NewReader(data))
				if photo, ok := m.(*image.YCbCr); ok && photo.SubsampleRatio == image.YCbCrSubsampleRatio420 {
					_, err = raster.HalfChromaImage(photo).Render(ctx, view)
				}
				return err
			})
		}
		compareEncoders(b, name, picture, s.decoder.lossy)
	}
}

// compareEncoders gives the library its fastest setting, and its fastest type of image.
func compareEncoders(b *testing.B, name string, picture raster.Image, lossy bool) {
	ours := func(w io.Writer) error { return pngfile.Encode(w, picture.RGB(), nil) }
	library := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode
	if lossy {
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
