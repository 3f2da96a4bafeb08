package preview

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/pannier/pannier/internal/testing/testtext"
)

// noticeOf returns the notice of a text that is written in pieces of a given size.
func noticeOf(text string, piece, budget int) string {
	var b Builder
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
	for _, part := range parts {
		if !strings.Contains(notice, part) {
			t.Errorf("%q is missing from\n%s", part, notice)
		}
	}
	return notice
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

func TestUTF16IsShownConverted(t *testing.T) {
	text := lines(2000, "étape %d done\r") + "error: 磁盘 full\r\n" + lines(2000, "step %d done\r")
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		stored, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		wantNone(t, check(t, stored, "--charset utf-16", "]\nétape 1 done\n", "2001:error: 磁盘 full\n"), "\uFFFD")
	}
}

func TestOtherEncodingsAreNamed(t *testing.T) {
	check(t, lines(5000, "\xb4\xed\xce\xf3 %d"), "not all UTF-8", "--charset")
}

func TestShortTextIsShownWhole(t *testing.T) {
	for _, text := range []string{"", "one\nerror: two\n", `{"a":[1,2]}` + "\n"} {
		check(t, text, "[heading]\n"+text+"{Offset:0 ")
	}
}

func checkAnyText(t interface{ Fatalf(string, ...any) }, text string, piece, budget int) {
	notice := noticeOf(text, len(text)+1, budget)
	if len(notice) > budget || !utf8.ValidString(notice) || strings.Contains(notice, "\x00") {
		t.Fatalf("%d bytes: %q", len(notice), notice)
	}
	if other := noticeOf(text, piece, budget); other != notice {
		t.Fatalf("in pieces of %d:\n%s\nwhole:\n%s", piece, other, notice)
	}
}

var starts = []string{
	"", "\xff\xfe", "\uFEFF", `{"a":[1,{"b":"c\"d"}]}`, `[`, "a,b\n1,2\n3,4\n5,6\n7,8\n9,0\n1,1\n2,2\n",
	"diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n",
}

func TestAnyTextGivesOneNoticeThatFits(t *testing.T) {
	parts := rapid.SampledFrom([]string{"\n", "\n", "\r", " ", "\t", ",", `"`, `\`, "{", "}", "[", "]", ":", "1", "a", "图", "\xff", "\x00",
		"\x1b[31m", "\x1b", "error", "FAIL", "exit code 1", "12:00:00 ", `{"k":"v"}`, "+", "--- x", "@@ -1,2 +1 @@", "1,2\n"})
	piece := rapid.Map(rapid.SliceOfN(parts, 0, 8), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		repeats := rapid.SampledFrom([]int{0, 3, 400, 400, 12_000}).Draw(t, "repeats")
		text := rapid.SampledFrom(starts).Draw(t, "start") + strings.Repeat(piece.Draw(t, "repeated"), repeats) + piece.Draw(t, "end")
		checkAnyText(t, text, rapid.IntRange(1, 5000).Draw(t, "piece"), rapid.IntRange(300, 4096).Draw(t, "budget"))
	})
}

func TestLongTextGivesOneNoticeHoweverItIsWritten(t *testing.T) {
	text := string(testtext.Log(900_000, 1)) + strings.Repeat("\x1b[0m", 100_000) + "end"
	for _, piece := range []int{4093, 300_000} {
		checkAnyText(t, text, piece, 4096)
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
