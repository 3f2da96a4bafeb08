package preview

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/internal/testing/testtext"
)

// noticeOf returns the notice of a text that is written in pieces of a given size.
func noticeOf(text string, piece, budget int) string {
	return noticeAfter(UnknownExit, text, piece, budget)
}

func noticeAfter(exit Exit, text string, piece, budget int) string {
	b := Builder{Exit: exit}
	for p := range slices.Chunk([]byte(text), piece) {
		_, _ = b.Write(p)
	}
	return b.Notice(budget, "[heading]\n", func(next Next) string { return fmt.Sprintf("%+v", next) })
}

// check returns the notice of a text, which must hold all the parts.
func check(t *testing.T, text string, parts ...string) string {
	t.Helper()
	notice := noticeOf(text, 1<<20, 4096)
	if len(notice) > 4096 || noticeOf(text, 97, 4096) != notice {
		t.Errorf("it is too long, or depends on the writes:\n%s", notice)
	}
	wantAll(t, notice, parts...)
	return notice
}

func wantAll(t *testing.T, notice string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(notice, part) {
			t.Errorf("%q is missing from\n%s", part, notice)
		}
	}
}

func wantNone(t *testing.T, notice string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(notice, part) {
			t.Errorf("%q is in\n%s", part, notice)
		}
	}
}

// lines returns n lines, in each of which the format's %d is its number.
func lines(n int, format string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		b.WriteString(strings.ReplaceAll(format, "%d", fmt.Sprint(i)) + "\n")
	}
	return b.String()
}

// word returns a different word of letters for each number.
func word(n int) string {
	return strings.Map(func(r rune) rune { return r - '0' + 'a' }, fmt.Sprint(n))
}

func TestOtherEncodingsAreNamed(t *testing.T) {
	check(t, lines(5000, "\xb4\xed\xce\xf3 %d"), "not all UTF-8", "--charset")
}

func TestShortTextIsShownWhole(t *testing.T) {
	for text, want := range map[string]string{"": "", "one\n\nerror: two": "1:one\n3:error: two\n", `{"a":[1,2]}` + "\n": `1:{"a":[1,2]}` + "\n"} {
		check(t, text, "[heading]\n"+want+"{Offset:0 ")
	}
}

var ownLine = regexp.MustCompile(`^( ?\d+:|\.|\{Offset|\[(heading|…|The |Text |A |JSON|Lines |Records |Word |Column |\d+ (JSON|commits)|\.))`)

func checkAnyText(t interface{ Fatalf(string, ...any) }, text string, piece, budget int) {
	notice := noticeOf(text, len(text)+1, budget)
	if len(notice) > budget || !utf8.ValidString(notice) || strings.Contains(notice, "\x00") {
		t.Fatalf("%d bytes: %q", len(notice), notice)
	}
	for line := range strings.Lines(notice) {
		if !ownLine.MatchString(line) {
			t.Fatalf("%q is neither numbered nor Pannier's own in\n%s", line, notice)
		}
	}
	if other := noticeOf(text, piece, budget); other != notice {
		t.Fatalf("in pieces of %d:\n%s\nwhole:\n%s", piece, other, notice)
	}
}

var starts = []string{
	"", "\xff\xfe", "\uFEFF", "<html><h1>", "# a\n\n", "package a\n", "commit 0123456789\nAuthor: a\n", "A  B  C\n", `{"out":"`, "| a | b |\n|---|---|\n", `{"a":[1,{"b":"c\"d"}]}`, `[`, "a,b\n1,2\n3,4\n5,6\n7,8\n9,0\n1,1\n2,2\n",
	"diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n",
}

func TestAnyTextGivesOneNoticeThatFits(t *testing.T) {
	parts := rapid.SampledFrom([]string{"\n", "\n", "\r", " ", "\t", ",", `"`, `\`, "{", "}", "[", "]", ":", "1", "a", "图", "\xff", "\x00",
		"\x1b[31m", "\x1b", "error", "FAIL", "exit code 1", "12:00:00 ", `{"k":"v"}`, "+", "--- x", "@@ -1,2 +1 @@", "1,2\n",
		"a.go:1: ", "  1:2  ", "=== RUN T\n", "--- FAIL: T (0s)\n", "><", "<h2>a</h2>", "\n# ", `\n`, "password=", "func ", "|", "Ab1"})
	piece := rapid.Map(rapid.SliceOfN(parts, 0, 8), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		repeats := rapid.SampledFrom([]int{0, 3, 400, 400, 12_000}).Draw(t, "repeats")
		text := rapid.SampledFrom(starts).Draw(t, "start") + strings.Repeat(piece.Draw(t, "repeated"), repeats) + piece.Draw(t, "end")
		checkAnyText(t, text, rapid.IntRange(1, 5000).Draw(t, "piece"), rapid.IntRange(300, 4096).Draw(t, "budget"))
	})
}

func TestLongTextGivesOneNoticeHoweverItIsWritten(t *testing.T) {
	text := string(testtext.Log(startBytes+400_000, 1)) + strings.Repeat("\x1b[0m", 100_000) + "end"
	for _, piece := range []int{4093, 300_000} {
		checkAnyText(t, text, piece, 4096)
	}
}

func TestLinesKeepTheirNumbersAndHeadingsAcrossBlocks(t *testing.T) {
	const row = "  a line of just 32 bytes, this\n"
	for _, n := range []int{startBytes/32 - 2, startBytes / 32, (startBytes + blockBytes) / 32, (startBytes+3*blockBytes)/32 + 5} {
		text := strings.Repeat(row, n-3) + "the heading\n  first\n  second\n  error: boom\n  why\n" + strings.Repeat(row, 30_000) + "end"
		wantAll(t, noticeOf(text, 1<<20, 4096), fmt.Sprintf("\n%d:the heading\n%d: first\n%d: second\n%d: error: boom\n%d: why\n", n-2, n-1, n, n+1, n+2),
			fmt.Sprintf("\n%d:end\n", n+30_003))
	}
}

func FuzzNotice(f *testing.F) {
	for _, start := range starts {
		f.Add(start, "error: x\n", uint8(200))
		f.Add(start, `{"k":["v",1]}`, uint8(200))
	}
	f.Fuzz(func(t *testing.T, start, repeated string, repeats uint8) {
		checkAnyText(t, start+strings.Repeat(repeated, int(repeats)), 7, 600)
	})
}

func TestAByteOrderMarkOnlyMovesTheOffsetToReadOnFrom(t *testing.T) {
	for _, text := range []string{quiet, strings.Repeat("word ", 5000), lines(300, "a.go:%d: error: no"), "a,b\n" + lines(3000, "%d,x")} {
		want, next, _ := strings.Cut(noticeOf(text, 1<<20, 4096), "{Offset:")
		var offset int
		if _, _ = fmt.Sscan(next, &offset); offset > 0 {
			offset += len("\uFEFF")
		}
		wantAll(t, noticeOf("\uFEFF"+text, 1, 4096), fmt.Sprintf("%s{Offset:%d ", want, offset))
	}
}
