package shown_test

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pannier/pannier/internal/text/shown"
)

func TestLineIsWhatATerminalLeaves(t *testing.T) {
	for _, c := range []struct {
		stored, want string
		loss         shown.Loss
	}{
		{"plain\r\n", "plain", shown.Loss{}},
		{"\uFEFF\x1b[1;31merror\x1b[0m\x1b(B: x\n", "error: x", shown.Loss{}},
		{"\x1b]8;;file:///a\x1b\\a.go\x1b]8;;\x07!", "a.go!", shown.Loss{}},
		{"\x1b]never ended", "never ended", shown.Loss{}},
		{"cut \x1b[3", "cut ", shown.Loss{}},
		{"\x1b[2K\rdone\r\x1b[K", "done", shown.Loss{}},
		{"10%\r100%\r\n", "100%", shown.Loss{Redrawn: true}},
		{"a\x00\xff", "a\uFFFD\uFFFD", shown.Loss{Replaced: true}},
		{"\uFFFD", "\uFFFD", shown.Loss{}},
	} {
		if got, loss := shown.Line([]byte(c.stored)); got != c.want || loss != c.loss {
			t.Errorf("%q: got %q %+v, want %q %+v", c.stored, got, loss, c.want, c.loss)
		}
	}
}

func FuzzShownTextIsCleanAndKeepsItsLines(f *testing.F) {
	f.Add([]byte("a\x1b[31mb\x1b]0;t\x07\r\n\x1b\n\x1b]\n\xff\x00"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		newline := []byte("\n")
		if plain := shown.StripEscapes(stored); bytes.Count(plain, newline) != bytes.Count(stored, newline) {
			t.Errorf("%q has other lines than %q", plain, stored)
		}
		if text, _ := shown.Line(stored); !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\x1b\r") {
			t.Errorf("%q is shown as %q", stored, text)
		}
	})
}
