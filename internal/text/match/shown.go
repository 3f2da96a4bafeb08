package match

import (
	"bytes"
	"context"
	"sort"

	"github.com/pannier/pannier/internal/text/bom"
	"github.com/pannier/pannier/internal/text/shown"
)

// As shown, a line has no escapes or byte order mark, and each stretch of it
// between carriage returns is a line of its own. That covers both a progress
// bar and a file whose lines end in a carriage return alone.

// looksDifferent reports whether text may match otherwise as shown than as
// stored. It looks for a byte order mark only at the start.
func looksDifferent(text []byte) bool {
	if bytes.IndexByte(text, shown.Escape) >= 0 || len(bom.Trim(text)) < len(text) {
		return true
	}
	for {
		i := bytes.IndexByte(text, '\r')
		if i < 0 || i == len(text)-1 {
			return false
		}
		if text = text[i+1:]; text[0] != '\n' {
			return true
		}
	}
}

// eachShown yields the matches in a piece as shown, and reports whether it found any.
func (p *Pattern) eachShown(ctx context.Context, piece []byte, from int, more bool, yield func(start, end int) bool) (found bool) {
	plain := shown.StripEscapes(piece)
	if plain = bytes.TrimRight(plain, "\r"); !p.mayMatch(plain) {
		return false
	}
	positions := newPositionMap(piece)
	plainFrom := len(shown.StripEscapes(piece[:from]))
	at := len(plain) - len(bom.Trim(plain))
	for part := range bytes.SplitSeq(plain[at:], []byte{'\r'}) {
		partEnd := at + len(part)
		// An empty part is not an empty line, unless the line has nothing else.
		if plainFrom <= partEnd && (len(part) > 0 || len(plain) == 0) {
			goOn := p.each(ctx, part, max(0, plainFrom-at), more && partEnd == len(plain), func(start, end int) bool {
				found = true
				first := max(from, positions.stored(at+start))
				if start == end {
					return yield(first, first)
				}
				return yield(first, max(first, positions.stored(at+end-1)+1))
			})
			if !goOn {
				break
			}
		}
		at = partEnd + 1
	}
	return found
}

// A positionMap has the start of each stretch of a text between escapes, both
// in the text without escapes and in the stored one.
type positionMap []stretchStart

type stretchStart struct{ plain, stored int32 }

func newPositionMap(stored []byte) positionMap {
	m := positionMap{{}}
	plain := 0
	for at, stretch := range shown.Stretches(stored) {
		m = append(m, stretchStart{int32(plain), int32(at)})
		plain += len(stretch)
	}
	return m
}

// stored returns the position of the byte that is at plain once escapes are gone.
func (m positionMap) stored(plain int) int {
	stretch := m[sort.Search(len(m), func(i int) bool { return int(m[i].plain) > plain })-1]
	return int(stretch.stored-stretch.plain) + plain
}
