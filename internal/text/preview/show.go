package preview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/text/redact"
	"github.com/pannier/pannier/internal/text/shown"
)

// All that a notice shows of a text passes through this file.

const (
	base64Mark = "[base64]"
	// minBase64Bytes is longer than any hash in base64.
	minBase64Bytes = 160
	// Text is masked before it is cut, with this much on the far side of the cut,
	// since half a secret may not be recognised.
	maskMarginBytes = 4 << 10
)

// show returns a line without its escapes, base64 and secrets. The caller will
// use at most size bytes of it, from the start or else from the end.
func (l line) show(size int, fromEnd bool) (string, shown.Loss) {
	text, loss := shown.Line(l.text)
	if text == "" {
		return "", shown.Loss{}
	}
	before, _ := shown.Line(l.before[max(0, len(l.before)-200):])
	if rest, ok := cutWrappedBase64(text, before); ok {
		text = rest + base64Mark
	}
	if text = withoutBase64(text); fromEnd {
		text = text[max(0, len(text)-size-4*maskMarginBytes):]
	} else {
		text = text[:min(len(text), size+maskMarginBytes)]
	}
	_, text, _ = strings.Cut(redact.Text(before+"\n"+text), "\n")
	return strings.Map(onOneLine, text), loss
}

// show is like [line.show]. It also masks the columns that hold secrets, and remembers what calls for a note.
func (o *output) show(l line, size int, fromEnd bool) string {
	if o.maskRow != nil {
		l.text = o.maskRow(l.text)
	}
	text, loss := l.show(size, fromEnd)
	if loss.Replaced {
		o.replaced = append(o.replaced, l.number)
	}
	if loss.Redrawn {
		o.redrawn = append(o.redrawn, l.number)
	}
	return text
}

// displayed returns a name or value from the text as part of one line of a notice.
func displayed(stored string, size int) string {
	return shorten(strings.Map(onOneLine, redact.Text(withoutBase64(string(shown.StripEscapes([]byte(stored)))))), size)
}

// onOneLine replaces the characters that a reader might take for the end of a line.
func onOneLine(r rune) rune {
	if r < ' ' && r != '\t' || r == '\u0085' || r == '\u2028' || r == '\u2029' {
		return ' '
	}
	return r // strings.Map has already replaced any byte that is not UTF-8
}

var inBase64 = byteSet("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/-_")

// withoutBase64 puts a mark in place of each long run of base64.
func withoutBase64(text string) string {
	var out []byte
	copied := 0
	for at := 0; at+minBase64Bytes <= len(text); at++ {
		start := at
		for at < len(text) && inBase64[text[at]] {
			at++
		}
		// Next to a dot it may be part of a JSON Web Token, which must stay whole to be masked.
		inToken := at-start < maskMarginBytes && (strings.HasPrefix(text[at:], ".") || strings.HasSuffix(text[:start], "."))
		if at-start >= minBase64Bytes && !inToken && isBase64(text[start:at]) {
			out, copied = append(append(out, text[copied:start]...), base64Mark...), len(text)-len(strings.TrimLeft(text[at:], "="))
		}
	}
	if out == nil {
		return text
	}
	return string(out) + text[copied:]
}

// isBase64 tells base64 from a path, a name or hexadecimal, by its mix of capitals and small letters.
func isBase64(run string) bool {
	upper, lower := 0, 0
	for _, c := range []byte(run) {
		if isUpper(c) {
			upper++
		} else if isLower(c) {
			lower++
		}
	}
	return lower > 0 && 6*upper >= len(run) && (len(run) >= minBase64Bytes || upper+lower < len(run))
}

// cutWrappedBase64 reports whether a line ends with a line of base64 that was
// wrapped, as in a key or a mail, and returns what stands before that.
func cutWrappedBase64(text, before string) (rest string, ok bool) {
	word := lastWord(text)
	rest = strings.TrimSuffix(text, word)
	if isFullBase64Line(word) {
		return rest, true
	}
	// The last line of the base64 is shorter, so it is told by the full line before it.
	previous := lastWord(before)
	return rest, isFullBase64Line(previous) && len(rest) == len(before)-len(previous) && len(word) > 3 && isBase64Alphabet(word[1:]) &&
		(strings.HasSuffix(word, "=") || isBase64(word))
}

func isFullBase64Line(word string) bool {
	// These are the usual widths, and the same after the sign that a diff puts before a line.
	return slices.Contains([]int{60, 61, 64, 65, 70, 71, 76, 77}, len(word)) && isBase64Alphabet(word[1:]) && isBase64(word)
}

func isBase64Alphabet(word string) bool {
	return !strings.ContainsFunc(strings.TrimRight(word, "="), func(r rune) bool { return r > 'z' || !inBase64[r] || r == '-' || r == '_' })
}

func lastWord(text string) string { return text[strings.LastIndexAny(text, " \t")+1:] }

// numbered returns a line of the text as a line of a notice. With its number
// before it, no line can pass for Pannier's own words.
func numbered(number int64, text string) string { return fmt.Sprintf("%d:%s\n", number, text) }

// shorten returns text cut to at most size bytes, with a mark if it was cut.
func shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return text[:shown.FitHead([]byte(text), size-len("…"))] + "…"
}

// fitLines joins as many as fit in room of lines, which are the first of total. If some
// are left out, the last line says how many, in the format more.
func fitLines(lines []string, total, room int, more string) string {
	text := strings.Join(lines, "")
	if len(text) <= room && len(lines) == total {
		return text
	}
	room -= len(fmt.Sprintf(more, total))
	n, size := 0, 0
	for ; n < len(lines) && size+len(lines[n]) <= room; n++ {
		size += len(lines[n])
	}
	return text[:size] + fmt.Sprintf(more, total-n)
}

func byteSet(members string) *[256]bool {
	var set [256]bool
	for _, c := range []byte(members) {
		set[c] = true
	}
	return &set
}
