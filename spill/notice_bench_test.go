//go:build unix

package spill_test

import (
	"bytes"
	"context"
	"io"
	"math"
	"os"
	"runtime"
	"syscall"
	"testing"

	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
)

// BenchmarkNotice reports the processor time that a notice adds to saving 64 MiB,
// as a share of the time of saving alone. Of each it takes the least disturbed run.
func BenchmarkNotice(b *testing.B) {
	const size = 64 << 20
	withFailures := func(size int, seed uint64) []byte {
		return bytes.ReplaceAll(testtext.Log(size, seed), []byte("cached"), []byte("error:")) // one line in seven
	}
	type input struct {
		name string
		make func(int, uint64) []byte
	}
	inputs := []input{{"log", testtext.Log}, {"failures", withFailures}, {"records", testtext.Records}, {"table", testtext.Table}}
	// Real text has far more kinds of failure than these, and each costs a passage.
	if path := os.Getenv("PANNIER_BENCH_LOG"); path != "" {
		text, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		inputs = append(inputs, input{"given", func(int, uint64) []byte { return text }})
	}
	for _, input := range inputs {
		b.Run(input.name, func(b *testing.B) {
			text := input.make(size, 1)
			var saving, spilling int64 = math.MaxInt64, math.MaxInt64
			for b.Loop() {
				saving = min(saving, nanosecondsToStore(b, (*spill.Store).Save, text))
				spilling = min(spilling, nanosecondsToStore(b, (*spill.Store).Spill, text))
			}
			b.ReportMetric(float64(spilling-saving)/float64(saving), "added/save")
		})
	}
}

func nanosecondsToStore[T any](b *testing.B, method func(*spill.Store, context.Context, string, io.Reader) (T, error), text []byte) int64 {
	spills, err := spill.New(new(memstore.Backend), spill.Options{})
	if err != nil {
		b.Fatal(err)
	}
	runtime.GC()
	var before, after syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &before)
	if _, err := method(spills, b.Context(), "s", bytes.NewReader(text)); err != nil {
		b.Fatal(err)
	}
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &after)
	return after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()
}
