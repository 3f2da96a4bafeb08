package main

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/attachment"
)

var tiny = settings{rounds: 1, delay: time.Millisecond, imageSide: 64, logBytes: 1 << 20, hugeBytes: 3 << 20}

func TestEveryRowRuns(t *testing.T) {
	var out strings.Builder
	b := newBench(t, tiny, &out)
	// The main module's benchmarks have no tiny size.
	own := slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return slices.ContainsFunc(goBenchmarks, func(g goBenchmark) bool { return g.row == r.name })
	})
	b.run(own)
	for _, r := range own {
		if !strings.Contains(out.String(), "\n| "+r.name+" | ") {
			t.Errorf("the summary has no line for %s:\n%s", r.name, &out)
		}
	}
	// Unlike times, these figures are the same on any machine.
	var counts []float64
	for _, f := range b.findings {
		if f.network == "loopback" && (strings.HasPrefix(f.figure, "requests") || f.figure == "body bytes uploaded") {
			counts = append(counts, f.value.median)
		}
	}
	if want := []float64{0, 1, 2, 2, 1}; !slices.Equal(counts, want) {
		t.Errorf("again, open, small and page count %v, want %v", counts, want)
	}
}

func TestMeterCountsAndDelays(t *testing.T) {
	b := newBench(t, tiny, io.Discard)
	bucket, p := b.server.Bucket(t), b.images().batch[0]
	bare, length := b.bare(bucket), int64(len(p.data))
	const delay = 50 * time.Millisecond
	s, err := b.sample(link{delay: delay}, contender{"put and get", func() trial {
		var got bytes.Buffer
		return trial{
			run:   func() error { return errors.Join(bare.put(b.ctx, p.object), bare.copyTo(b.ctx, &got, p.key)) },
			check: func() error { return sameBytes(got.Bytes(), p.data) },
		}
	}})
	b.must(err)
	if s.Requests != 2 || s.Puts != 1 || s.Lists != 0 || s.Uploaded != length || s.Sent <= length || s.Received <= length || s.elapsed < 2*delay {
		t.Errorf("a PUT and a GET of %d bytes cost %+v", length, s)
	}
}

func TestAWireTakesItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w wire
		w.setRate(1e6)
		time.Sleep(time.Second) // an idle link saves nothing up
		w.startRequest()
		start := time.Now()
		for range 1000 {
			w.carry(500)
		}
		if took := time.Since(start); took < 499*time.Millisecond || took > 500*time.Millisecond {
			t.Errorf("half a second's bytes took %v", took)
		}
	})
}

func TestWrongResultsFail(t *testing.T) {
	b := newBench(t, tiny, io.Discard)
	bucket, p := b.server.Bucket(t), b.images().batch[0]
	bare := b.bare(bucket)
	for _, c := range []struct {
		name   string
		id     attachment.ID
		writes []byte
		sound  bool
	}{
		{"sound", p.id, p.data, true},
		{"writes nothing", p.id, nil, false},
		{"writes a part", p.id, p.data[1:], false},
		{"gives another id", b.images().batch[1].id, p.data, false},
	} {
		admit := func([][]byte) (ids []attachment.ID, err error) {
			if c.writes != nil {
				err = bare.put(b.ctx, object{p.key, c.writes})
			}
			return []attachment.ID{c.id}, err
		}
		_, err := b.measure(link{}, []contender{{c.name, func() trial { return b.thenTake(admitTrial([]picture{p}, admit), bucket, p) }}})
		if (err == nil) != c.sound {
			t.Errorf("%s: the error is %v", c.name, err)
		}
	}
}

func TestTheMainModulesBenchmarksExistAndAreRead(t *testing.T) {
	var out strings.Builder
	b := &bench{t: t, ctx: t.Context(), out: &out}
	for _, g := range goBenchmarks {
		if found, err := exec.Command("grep", "-rF", "--include=*_test.go", "func "+g.name+"(", "../"+g.pkg).CombinedOutput(); err != nil {
			t.Errorf("%s has no %s: %v %s", g.pkg, g.name, err, found)
		}
	}
	goBenchmark{name: "BenchmarkServiceLoad", targets: map[string]target{"peak-MiB": atMost(512)}}.report(b, "goos: linux\nBenchmarkServiceLoad-2 \t 1\t 1200 ops/s\t 600.0 peak-MiB\nPASS\n")
	if _, met := b.findings[0].verdict(); met != "**no**" || !strings.Contains(out.String(), "| 1,200 ops/s; 600 peak-MiB |") {
		t.Errorf("the verdict is %q, after\n%s", met, &out)
	}
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		values []float64
		target target
		want   string
	}{
		{[]float64{9, 3, 4, 1, 5}, atLeast(3), "yes"},
		{[]float64{9, 3, 4, 1, 5}, atLeast(4), "yes, within the spread"},
		{[]float64{9, 3, 4, 1, 5}, atMost(3.5), "**no**, within the spread"},
		{[]float64{9, 3, 4, 1, 5}, atMost(2), "**no**"},
		{[]float64{1}, atMost(2).onlyIf(false), ""},
	} {
		if _, got := (finding{value: spreadOf(c.values), unit: times, target: c.target}).verdict(); got != c.want {
			t.Errorf("%v against %v is %q, want %q", c.values, c.target, got, c.want)
		}
	}
}

func TestChoose(t *testing.T) {
	if got, err := choose([]string{"load", "open"}, true); err != nil || len(got) != 1 || got[0].name != "open" {
		t.Errorf("-short load open chose %v, %v", got, err)
	}
	if _, err := choose([]string{"opne"}, false); err == nil {
		t.Error("an unknown row was accepted")
	}
}
