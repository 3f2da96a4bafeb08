package match

import (
	"math/bits"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	maxNeedles    = 256 // in one set
	maxProduct    = 32  // needles that joining two sets may make
	maxNeedleSize = 24  // positions
	maxClassRunes = 64  // non-ASCII characters in a class that is spelt out
)

// A byteSet is the bytes allowed at one position.
type byteSet [4]uint64

func (s *byteSet) add(b byte)      { s[b/64] |= 1 << (b % 64) }
func (s *byteSet) has(b byte) bool { return s[b/64]&(1<<(b%64)) != 0 }

func (s *byteSet) size() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// A needle is a literal whose positions may each allow several bytes, which
// covers case folding and small classes.
type needle []byteSet

// needles says what a line must hold for an expression to match in it.
type needles struct {
	// Every match holds one of main or one of rare. Nil main means that nothing
	// is known.
	main []needle

	// rare are single characters that can stand where main has one of another
	// length, as the Kelvin sign does for a folded k. Keeping them apart stops
	// main from doubling at each such letter.
	rare []needle

	// whole says that, rare aside, every match is one of main from end to end,
	// so that main can be joined to its neighbours' needles.
	whole bool

	// exact says that finding one of main proves a match.
	exact bool
}

var emptyMatch = needles{main: []needle{nil}, whole: true, exact: true}

// required derives the needles of a simplified expression.
func required(re *syntax.Regexp) needles {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return emptyMatch
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return needles{main: emptyMatch.main, whole: true}
	case syntax.OpLiteral:
		parts := make([]needles, len(re.Rune))
		for i, r := range re.Rune {
			ranges := []rune{r, r}
			for f := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && f != r; f = unicode.SimpleFold(f) {
				ranges = append(ranges, f, f)
			}
			parts[i] = class(ranges)
		}
		return sequence(parts)
	case syntax.OpCharClass:
		return class(re.Rune)
	case syntax.OpCapture:
		return required(re.Sub[0])
	case syntax.OpPlus:
		n := required(re.Sub[0])
		n.whole = false
		return n
	case syntax.OpQuest:
		return either([]needles{required(re.Sub[0]), emptyMatch})
	case syntax.OpConcat, syntax.OpAlternate:
		parts := make([]needles, len(re.Sub))
		for i, sub := range re.Sub {
			parts[i] = required(sub)
		}
		if re.Op == syntax.OpConcat {
			return sequence(parts)
		}
		return either(parts)
	}
	return needles{}
}

// class returns the needles for any one character in the given ranges, which
// are pairs of a first and a last character.
func class(ranges []rune) needles {
	var bySize [utf8.UTFMax + 1]needle
	wide := 0
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			if r >= utf8.RuneSelf {
				// U+FFFD also matches any byte that is not UTF-8.
				if wide++; wide > maxClassRunes || r == utf8.RuneError || !utf8.ValidRune(r) {
					return needles{}
				}
			}
			if r == '\n' {
				continue // no line holds one
			}
			encoded := utf8.AppendRune(nil, r)
			if bySize[len(encoded)] == nil {
				bySize[len(encoded)] = make(needle, len(encoded))
			}
			for at, b := range encoded {
				bySize[len(encoded)][at].add(b)
			}
		}
	}
	n := needles{whole: true}
	for _, spelling := range bySize {
		switch {
		case spelling == nil:
		case n.main == nil:
			// A needle made of several multi-byte characters also fits other
			// combinations of their bytes, so finding it proves nothing.
			n.main, n.exact = []needle{spelling}, len(spelling) == 1 || wide == 1
		default:
			n.rare = append(n.rare, spelling)
		}
	}
	n.whole = n.main != nil
	return n
}

// either returns the needles of an alternation.
func either(parts []needles) needles {
	n := needles{whole: true, exact: true}
	for _, p := range parts {
		if p.main == nil || len(n.main)+len(p.main) > maxNeedles {
			return needles{}
		}
		n.main, n.rare = append(n.main, p.main...), union(n.rare, p.rare)
		n.whole, n.exact = n.whole && p.whole, n.exact && p.exact
	}
	return n
}

// sequence joins neighbouring parts into longer needles as far as it can, and
// returns the stretch that rules out the most.
func sequence(parts []needles) needles {
	var best needles
	stretch, broken := emptyMatch, false
	consider := func(n needles) {
		if n.main != nil && (best.main == nil || n.odds() < best.odds()) {
			best = n
		}
	}
	for _, p := range parts {
		if joined, ok := join(stretch, p); ok {
			stretch = joined
			continue
		}
		broken = true
		consider(stretch)
		if stretch = p; !p.whole {
			consider(p)
			stretch = emptyMatch
		}
	}
	if !broken {
		return stretch
	}
	consider(stretch)
	best.whole, best.exact = false, false
	return best
}

// join returns the needles of a followed directly by b, if they are known and
// not too many or too long.
func join(a, b needles) (needles, bool) {
	if !b.whole || len(a.main)*len(b.main) > maxProduct {
		return needles{}, false
	}
	n := needles{rare: union(a.rare, b.rare), whole: true, exact: a.exact && b.exact}
	for _, first := range a.main {
		for _, second := range b.main {
			if len(first)+len(second) > maxNeedleSize {
				return needles{}, false
			}
			n.main = append(n.main, slices.Concat(first, second))
		}
	}
	return n, true
}

func union(a, b []needle) []needle {
	a = slices.Clip(a)
	for _, n := range b {
		if !slices.ContainsFunc(a, func(have needle) bool { return slices.Equal(have, n) }) {
			a = append(a, n)
		}
	}
	return a
}

// odds guesses how often one of main starts at a given place in ordinary text.
func (n needles) odds() float64 {
	sum := 0.0
	for _, positions := range n.main {
		sum += positions.odds()
	}
	return sum
}

func (n needle) odds() float64 {
	p := 1.0
	for _, set := range n {
		p *= min(1, float64(set.size())/24)
	}
	return p
}
