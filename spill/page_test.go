package spill_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
)

// shown is what a reader should see of raw bytes.
func shown(raw string) string { return strings.ReplaceAll(string([]rune(raw)), "\x00", "\uFFFD") }

func checkPage(t rapid.TB, text string, p spill.Page, budget int) {
	t.Helper()
	raw := text[p.Offset:p.NextOffset]
	if string(p.Raw) != raw || p.Text != shown(raw) || p.Lossy != (p.Text != raw) || p.EOF != (p.NextOffset == int64(len(text))) ||
		p.Line != int64(strings.Count(text[:p.Offset], "\n"))+1 {
		t.Fatalf("got %+v for %.100q", p, raw)
	}
	if utf8.RuneCountInString(p.Text) > 1 {
		wantShowable(t, p.Text, budget)
	}
}

func TestFollowingTheCursorGivesTheOriginal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		filler, rest := nearEdge(t), awkward(t, 30)
		f := newFixture(t, spill.Options{})
		loc := f.save(filler + rest)
		req := spill.PageRequest{
			Offset:   int64(len(filler)),
			MaxBytes: rapid.IntRange(1, 60).Draw(t, "budget"),
			Lines:    rapid.Int64Range(0, 3).Draw(t, "lines"),
		}
		var joined string
		for done := false; !done; {
			p := f.page(loc, req)
			checkPage(t, filler+rest, p, req.MaxBytes)
			if p.Offset != req.Offset || p.Text == "" && rest != "" || req.Lines > 0 && int64(len(slices.Collect(strings.Lines(p.Text)))) > req.Lines {
				t.Fatalf("asked %+v, got %+v", req, p)
			}
			joined, req.Offset, done = joined+p.Text, p.NextOffset, p.EOF
		}
		if joined != shown(rest) {
			t.Fatalf("got %q, want %q", joined, shown(rest))
		}
	})
}

func TestLinesAndTailsAreTheRightOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := nearEdge(t) + awkward(t, 40)
		f := newFixture(t, spill.Options{})
		loc, lines := f.save(text), slices.Collect(strings.Lines(text))
		n, budget := rapid.IntRange(1, 8).Draw(t, "lines"), rapid.SampledFrom([]int{1, 7, 50, 1 << 30}).Draw(t, "budget")
		first := max(0, len(lines)-rapid.IntRange(-2, 12).Draw(t, "from the end"))

		want := strings.Join(lines[min(first, len(lines)):min(first+n, len(lines))], "")
		p := f.page(loc, spill.PageRequest{Line: int64(first + 1), Lines: int64(n), MaxBytes: budget})
		checkPage(t, text, p, budget)
		if !strings.HasPrefix(want, string(p.Raw)) || p.Cut != (string(p.Raw) != want) || p.Cut && len(shown(want)) <= budget {
			t.Fatalf("line %d: got %+v, want %.100q", first+1, p, want)
		}

		want = strings.Join(lines[max(0, len(lines)-n):], "")
		p = f.page(loc, spill.PageRequest{Tail: int64(n), MaxBytes: budget})
		checkPage(t, text, p, budget)
		if !p.EOF || !strings.HasSuffix(shown(want), p.Text) || p.Cut != (string(p.Raw) != want) || p.Cut && len(shown(want)) <= budget {
			t.Fatalf("tail: got %+v, want %.100q", p, want)
		}
	})
}

func TestLongSecondLineReadThreeLinesAtATime(t *testing.T) {
	f := newFixture(t, spill.Options{})
	text := "one\n" + strings.Repeat("é", 15_000) + "\nthree\nfour"
	loc, joined := f.save(text), ""
	for p := (spill.Page{}); !p.EOF; joined += p.Text {
		p = f.page(loc, spill.PageRequest{Offset: p.NextOffset, Lines: 3})
		wantShowable(t, p.Text, 16<<10)
	}
	if joined != text {
		t.Errorf("got %d bytes of %d", len(joined), len(text))
	}
}

func TestOffsetInsideACharacterOnAChunkEdgeMovesBack(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save(strings.Repeat("x", chunk-2) + "🚲!")
	for offset := int64(chunk - 2); offset < chunk+2; offset++ {
		if p := f.page(loc, spill.PageRequest{Offset: offset}); p.Text != "🚲!" || p.Offset != chunk-2 {
			t.Errorf("offset %d: got %+v", offset, p)
		}
	}
}

func TestPageFetchesOnlyWhatItNeeds(t *testing.T) {
	f := newFixture(t, spill.Options{})
	text := string(testtext.Log(24*chunk, 1))
	loc := f.save(text)
	frame := int64(len(f.backend.Data(f.backend.Keys()[0]))) / 24
	edgeLine := int64(strings.Count(text[:12*chunk], "\n"))
	for _, c := range []struct {
		req    spill.PageRequest
		chunks int64
	}{
		{spill.PageRequest{}, 1},
		{spill.PageRequest{Line: edgeLine + 2000, Lines: 200}, 1},
		{spill.PageRequest{Line: edgeLine + 2000}, 1},
		{spill.PageRequest{Line: edgeLine - 100, Lines: 200}, 2},
		{spill.PageRequest{Line: edgeLine - 100, Lines: 20}, 1},
		{spill.PageRequest{Offset: 12*chunk - 10}, 2},
		{spill.PageRequest{Tail: 100}, 2},
	} {
		n := f.node(spill.Options{})
		f.backend.TakeCounts()
		n.page(loc, c.req)
		cold := f.backend.TakeCounts()
		n.page(loc, c.req)
		if warm := f.backend.TakeCounts(); cold.Get > 2 || cold.List > 0 || warm.Get != 1 || warm.BytesRead > c.chunks*frame*11/10 {
			t.Errorf("%+v: cold %+v, warm %+v; a frame is about %d bytes", c.req, cold, warm, frame)
		}
	}
}

func TestSenselessPageRequestsAreRefused(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save("text\n")
	for _, req := range []spill.PageRequest{{Line: -1}, {MaxBytes: -1}, {Line: 1, Offset: 1}, {Tail: 1, Lines: 1}} {
		_, err := f.Page(background, f.as, loc, req)
		wantCode(t, err, errcode.SpillBadRequest)
	}
	const huge = 1<<63 - 1
	for req, want := range map[spill.PageRequest]string{{Line: huge}: "", {Offset: huge}: "", {Tail: huge}: "text\n", {Lines: huge, MaxBytes: 1<<31 - 1}: "text\n"} {
		if p := f.page(loc, req); p.Text != want || !p.EOF {
			t.Errorf("%+v: got %+v", req, p)
		}
	}
}
