//go:build unix

package history_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// screenshots returns distinct PNGs of about 150 kB each.
func screenshots(n int) [][]byte {
	images := make([][]byte, n)
	for i := range images {
		images[i] = testimage.PNG(384, 216, uint64(i))
	}
	return images
}

// session returns an Anthropic request of so many tool calls and their results.
// Each result has a kilobyte of log, and the images are spread among them.
func session(turns int, images [][]byte) string {
	messages := []string{`{"role":"user","content":"Fix the build."}`}
	for i := range turns {
		result := fill(typedNote, "", nil, string(testtext.Log(1000, uint64(i))))
		if len(images) > 0 && i%(turns/len(images)) == 0 && i/(turns/len(images)) < len(images) {
			result += "," + fill(anthropicImage, "image/png", images[i/(turns/len(images))], "")
		}
		messages = append(messages,
			fmt.Sprintf(`{"role":"assistant","content":[{"type":"text","text":"I will run the next step."},`+
				`{"type":"tool_use","id":"call_%d","name":"run","input":{"command":"make test","timeout":60}}]}`, i),
			fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"call_%d","content":[%s]}]}`, i, result))
	}
	return `{"model":"m","max_tokens":1024,"messages":[` + strings.Join(messages, ",") + `]}`
}

// processorTime returns the nanoseconds that f takes on all cores, which depend
// less on what else the machine is doing than the time on a clock does.
func processorTime(f func()) float64 {
	var before, after syscall.Rusage
	runtime.GC()
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &before)
	f()
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &after)
	return float64(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
}

// compare runs ours and the baseline by turns, and reports the median ratio. A
// baseline that does a fraction of the work is repeated, so that both bear the
// same share of garbage collection.
func compare(b *testing.B, unit string, repeats int, ours, baseline func()) {
	repeated := func() {
		for range repeats {
			baseline()
		}
	}
	var times, ratios []float64
	for range max(b.N, 31) {
		took := processorTime(ours)
		times, ratios = append(times, took), append(ratios, took/processorTime(repeated)*float64(repeats))
	}
	slices.Sort(times)
	slices.Sort(ratios)
	b.ReportMetric(times[len(times)/2], "ns/op")
	b.ReportMetric(ratios[len(ratios)/2], unit)
}

// warmRestore stows a document, and returns a function that restores it for
// Anthropic and copies out the result. It has been called once.
func warmRestore(w *world, doc string) func() []byte {
	stowed, o := []byte(w.stowMedia(doc)), history.RestoreOptions{Profile: w.profile("anthropic", ""), Scope: w.scope()}
	restore := func() []byte {
		d, err := w.Restore(w.test.Context(), stowed, o)
		w.must(err)
		return d.Bytes()
	}
	restore()
	return restore
}

// stowing returns a function that stows a document and copies out the result.
func stowing(w *world, doc string) func() {
	data := []byte(doc)
	return func() {
		d, err := w.Stow(w.test.Context(), data, history.StowOptions{Namespace: "s"})
		w.must(err)
		d.Bytes()
	}
}

func BenchmarkWarmRestore(b *testing.B) {
	w := newWorld(b)
	restore := warmRestore(w, session(500, screenshots(30)))
	output := restore()
	w.requests()
	w.conversions.Store(0)
	compare(b, "x-json.Valid", 1, func() { restore() }, func() { json.Valid(output) })
	b.ReportMetric(float64(len(output))/1e6, "output-MB")
	b.ReportMetric(float64(w.requests()), "requests")
	b.ReportMetric(float64(w.conversions.Load()), "conversions")
}

func BenchmarkStowEightImages(b *testing.B) {
	images := screenshots(8)
	doc := []byte(session(8, images))
	var encoded []string
	for _, data := range images {
		encoded = append(encoded, b64(data))
	}
	compare(b, "x-admit", 1, func() {
		w := newWorld(b)
		w.result(w.Stow(b.Context(), doc, history.StowOptions{Namespace: "s"}))
	}, func() {
		w, inputs := newWorld(b), make([]admission.Input, len(encoded))
		for i, text := range encoded {
			inputs[i].Data, _ = base64.StdEncoding.DecodeString(text)
		}
		_, err := w.node.Attachments().Admit(b.Context(), inputs)
		w.must(err)
	})
}

// BenchmarkTenTimesTheTurns compares 5,000 turns with 500. With no images, all of
// the work grows with the turns.
func BenchmarkTenTimesTheTurns(b *testing.B) {
	for _, images := range [][][]byte{screenshots(30), nil} {
		b.Run(fmt.Sprintf("restore/%d-images", len(images)), func(b *testing.B) {
			w := newWorld(b)
			long, short := warmRestore(w, session(5000, images)), warmRestore(w, session(500, images))
			compare(b, "x-tenth", 10, func() { long() }, func() { short() })
		})
	}
	b.Run("stow/0-images", func(b *testing.B) {
		w := newWorld(b)
		compare(b, "x-tenth", 10, stowing(w, session(5000, nil)), stowing(w, session(500, nil)))
	})
}
