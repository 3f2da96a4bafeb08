package match

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// mendWordEdges makes \b work beside a letter that is not ASCII. RE2 takes such a letter
// for punctuation, so \bZoë\b would never find the name. If the whole pattern is one such
// word between two \b, it removes them, and reports that only whole words must match.
func mendWordEdges(alternatives *syntax.Regexp) (wholeWords bool) {
	if re := alternatives.Sub[0]; len(alternatives.Sub) == 1 && re.Op == syntax.OpConcat && len(re.Sub) == 3 &&
		re.Sub[0].Op == syntax.OpWordBoundary && re.Sub[2].Op == syntax.OpWordBoundary && (startsWide(re.Sub[1]) || endsWide(re.Sub[1])) {
		alternatives.Sub[0] = re.Sub[1]
		return true
	}
	invertEdges(alternatives)
	return false
}

// invertEdges turns \b into \B beside a letter that is not ASCII. There, RE2's \B holds
// if no ASCII letter is on the other side, which is what the \b was meant to say.
func invertEdges(re *syntax.Regexp) {
	for i, sub := range re.Sub {
		if re.Op == syntax.OpConcat && sub.Op == syntax.OpWordBoundary && (i > 0 && endsWide(re.Sub[i-1])) != (i+1 < len(re.Sub) && startsWide(re.Sub[i+1])) {
			sub.Op = syntax.OpNoWordBoundary
		}
		invertEdges(sub)
	}
}

func startsWide(re *syntax.Regexp) bool { return re.Op == syntax.OpLiteral && isWideLetter(re.Rune[0]) }
func endsWide(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && isWideLetter(re.Rune[len(re.Rune)-1])
}

func isWideLetter(r rune) bool { return r >= utf8.RuneSelf && unicode.IsLetter(r) }
