package preview

import (
	"bytes"
	"cmp"
	"slices"
)

// This file gathers the lines of a log that a notice might show. rank.go chooses among them.

const (
	linesBeforeFailure = 8
	linesAfterFailure  = 40 // for a weight of 1
	linesBeforeExit    = 64 // and before the end of the log

	// A failure opens a passage only the first few times that its pattern is seen.
	passagesPerPattern = 3

	// These bound memory.
	pileEndLines      = 1200
	maxPatterns       = 20_000
	maxCandidateBytes = 400
)

// A candidate is a line that a notice might show.
type candidate struct {
	verdict
	place
	text    []byte
	index   int64 // among the lines that are not blank
	pattern uint64
}

// A place is where a candidate stands in the stored text.
type place struct {
	number     int64
	start, end int64
	hidden     bool // it is drawn over, or far into a long line, so the ends would not show it
}

// A logSummary finds the passages of a log that may say what went wrong.
type logSummary struct {
	lineSplitter
	recent  [linesBeforeExit]candidate // a ring, by index
	seen    int64                      // the index of the next line
	keptTo  int64                      // the index after the last line that was kept
	keepTo  int64                      // lines before this index belong to an open passage
	majorTo int64                      // likewise, to a passage that a clear failure opened

	// Clear failures have a pile of their own, so that no flood of warnings pushes them out.
	major, minor pile
	repeats      map[uint64]int // how many failure lines have each pattern

	// These are set by finish.
	ranked []*choice // best first
	failed bool      // the log reports a clear failure, or a failed exit
}

func newLogSummary() *logSummary {
	s := &logSummary{repeats: map[uint64]int{}}
	s.each = s.addLine
	return s
}

func (s *logSummary) addLine(l *line) {
	text := trimLineEnding(l.text)
	// A carriage return makes a terminal draw over the text before it. Such text
	// counts only if it reports a failure, as it may where CR alone ends lines.
	for offset := l.offset; ; {
		drawn, rest, more := bytes.Cut(text, []byte{'\r'})
		at := place{number: l.number, start: offset, end: offset + int64(len(drawn)) + 1, hidden: more || l.continued}
		if !more {
			at.end = l.offset + int64(len(l.text))
		}
		s.add(drawn, at)
		if text, offset = rest, at.end; !more {
			return
		}
	}
}

func trimLineEnding(text []byte) []byte {
	for len(text) > 0 && (text[len(text)-1] == '\n' || text[len(text)-1] == '\r') {
		text = text[:len(text)-1]
	}
	return text
}

func (s *logSummary) add(text []byte, at place) {
	v, text := judge(text)
	if len(text) == 0 || at.hidden && v.weight == 0 && !v.exit {
		return
	}
	c := &s.recent[s.seen%linesBeforeExit]
	c.verdict, c.place, c.index = v, at, s.seen
	c.text = appendClipped(c.text[:0], text, v.at)
	s.seen++

	if v.weight > 0 {
		c.pattern = hashPattern(c.text)
		n := s.repeats[c.pattern]
		if n > 0 || len(s.repeats) < maxPatterns {
			s.repeats[c.pattern] = n + 1
		}
		if n < passagesPerPattern {
			s.keepTo = max(s.keepTo, s.seen+int64(v.weight*linesAfterFailure))
			if v.weight >= clearWeight {
				s.majorTo = s.keepTo
			}
			s.keepRecent(1 + linesBeforeFailure)
		}
	}
	if v.exit {
		s.keepRecent(linesBeforeExit)
	} else if s.seen <= s.keepTo {
		s.keepRecent(1)
	}
}

// appendClipped appends the start of a line to dst. If the keyword at the given
// position would be lost, it appends less of the start, and the words around the keyword.
func appendClipped(dst, text []byte, keywordAt int) []byte {
	const start, lead = 130, 30
	if keywordAt > start+2*lead {
		dst = append(append(dst, withoutCutEnd(text[:start])...), " … "...)
		text = withoutCutStart(text[keywordAt-lead:])
	}
	if room := maxCandidateBytes - len(dst); len(text) > room {
		return append(append(dst, withoutCutEnd(text[:room])...), "…"...)
	}
	return append(dst, text...)
}

// keepRecent makes candidates of the last n lines, if they are not already.
func (s *logSummary) keepRecent(n int64) {
	into := &s.minor
	if s.seen <= s.majorTo {
		into = &s.major
	}
	for i := max(s.keptTo, s.seen-n); i < s.seen; i++ {
		into.add(&s.recent[i%linesBeforeExit])
	}
	s.keptTo = s.seen
}

// candidates ends the log, and returns its candidates in order.
func (s *logSummary) candidates() []candidate {
	s.flush()
	s.keepRecent(linesBeforeExit)
	all := slices.Concat(s.major.lines, s.minor.lines)
	slices.SortFunc(all, func(a, b candidate) int { return cmp.Compare(a.index, b.index) })
	return all
}

// A pile holds a bounded number of candidates. The first failures of a log and
// its last ones matter most, so a pile that is full loses those in between.
type pile struct {
	lines       []candidate // the first ones, and then a ring of the last
	overwritten int
}

func (p *pile) add(c *candidate) {
	slot := len(p.lines)
	if slot < 2*pileEndLines {
		p.lines = append(p.lines, candidate{})
	} else {
		slot = pileEndLines + p.overwritten%pileEndLines
		p.overwritten++
	}
	buffer := p.lines[slot].text[:0]
	buffer = append(buffer, c.text...)
	p.lines[slot] = *c
	p.lines[slot].text = buffer
}
