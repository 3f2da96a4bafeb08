// Package shown turns stored bytes into the text that a model is shown. Of
// Pannier's packages it imports only internal/text/bom.
//
// Shown text is valid UTF-8 with no NUL, which would break logs kept in
// Postgres. Each offending byte becomes one U+FFFD, so the result does not
// depend on where the bytes were cut into pages.
package shown

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/internal/text/bom"
)

// Loss says what a reader of a shown line does not see, escapes aside.
type Loss struct {
	Redrawn  bool // text before a carriage return was left out
	Replaced bool // U+FFFD stands for NULs, or for bytes that are not UTF-8
}

// Line returns a stored line as a terminal would leave it: without escapes, a
// byte order mark or its line ending, and with only the last text that follows
// a carriage return, as of a progress bar.
func Line(stored []byte) (string, Loss) {
	line := bytes.TrimRight(StripEscapes(bom.Trim(stored)), "\r\n")
	last := bytes.LastIndexByte(line, '\r') + 1
	text, replaced := Text(line[last:])
	return text, Loss{Redrawn: len(bytes.Trim(line[:last], "\r")) > 0, Replaced: replaced}
}

// Text returns stored bytes as valid UTF-8, and whether any had to be replaced.
// It leaves nothing out.
func Text(stored []byte) (text string, replaced bool) {
	if utf8.Valid(stored) && bytes.IndexByte(stored, 0) < 0 {
		return string(stored), false
	}
	return strings.Map(func(r rune) rune {
		if r == 0 {
			return utf8.RuneError
		}
		return r
	}, string(stored)), true
}

// FitHead returns the length of the longest start of stored that ends between
// characters, and whose [Text] is at most budget bytes.
func FitHead(stored []byte, budget int) int {
	n := 0
	for n < len(stored) {
		r, size := utf8.DecodeRune(stored[n:])
		if budget -= width(r, size); budget < 0 {
			break
		}
		n += size
	}
	return n
}

// FitTail returns the start of the longest end of stored that begins between
// characters, and whose [Text] is at most budget bytes.
func FitTail(stored []byte, budget int) int {
	start := len(stored)
	for start > 0 {
		r, size := utf8.DecodeLastRune(stored[:start])
		if budget -= width(r, size); budget < 0 {
			break
		}
		start -= size
	}
	return start
}

// width returns how many bytes a character takes when shown, given its stored size.
func width(r rune, size int) int {
	if r == 0 || r == utf8.RuneError {
		return utf8.RuneLen(utf8.RuneError)
	}
	return size
}
