package match

import (
	"bytes"
	"context"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Output often holds other output as a JSON string, in which "\nERROR" has no
// edge of a word before its E, and "Zo\u00eb" has no ë. So a line with such
// escapes is also matched with them decoded.

// dependsOnEscapes reports whether decoding could give an expression new matches.
// It could not if that is only words, since no encoder escapes an ASCII letter.
func dependsOnEscapes(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return strings.Trim(strings.ToLower(string(re.Rune)), "abcdefghijklmnopqrstuvwxyz0123456789_-") != ""
	case syntax.OpEmptyMatch, syntax.OpCapture, syntax.OpConcat, syntax.OpAlternate, syntax.OpQuest:
		return slices.ContainsFunc(re.Sub, dependsOnEscapes)
	}
	return true
}

// hasQuotedEscape reports whether a piece may have an escape in a JSON string. A
// piece from the middle of a line may be inside a string that began earlier.
func (p *Pattern) hasQuotedEscape(piece []byte, midLine bool) bool {
	if !p.decodes {
		return false
	}
	quote := bytes.IndexByte(piece, '"')
	if midLine {
		quote = 0
	}
	return quote >= 0 && bytes.IndexByte(piece[quote:], '\\') >= 0
}

// decodedMatches returns the matches in a piece once its escapes are decoded, by
// their positions in the piece. It stops at the first unless all is set.
func (p *Pattern) decodedMatches(ctx context.Context, piece []byte, from int, more, all bool) (found [][2]int) {
	text, positions := decodeEscapes(piece)
	// The text before from is decoded on its own, to learn how long it becomes.
	before, _ := decodeEscapes(piece[:from])
	p.eachShown(ctx, text, min(len(before), len(text)), more, func(start, end int) bool {
		start = max(from, positions.stored(start))
		found = append(found, [2]int{start, max(start, positions.stored(end))})
		return all
	})
	return found
}

// decodeEscapes returns text with JSON's escapes decoded. A line break becomes a
// carriage return, which ends a line as it is shown.
func decodeEscapes(text []byte) ([]byte, positionMap) {
	decoded, positions := make([]byte, 0, len(text)), positionMap{{}}
	for at := 0; ; {
		n := bytes.IndexByte(text[at:], '\\')
		if n < 0 {
			return append(decoded, text[at:]...), positions
		}
		r, size := unescape(text[at+n:])
		decoded = utf8.AppendRune(append(decoded, text[at:at+n]...), r)
		at += n + size
		positions = append(positions, stretchStart{int32(len(decoded)), int32(at)})
	}
}

// unescape reads the escape at the start of text. A backslash that starts none stands for itself.
func unescape(text []byte) (r rune, size int) {
	if len(text) > 1 {
		if i := strings.IndexByte(`"\/nrt`, text[1]); i >= 0 {
			return rune("\"\\/\r\r\t"[i]), 2
		}
	}
	r, ok := codeUnit(text)
	if !ok {
		return '\\', 1
	}
	if low, ok := codeUnit(text[6:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return utf16.DecodeRune(r, low), 12
	}
	if r == '\n' {
		r = '\r'
	}
	return r, 6
}

// codeUnit reads \uXXXX.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}
