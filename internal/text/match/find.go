package match

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/pannier/pannier/internal/text/bom"
	"github.com/pannier/pannier/internal/text/shown"
)

// Lines returns where each matching line of text starts. Every line in text
// must end in a newline. If ctx ends, the result is incomplete.
func (p *Pattern) Lines(ctx context.Context, text []byte) []int32 {
	var starts []int32
	for c := range p.candidates(ctx, text) {
		if c.proven || p.matchesLine(ctx, text[c.start:c.end]) {
			starts = append(starts, int32(c.start))
		}
	}
	// A byte order mark starts any line at which two files were joined.
	if p.AsShown && (looksDifferent(text) || p.anchored && bytes.Contains(text, []byte(bom.UTF8))) {
		starts = p.addLines(ctx, starts, text, shown.StripEscapes(text), func(line []byte) bool {
			return looksDifferent(line) && p.eachShown(ctx, line, 0, false, func(int, int) bool { return false })
		})
	}
	if p.hasQuotedEscape(text, false) {
		decoded, _ := decodeEscapes(text)
		starts = p.addLines(ctx, starts, text, shown.StripEscapes(decoded), func(line []byte) bool {
			return p.hasQuotedEscape(line, false) && p.decodedMatches(ctx, line, 0, false, false) != nil
		})
	}
	return starts
}

// addLines adds to starts the other lines of text that matches accepts. It tries only
// those that are candidates in reading, which is the same lines written another way.
func (p *Pattern) addLines(ctx context.Context, starts []int32, text, reading []byte, matches func(line []byte) bool) []int32 {
	known := starts
	at, readingAt := 0, 0 // the starts of one line in both
	for c := range p.candidates(ctx, reading) {
		for range bytes.Count(reading[readingAt:c.start], []byte{'\n'}) {
			at += bytes.IndexByte(text[at:], '\n') + 1
		}
		readingAt = c.start
		line, _, _ := bytes.Cut(text[at:], []byte{'\n'})
		if _, found := slices.BinarySearch(known, int32(at)); !found && matches(line) {
			starts = append(starts, int32(at))
		}
	}
	slices.Sort(starts)
	return starts
}

// A candidate is a line that the filters have not ruled out.
type candidate struct {
	start, end int  // end is before the newline
	proven     bool // the line is sure to match
}

// candidates yields the lines of text that may match, until ctx ends.
func (p *Pattern) candidates(ctx context.Context, text []byte) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		// Each filter's last hit is remembered, so that none reads a byte twice.
		hits := slices.Repeat([]hit{{at: -1}}, len(p.filters))
		for from := 0; from < len(text) && ctx.Err() == nil; {
			first := hit{at: from} // with no filter, every line is a candidate
			for i, f := range p.filters {
				if hits[i].at < from {
					hits[i] = f.find(text, from)
				}
				if i == 0 || hits[i].at < first.at {
					first = hits[i]
				}
			}
			if first.at == len(text) {
				return
			}
			start := from + bytes.LastIndexByte(text[from:first.at], '\n') + 1
			from = first.at + bytes.IndexByte(text[first.at:], '\n') + 1
			if !yield(candidate{start, from - 1, first.proof}) {
				return
			}
		}
	}
}

// Matches yields the start and end of each match, empty ones included, in a
// line without its newline or in a piece of such a line. No match starts before
// from: the bytes there only show what precedes one, so a piece from the middle
// of a line needs some. If more is set, the line goes on after the piece, and no
// match includes the piece's last character. If ctx ends, matches are missing.
//
// With AsShown, they are the matches in the text as shown if there are any, and
// otherwise those in the stored bytes. To those are added any others that decoding
// JSON strings brings out. Positions are always in the stored bytes.
func (p *Pattern) Matches(ctx context.Context, piece []byte, from int, more bool) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		var decoded [][2]int
		if p.hasQuotedEscape(piece, from > 0) {
			decoded = p.decodedMatches(ctx, piece, from, more, true)
		}
		wanted := true
		merge := func(start, end int) bool {
			if p.anchored {
				decoded = nil // ^ and $ mean the stored line's edges if they can
			}
			for ; wanted && len(decoded) > 0 && decoded[0][0] < max(end, start+1); decoded = decoded[1:] {
				if other := decoded[0]; other[0] < start && other[1] <= start {
					wanted = yield(other[0], other[1])
				}
			}
			wanted = wanted && yield(start, end)
			return wanted
		}
		if !p.AsShown || !looksDifferent(piece) || !p.eachShown(ctx, piece, from, more, merge) {
			p.each(ctx, piece, from, more, merge)
		}
		for ; wanted && len(decoded) > 0; decoded = decoded[1:] {
			wanted = yield(decoded[0][0], decoded[0][1])
		}
	}
}

// Has reports whether [Pattern.Matches] would yield anything.
func (p *Pattern) Has(ctx context.Context, piece []byte, from int, more bool) bool {
	for range p.Matches(ctx, piece, from, more) {
		return true
	}
	return false
}

// each yields the matches in text as it is. It reports whether yield wants more.
func (p *Pattern) each(ctx context.Context, text []byte, from int, more bool, yield func(start, end int) bool) bool {
	if !p.mayMatch(text[from:]) {
		return true
	}
	for from <= len(text) && ctx.Err() == nil {
		start, end, ok := p.next(ctx, text, from, more)
		if !ok || ctx.Err() != nil {
			break
		}
		if !yield(start, end) {
			return false
		}
		if from = end; start == end {
			_, size := utf8.DecodeRune(text[end:])
			from += max(1, size)
		}
	}
	return true
}

// mayMatch reports whether the filters leave a match in text possible.
func (p *Pattern) mayMatch(text []byte) bool {
	return len(p.filters) == 0 || slices.ContainsFunc(p.filters, func(f *filter) bool { return f.find(text, 0).at < len(text) })
}

// next returns the first match that starts at or after from.
func (p *Pattern) next(ctx context.Context, text []byte, from int, more bool) (start, end int, ok bool) {
	before, after := 0, 0
	if from > 0 && p.looksBack {
		_, size := utf8.DecodeLastRune(text[:from])
		from, before = from-size, 1
	}
	if more {
		after = 1
	}
	re, err := p.locators[before][after]()
	if err != nil {
		re = p.line // the additions break only a pattern at the very limit of regexp
	}
	found := p.find(ctx, re, text[from:])
	if found == nil {
		return 0, 0, false
	}
	group := found[len(found)-2:]
	return from + group[0], from + group[1], true
}
