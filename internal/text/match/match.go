// Package match finds the lines of a text that match a pattern, as grep does.
// Of Pannier, it imports only packages shown, jsonindex and bom.
//
// Go's regexp reads some ten megabytes a second when a pattern has no single
// literal prefix. So the literals that any match must hold are derived from the
// pattern, and regexp sees only the lines that have one.
package match

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

const (
	maxPattern = 8 << 10 // bytes
	maxSize    = 20_000  // elements, once repeats are written out

	// maxClasses bounds Unicode classes such as \pL, each of which takes tens of
	// kilobytes to compile.
	maxClasses = 64
)

// Options say how a pattern is read, and what it matches.
type Options struct {
	Fixed      bool // the pattern is plain text
	IgnoreCase bool
	Word       bool // a match has no letter, digit or underscore beside it
	AsShown    bool // a line also matches if it does as a terminal shows it, or with its JSON strings decoded
}

// A Pattern is safe for concurrent use.
type Pattern struct {
	Options
	line    *regexp.Regexp // tells whether a whole line matches
	size    int
	filters []*filter

	looksBack bool // a match depends on the character before it, as with ^ and \b
	anchored  bool // the pattern has ^ or $
	decodes   bool // a line is also matched with the escapes of its JSON strings decoded
	lazy      bool // the pattern has a repeat such as *? that prefers less

	// locators tell where a match is, as their only group. They are indexed by
	// whether the line goes on before the text searched, and after it. On such a
	// side they take one character outside the match, so that ^, $ and \b do not
	// mistake the edge of the text for the edge of the line.
	locators [2][2]func() (*regexp.Regexp, error)
}

// Compile prepares an RE2 pattern, or a fixed string. As with grep, each line
// of it is an alternative. Unlike grep, $ also matches before a final \r.
func Compile(pattern string, o Options) (*Pattern, error) {
	tree, err := parse(pattern, o)
	if err != nil {
		return nil, err
	}
	o.Word = o.AsShown && mendWordEdges(tree) || o.Word
	p := &Pattern{Options: o, size: size(tree), looksBack: o.Word}
	if p.size > maxSize {
		return nil, errors.New("its counted repeats make it too large")
	}
	p.decodes = o.AsShown && (o.Word || dependsOnEscapes(tree))
	needles := required(tree.Simplify())
	needles.exact = needles.exact && !o.Word
	p.filters = newFilters(needles)

	source := p.rewrite(tree).String()
	starts, ends := [2]string{"", "(?s:.)"}, [2]string{"", "(?s:.)"}
	if o.Word {
		const nonWord = `[^\pL\p{Nd}_]`
		starts, ends = [2]string{"(?:^|" + nonWord + ")", nonWord}, [2]string{"(?:$|" + nonWord + ")", nonWord}
	}
	if p.line, err = regexp.Compile(starts[0] + "(?:" + source + ")" + ends[0]); err != nil {
		return nil, describe(err)
	}
	for before, start := range starts {
		for after, end := range ends {
			p.locators[before][after] = sync.OnceValues(func() (*regexp.Regexp, error) {
				re, err := regexp.Compile(start + "(" + source + ")" + end)
				if err == nil && !p.lazy {
					re.Longest() // as in grep -o, where err|error finds all of "error"
				}
				return re, err
			})
		}
	}
	return p, nil
}

func parse(pattern string, o Options) (*syntax.Regexp, error) {
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("it is longer than %d bytes", maxPattern)
	}
	if !o.Fixed && strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`) > maxClasses {
		return nil, fmt.Errorf(`it has more than %d Unicode classes (\p)`, maxClasses)
	}
	flags := syntax.Perl
	if o.Fixed {
		flags |= syntax.Literal
	}
	if o.IgnoreCase {
		flags |= syntax.FoldCase
	}
	tree := &syntax.Regexp{Op: syntax.OpAlternate}
	for alternative := range strings.SplitSeq(pattern, "\n") {
		re, err := syntax.Parse(alternative, flags)
		if err != nil {
			return nil, describe(err)
		}
		tree.Sub = append(tree.Sub, re)
	}
	return tree, nil
}

func describe(err error) error {
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("%s in %.60q", bad.Code, bad.Expr)
	}
	return err
}

// size returns about how many steps an expression can take for each character.
func size(re *syntax.Regexp) int {
	n := 0
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += size(sub)
	}
	return max(1, n) * max(1, re.Min, re.Max)
}

// rewrite turns each $ into \r?$ and removes capturing groups. On the way, it
// sets looksBack, anchored and lazy.
func (p *Pattern) rewrite(re *syntax.Regexp) *syntax.Regexp {
	switch re.Op {
	case syntax.OpEndText, syntax.OpEndLine:
		p.anchored = true
		cr := &syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune{'\r'}}
		return &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{{Op: syntax.OpQuest, Sub: []*syntax.Regexp{cr}}, re}}
	case syntax.OpCapture:
		return p.rewrite(re.Sub[0])
	case syntax.OpBeginText, syntax.OpBeginLine:
		p.looksBack, p.anchored = true, true
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		p.looksBack = true
	}
	p.lazy = p.lazy || re.Flags&syntax.NonGreedy != 0
	for i, sub := range re.Sub {
		re.Sub[i] = p.rewrite(sub)
	}
	return re
}
