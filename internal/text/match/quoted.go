package match

import (
	"bytes"
	"context"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

// Output often holds other output as a JSON string, in which "\nERROR" has no
// edge of a word before its E, and "Zo\u00eb" has no ë. So a line with such
// escapes is also matched with them decoded.

// dependsOnEscapes reports whether decoding could give an expression new matches.
// It could not if the expression is only ASCII words, since no encoder escapes those.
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
		r, size := jsonindex.ReadEscape(text[at+n:])
		if r == '\n' {
			r = '\r'
		}
		decoded = utf8.AppendRune(append(decoded, text[at:at+n]...), r)
		at += n + size
		positions = append(positions, stretchStart{int32(len(decoded)), int32(at)})
	}
}
