//go:build unix

package fit

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/format/formattest"
	"github.com/pannier/pannier/internal/image/imagecheck"
)

// BenchmarkAgainstLibvips fits the large stills of the folder named by
// PANNIER_BENCH_IMAGES to 2,000 pixels, and has libvips make the same size, format
// and JPEG quality on one thread. It reports the median processor time of each,
// and their ratio. The time that the vips command takes to start is reported
// apart and not counted, since a program that links the library does not pay it.
func BenchmarkAgainstLibvips(b *testing.B) {
	dir := imageFolder(b)
	entries, err := os.ReadDir(dir)
	formattest.Must(b, err)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	target := roomy(format.PNG, format.JPEG)
	target.MaxSide = 2000
	for _, entry := range entries {
		input := filepath.Join(dir, entry.Name())
		data, err := os.ReadFile(input)
		formattest.Must(b, err)
		if h, _ := imagecheck.ReadHeader(data); !target.exceedsSide(h.Size()) {
			continue
		}
		b.Run(entry.Name(), func(b *testing.B) {
			var ours, theirs, starting []time.Duration
			var r Result
			out := b.TempDir()
			for b.Loop() {
				before := processorTime(b)
				r = fitTo(b, data, target)
				ours = append(ours, processorTime(b)-before)
				output := map[string]string{format.PNG: "a.png", format.JPEG: "a.jpg[Q=90,subsample_mode=on]"}[r.MediaType]
				theirs = append(theirs, vips(b, "thumbnail", input, filepath.Join(out, output), "2000"))
				starting = append(starting, vips(b, "black", filepath.Join(out, "empty.png"), "1", "1"))
			}
			working := medianMilliseconds(theirs) - medianMilliseconds(starting)
			b.ReportMetric(0, "ns/op") // It would count both contenders.
			b.ReportMetric(medianMilliseconds(ours), "cpu-ms")
			b.ReportMetric(working, "libvips-ms")
			b.ReportMetric(medianMilliseconds(starting), "vips-start-ms")
			b.ReportMetric(medianMilliseconds(ours)/working, "x-libvips")
			b.ReportMetric(float64(len(r.Data)), "bytes")
		})
	}
}

func imageFolder(b *testing.B) string {
	dir := os.Getenv("PANNIER_BENCH_IMAGES")
	if dir == "" {
		b.Skip("PANNIER_BENCH_IMAGES names no folder of images")
	}
	return dir
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	formattest.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// vips runs the command, and returns its processor time.
func vips(b *testing.B, args ...string) time.Duration {
	cmd := exec.CommandContext(b.Context(), "vips", args...)
	cmd.Env = append(os.Environ(), "VIPS_CONCURRENCY=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

func medianMilliseconds(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}
