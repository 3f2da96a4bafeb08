package spill_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
)

func drawSearch(t *rapid.T) (string, spill.Query) {
	words := []string{"error", "Error", "ERR", "ok", " ", " ", "\n", "\n", "\n", "42", "7", "été", "ÉTÉ", "图", "a.b", "a+b"}
	patterns := []string{
		"error", "err|ok", "^ok", "ok$", "^$", "", "[0-9]+", "4[0-9] ", "e.*r", "été", "图.", `\bok\b`, "(ok|7){2}", "a.b", "a+b", "x?ok", "ok\n42", "^(ERR)?$", "err|error", "[0-9]*",
	}
	text := nearEdge(t) + strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 120).Draw(t, "words"), "")
	q := spill.Query{
		Pattern:    rapid.SampledFrom(patterns).Draw(t, "pattern"),
		Fixed:      rapid.IntRange(0, 4).Draw(t, "fixed") == 4,
		IgnoreCase: rapid.Bool().Draw(t, "ignore case"),
		Context:    rapid.IntRange(0, 3).Draw(t, "context"),
		MaxMatches: rapid.Int64Range(0, 4).Draw(t, "max matches"),
	}
	if strings.Contains(q.Pattern, `\b`) { // to RE2, only ASCII makes words
		text = strings.NewReplacer("é", "e", "É", "E", "图", "t").Replace(text)
	}
	return text, q
}

func TestResultsEqualGNUGrep(t *testing.T) {
	grep := testserver.Need(t, "grep")
	if version, _ := exec.Command(grep, "--version").Output(); !strings.Contains(string(version), "(GNU grep)") {
		testserver.Skip(t, "grep is not GNU grep")
	}
	rapid.Check(t, func(t *rapid.T) {
		text, q := drawSearch(t)
		args := []string{"-an", "-E", "-e", q.Pattern}
		q.AsStored = rapid.Bool().Draw(t, "as stored") // which changes nothing in plain text
		for _, flag := range []struct {
			name string
			set  *bool
		}{{"-v", &q.Invert}, {"-o", &q.OnlyMatching}, {"-w", &q.Word}} {
			if *flag.set = rapid.Bool().Draw(t, flag.name); *flag.set {
				args = append(args, flag.name)
			}
		}
		if q.Before = rapid.IntRange(0, 2).Draw(t, "before"); q.Before > 0 {
			args = append(args, fmt.Sprint("-B", q.Before))
		}
		if q.After = rapid.IntRange(0, 2).Draw(t, "after"); q.After > 0 {
			args = append(args, fmt.Sprint("-A", q.After))
		}
		if q.Fixed {
			args[1] = "-F"
		}
		if q.IgnoreCase {
			args = append(args, "-i")
		}
		if q.Context > 0 {
			args = append(args, fmt.Sprint("-C", q.Context))
		}
		if q.MaxMatches > 0 {
			args = append(args, fmt.Sprint("-m", q.MaxMatches))
		}
		run := func(args ...string) string {
			cmd := exec.Command(grep, args...)
			cmd.Env, cmd.Stdin = []string{"LC_ALL=C.UTF-8"}, strings.NewReader(text)
			out, err := cmd.Output()
			if cmd.ProcessState.ExitCode() != 1 {
				must(t, err)
			}
			return string(out)
		}

		f := newFixture(t, spill.Options{})
		loc := f.save(text)
		if got, want := f.grep(loc, q), run(args...); got != want {
			t.Fatalf("grep %q: got\n%.600q\nwant\n%.600q", args, got, want)
		}
		// Given -v and the empty pattern, GNU grep exits without printing a count.
		if n, err := f.Count(background, f.as, loc, q); fmt.Sprintln(n) != cmp.Or(run(append(args, "-c")...), "0\n") || err != nil {
			t.Fatalf("grep -c %q: got %d, %v", args, n, err)
		}
	})
}

func TestFollowingTheSearchCursorFindsEachMatchOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, q := drawSearch(t)
		q.Offset = int64(max(0, strings.LastIndex(text, "filler line\n")))
		q.MaxBytes = rapid.SampledFrom([]int{1, 300, 1000, 0}).Draw(t, "budget")
		f := newFixture(t, spill.Options{})
		loc := f.save(text)
		var got, want []string
		for line := range strings.Lines(f.grep(loc, spill.Query{Pattern: q.Pattern, Fixed: q.Fixed, IgnoreCase: q.IgnoreCase, Offset: q.Offset})) {
			number, _, _ := strings.Cut(line, ":")
			want = append(want, number)
		}
		for done := false; !done; {
			result, err := f.Search(background, f.as, loc, q)
			must(t, err)
			cost := len(spill.GrepFormat{LineNumbers: true}.Format(result.Lines))
			for _, line := range result.Lines {
				if !strings.HasPrefix(text[line.Offset:], line.Text) || line.Number != int64(strings.Count(text[:line.Offset], "\n"))+1 {
					t.Fatalf("%+v is not where it says", line)
				}
				if line.Match {
					got = append(got, fmt.Sprint(line.Number))
				}
			}
			if q.MaxBytes > 1 && cost > q.MaxBytes || result.Matches == 0 && !result.EOF {
				t.Fatalf("asked %+v, got %+v", q, result)
			}
			q.Offset, done = result.NextOffset, result.EOF
		}
		if !slices.Equal(slices.Compact(got), want) { // a long line comes in parts
			t.Fatalf("got lines %v, want %v", got, want)
		}
	})
}

func TestDollarMatchesBeforeCRLF(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save("needle\r\nneedles\r\n\r\nneedle\r\nneedle\rx\n")
	for pattern, want := range map[string]string{"needle$": "1:needle\r\n4:needle\r\n", "^$": "3:\r\n", `s\r$`: "2:needles\r\n"} {
		if got := f.grep(loc, spill.Query{Pattern: pattern, AsStored: true}); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestGiantLine(t *testing.T) {
	f := newFixture(t, spill.Options{})
	// The needles lie across the places where such a line is cut into pieces.
	line := []byte("start" + strings.Repeat("é", 9*chunk/2) + "end\r")
	needles := map[string]int{"needleAB": 5*chunk - 5, "needleCD": 5*chunk - 13, "needleEF": 9*chunk - 11}
	for needle, at := range needles {
		copy(line[at:], needle)
	}
	loc := f.save("first\n" + string(line) + "\nlast\n")
	for needle, at := range needles {
		result, err := f.Search(background, f.as, loc, spill.Query{Pattern: needle, Context: 1})
		must(t, err)
		got := result.Lines[1]
		if !got.Clipped || got.Lossy || got.Number != 2 || got.Offset+int64(strings.Index(got.Text, needle)) != int64(at+len("first\n")) || len(got.Text) > 1024 {
			t.Errorf("%s: got %+v", needle, got)
		}
	}
	for pattern, want := range map[string]int64{"^start": 1, "end$": 1, "^é": 0, "é$": 0, `needleCDneedle`: 1, `\bedleAB`: 0, `needleA\b`: 0} {
		if n, err := f.Count(background, f.as, loc, spill.Query{Pattern: pattern}); n != want || err != nil {
			t.Errorf("%s: got %d, %v", pattern, n, err)
		}
	}
	if got := f.grep(loc, spill.Query{Pattern: "last", Context: 1}); got != "2-"+string(line)+"\n3:last\n" {
		t.Errorf("as context, got %d bytes", len(got))
	}
}

// Printing a long line fetches it again, which pushes out the chunk that the scan is in.
// If that chunk's memory were reused, the short lines in it would be overwritten.
func TestLinesAfterAGiantMatchAreIntact(t *testing.T) {
	f := newFixture(t, spill.Options{})
	giant, text, want := "needle"+strings.Repeat("x", 24*chunk), "", ""
	for i := range 4 {
		text += giant + "\nhay\nneedle 2\nhay\nneedle 3\n"
		want += fmt.Sprintf("%d:GIANT\n%d:needle 2\n%d:needle 3\n", 5*i+1, 5*i+3, 5*i+5)
	}
	if got := strings.ReplaceAll(f.grep(f.save(text), spill.Query{Pattern: "needle"}), giant, "GIANT"); got != want {
		t.Errorf("got %.200q", got)
	}
}

type repeated byte

func (r repeated) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(r)
	}
	return len(p), nil
}

// heapWatcher records the most live memory seen at any of its writes.
type heapWatcher struct {
	writes int
	peak   uint64
}

func (w *heapWatcher) Write(p []byte) (int, error) {
	if w.writes++; w.writes%40 == 1 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&m)
		w.peak = max(w.peak, m.HeapAlloc)
	}
	return len(p), nil
}

func TestMemoryDoesNotGrowWithALine(t *testing.T) {
	f := newFixture(t, spill.Options{})
	ref, err := f.Save(background, "s", io.MultiReader(io.LimitReader(repeated('x'), 40<<20), strings.NewReader("needle")))
	must(t, err)
	var before, during heapWatcher
	_, _ = before.Write(nil)
	n, err := f.Grep(background, &during, f.as, ref.Locator, spill.Query{Pattern: "needle"}, spill.GrepFormat{})
	if n != 1 || err != nil || during.peak > before.peak+20<<20 {
		t.Errorf("got %d, %v; memory went from %d to %d", n, err, before.peak, during.peak)
	}
}

func TestSearchStopsFetchingOnceItHasEnough(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save(string(testtext.Log(30*chunk, 1)))
	whole := int64(len(f.backend.Data(f.backend.Keys()[0])))
	for _, q := range []spill.Query{{Pattern: "warning", MaxMatches: 3}, {Pattern: "warning"}} {
		f.backend.TakeCounts()
		result, err := f.Search(background, f.as, loc, q)
		if read := f.backend.TakeCounts().BytesRead; err != nil || result.EOF || read > whole/5 {
			t.Errorf("%+v: read %d bytes of %d; %v", q, read, whole, err)
		}
	}
}

func TestCountingEverythingTakesTwoRequests(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save(string(testtext.Log(30*chunk, 1)))
	_, err := f.Count(background, f.as, loc, spill.Query{Pattern: "warning"})
	if gets := f.backend.TakeCounts().Get; gets != 2 || err != nil {
		t.Errorf("%d requests, %v", gets, err)
	}
}

func TestSearchFailsOnDamageRatherThanMissMatches(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save(string(testtext.Log(8*chunk, 1)))
	key := f.backend.Keys()[0]
	data := f.backend.Data(key)
	data[len(data)/2]++
	f.backend.Set(key, data)
	_, err := f.Count(background, f.as, loc, spill.Query{Pattern: "absent"})
	wantCode(t, err, errcode.SpillDigestMismatch)
}

func TestBadQueriesAreRefused(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save("text")
	for _, q := range []spill.Query{{Pattern: "(a"}, {Pattern: "(?=a)"}, {Pattern: "\xff"}, {Pattern: strings.Repeat(".{999}", 99)}, {Pattern: strings.Repeat("a", 9000)}, {Pattern: strings.Repeat(`\pL`, 99)},
		{Context: -1}, {Offset: -1}, {After: -1}, {Last: -1}, {Invert: true, OnlyMatching: true}} {
		if _, err := f.Search(background, f.as, loc, q); !errors.Is(err, errcode.SpillBadRequest) {
			t.Errorf("%.20q: got %v", q.Pattern, err)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	f := newFixture(b, spill.Options{})
	const size = 32 << 20
	loc := f.save(string(testtext.Log(size, 1)))
	for name, q := range map[string]spill.Query{
		"rare":      {Pattern: "fatal|panic", IgnoreCase: true},
		"as stored": {Pattern: "fatal|panic", IgnoreCase: true, AsStored: true},
		"common":    {Pattern: "warning.*[0-9]", Context: 1},
		"only":      {Pattern: "warning.*[0-9]", OnlyMatching: true},
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				_, err := f.Grep(background, io.Discard, f.as, loc, q, spill.GrepFormat{LineNumbers: true})
				must(b, err)
			}
		})
	}
}

func TestOnlyMatchingCrossesThePiecesOfAGiantLine(t *testing.T) {
	f := newFixture(t, spill.Options{})
	var text, want strings.Builder
	for i := 0; text.Len() < 10*chunk; i++ {
		word := fmt.Sprint("id", i, strings.Repeat("é", 200))
		text.WriteString(word + " ")
		want.WriteString("1:" + word + "\n")
	}
	if got := f.grep(f.save(text.String()), spill.Query{Pattern: `id\d+é*`, OnlyMatching: true}); got != want.String() {
		t.Errorf("got %d bytes, want %d", len(got), want.Len())
	}
}
