package match

import (
	"bytes"
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// agree checks the filtered search against regexp on every line.
func agree(t *testing.T, pattern string, fixed, ignoreCase bool, text []byte) {
	p, err := Compile(pattern, Options{Fixed: fixed, IgnoreCase: ignoreCase})
	if err != nil || strings.Contains(pattern, "\n") {
		return
	}
	plain := pattern
	if fixed {
		plain = regexp.QuoteMeta(plain)
	}
	if ignoreCase {
		plain = "(?i)" + plain
	}
	re, err := regexp.Compile(plain)
	if err != nil {
		t.Fatalf("%q compiles for us only: %v", pattern, err)
	}
	text = append(bytes.Clone(text), '\n')
	var want []int32
	at := 0
	for line := range bytes.Lines(text) {
		body := line[:len(line)-1]
		matches := re.Match(body)
		if bytes.HasSuffix(body, []byte{'\r'}) {
			matches = p.line.Match(body) // where $ differs on purpose
		}
		if found := p.Has(t.Context(), body, 0, false); found != matches {
			t.Fatalf("Has(%q) with %q: got %t", body, plain, found)
		}
		if matches {
			want = append(want, int32(at))
		}
		at += len(line)
	}
	if got := p.Lines(t.Context(), text); !slices.Equal(got, want) {
		t.Fatalf("%q in %q: got %v, want %v", plain, text, got, want)
	}
}

func FuzzFilterAgreesWithRegexp(f *testing.F) {
	text := []byte("Fatal: disk\nta\u017F\u212A failed\r\nΣΊΣΥΦΟΣ σίσυφος\n\xff\xfe 10.0.0.1\n\nǅ İstanbul ẞ")
	for _, pattern := range []string{"fatal|panic|failed", "task", "σίσυφοσ", `\d+\.\d+`, "\uFFFD", "^$", "d$", "ǆ|ß|istanbul", "[k-s]{2}", "(a|)b?", `\Qa`, "[^a]"} {
		f.Add(pattern, false, true, text)
		f.Add(pattern, true, false, text)
	}
	f.Fuzz(agree)
}

func TestRandomPatternsAgreeWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	letters := []string{"a", "b", "k", "K", "\u212A", "s", "\u017F", "é", "É", "σ", "ς", "Σ", "р", "П", "1", " "}
	var expression func(depth int) string
	expression = func(depth int) string {
		switch choice := r.IntN(10); {
		case depth == 0 || choice < 2:
			return pick(pick(letters...), pick(letters...), pick("[ab]", "[a-z]", "[éσП]", "[^a]", ".", `\d`, `\s`, `\b`, "^", "$", `\n`, ""))
		case choice < 7:
			return expression(depth-1) + expression(depth-1)
		case choice < 9:
			return "(" + expression(depth-1) + "|" + expression(depth-1) + ")"
		}
		return "(?:" + expression(depth-1) + ")" + pick("?", "*", "+", "{2}", "{1,3}")
	}
	for range 3000 {
		var text []byte
		for range 200 {
			text = append(text, pick(pick(letters...), pick(letters...), pick(letters...), pick("\n", "\n", "\xc3", "\r\n"))...)
		}
		agree(t, expression(1+r.IntN(4)), false, r.IntN(2) == 0, text)
	}
}

func TestLinesAsShownAreThoseThatHaveAMatch(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "b", "ab", " ", "é", `"`, `"`, `\`, `\n`, `\u0061`, `\u00e9`, `\u001b[0m`, "\x1b[31m", "\x1b]", "\x1b", "\r", "\n", "\n", "\n\uFEFF"}
	for range 200 {
		var text []byte
		for range 300 {
			text = append(text, pieces[r.IntN(len(pieces))]...)
		}
		text = append(text, '\n')
		for _, pattern := range []string{"ab", "a b", `\bab\b`, "^a", "b$", "aé|bb", `^.{3}$`, `"a`} {
			p, err := Compile(pattern, Options{AsShown: true})
			if err != nil {
				t.Fatal(err)
			}
			var want []int32
			at := 0
			for line := range bytes.Lines(text) {
				if p.Has(t.Context(), line[:len(line)-1], 0, false) {
					want = append(want, int32(at))
				}
				at += len(line)
			}
			if got := p.Lines(t.Context(), text); !slices.Equal(got, want) {
				t.Fatalf("%q in %q: got %v, want %v", pattern, text, got, want)
			}
		}
	}
}

func TestCostlyMatchCanBeCancelled(t *testing.T) {
	p, err := Compile(`.{500}[^a]`, Options{})
	if err != nil {
		t.Fatal(err)
	}
	line := append(bytes.Repeat([]byte("a"), 40_000), '!')
	line[600] = '!'
	if start, end, ok := p.next(t.Context(), line, 0, false); start != 100 || end != 601 || !ok {
		t.Errorf("got %d, %d, %t", start, end, ok)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, ok := p.next(ctx, line, 0, false); ok {
		t.Error("it read on after cancellation")
	}
}

func TestCommonPatternsAreFiltered(t *testing.T) {
	for pattern, proves := range map[string]bool{
		"fatal|panic|failed": true, "disk is sick": true, "error.*timeout": false, `\bE\d{4}\b`: false, `^\s*at \w+`: false, "ошибка": false,
	} {
		p, err := Compile(pattern, Options{IgnoreCase: true})
		if err != nil || len(p.filters) != 1 || (p.filters[0].needles[0].proof) != proves {
			t.Errorf("%s: got %v and %d filters", pattern, err, len(p.filters))
		}
	}
}

func FuzzMatchesAsShownAreInOrderAndInBounds(f *testing.F) {
	f.Add(`^e\w+|\d*`, true, []byte("\uFEFF\x1b[1me\x1b[0mrror 1\rerr\x1b]0;t\x07\r"), 2)
	f.Fuzz(func(t *testing.T, pattern string, word bool, line []byte, from int) {
		p, err := Compile(pattern, Options{Word: word, AsShown: true})
		if err != nil || from < 0 || from > len(line) {
			return
		}
		previous := from
		for start, end := range p.Matches(t.Context(), line, from, false) {
			if start < previous || end < start || end > len(line) {
				t.Fatalf("%q in %q from %d: %d to %d comes after %d", pattern, line, from, start, end, previous)
			}
			previous = end
		}
	})
}
