package preview

import (
	"bytes"
	"cmp"
	"slices"
)

// This file gathers the lines of a log that a notice might show. rank.go chooses among them.
// It searches each block for keywords, and looks only at the lines near those that it finds.

const (
	// A passage is the lines that are kept around a failure.
	linesBeforeFailure = 8
	linesAfterFailure  = 40 // times the failure's weight
	linesBeforeExit    = 64 // before a failed exit, and before the end of the log

	// A failure opens a passage only the first few times that its pattern is seen. See [hashPattern].
	passagesPerPattern = 3

	// A longer line may be markup, such as a JUnit report, so it is split between its tags.
	longLineBytes = 1000

	// These bound memory and time.
	pileEndLines      = 1200
	maxPatterns       = 20_000
	maxCandidateBytes = 400
	maxTestsTraced    = 20
)

// A candidate is a line of a log that a notice might show.
type candidate struct {
	pick
	verdict
	pattern uint64
	owner   *candidate // the line that says a test failed, if the test printed this line
}

// A logScanner finds the passages of a log that may say what went wrong.
type logScanner struct {
	b        *block
	counted  int   // a position in the block
	newlines int64 // how many line endings the whole text has before that position

	keptTo    int64 // the offset at which the last line that was kept ends
	heading   *pick // the last line so far that is not indented
	toKeep    int   // how many more lines belong to an open passage
	majorLeft int   // how many of those belong to a passage that a clear failure opened

	// Clear failures have a pile of their own, so that no flood of warnings pushes them out.
	major, minor pile
	repeats      map[uint64]*repeat // by pattern
	repetitive   bool               // some pattern has been seen more than foldAbove times
	traced       int                // how many failed tests have been traced
}

// A repeat counts the failure lines that have one pattern.
type repeat struct {
	count int
	exit  bool // some report an exit status
}

func newLogScanner() *logScanner { return &logScanner{repeats: map[uint64]*repeat{}} }

// A span is a line of the block, or the part of one that is judged alone.
type span struct{ start, end int }

func (s *logScanner) read(b *block) {
	s.b, s.counted, s.newlines = b, b.from, b.newlines
	for at := b.from; at < len(b.text); {
		start := at
		if s.toKeep == 0 {
			if _, start = findKeyword(b.text, at); start == len(b.text) {
				return
			}
			start = s.startOf(start, at)
		}
		at = s.endOf(start)
		if s.toKeep > 0 || !s.countRepeat(b.text[start:at]) {
			s.add(span{start, at})
		}
	}
}

// endOf returns where the span that starts at a position ends: after a line ending,
// after a carriage return that lets a terminal draw over it, or between two tags in a long line.
func (s *logScanner) endOf(start int) int {
	text := s.b.text[start:]
	if end := bytes.IndexByte(text[:min(len(text), longLineBytes)], '\n'); end >= 0 {
		if n := bytes.IndexByte(trimLineEnding(text[:end]), '\r'); n >= 0 {
			end = n
		}
		return start + end + 1
	}
	for at := range len(text) - 1 {
		if c := text[at]; c == '\n' || c == '\r' && text[at+1] != '\n' || c == '>' && text[at+1] == '<' {
			return start + at + 1
		}
	}
	return len(s.b.text)
}

// startOf returns where the span that holds a position starts, which is not before floor.
func (s *logScanner) startOf(at, floor int) int {
	text := s.b.text
	for start := at; start > floor; start-- {
		if c := text[start-1]; c == '\n' || c == '\r' && text[start] != '\n' && text[start] != '\r' ||
			c == '>' && text[start] == '<' && !bytes.Contains(text[start:min(len(text), start+longLineBytes)], newline) {
			return start
		}
	}
	return floor
}

// countRepeat reports whether a line has the pattern of a common failure, and if so counts it.
// That is quicker than judging it, in a log that is mostly such lines.
func (s *logScanner) countRepeat(text []byte) bool {
	if !s.repetitive || len(text) > maxCandidateBytes {
		return false
	}
	seen := s.repeats[hashPattern(text, 0)]
	if seen == nil || seen.count <= foldAbove || seen.exit {
		return false
	}
	seen.count++
	return true
}

// add judges a span, and keeps it if it is in a passage. If it opens one, the lines before it are kept too.
func (s *logScanner) add(at span) {
	text := s.b.text[at.start:at.end]
	v, judged := judge(trimLineEnding(text))
	if len(judged) == 0 || v.weight == 0 && !v.exit && (s.toKeep == 0 || isDrawnOver(text)) {
		return
	}
	count, opens := 1, false
	if v.weight > 0 {
		if opens = s.countPattern(hashPattern(judged, v.at), v.exit) <= passagesPerPattern; opens {
			count += linesBeforeFailure
			s.toKeep = max(s.toKeep, 1+int(v.weight*linesAfterFailure))
			if v.weight >= clearWeight {
				s.majorLeft = s.toKeep
			}
		}
	}
	if v.exit {
		count = linesBeforeExit
	} else if s.toKeep == 0 {
		return
	}
	if c := s.keep(at.end, count); opens && c != nil {
		s.traceTest(c, at.start)
	}
	s.toKeep, s.majorLeft = max(0, s.toKeep-1), max(0, s.majorLeft-1)
}

// countPattern returns how often a pattern has now been seen.
func (s *logScanner) countPattern(pattern uint64, exit bool) int {
	seen := s.repeats[pattern]
	if seen == nil {
		if seen = new(repeat); len(s.repeats) < maxPatterns {
			s.repeats[pattern] = seen
		}
	}
	seen.count, seen.exit = seen.count+1, seen.exit || exit
	s.repetitive = s.repetitive || seen.count > foldAbove
	return seen.count
}

func isDrawnOver(text []byte) bool { return text[len(text)-1] == '\r' }

// keep makes candidates of the last n lines before a position, if they are not already, and returns the last.
func (s *logScanner) keep(end, n int) (last *candidate) {
	floor := int(max(0, s.keptTo-s.b.offset))
	var spans []span
	for at := end; at > floor && len(spans) < n; {
		start := s.startOf(at-1, floor)
		if text := s.b.text[start:at]; at == end || len(trimLineEnding(text)) > 0 && !isDrawnOver(text) {
			spans = append(spans, span{start, at})
		}
		at = start
	}
	if len(spans) > 0 {
		s.findHeading(spans[len(spans)-1], floor)
	}
	into := &s.minor
	if s.majorLeft > 0 {
		into = &s.major
	}
	for _, at := range slices.Backward(spans) {
		last = s.newCandidate(at)
		into.add(last)
	}
	s.keptTo = s.b.offset + int64(end)
	return last
}

// findHeading sets s.heading for a span. It looks back as far as floor, through lines that were not kept.
func (s *logScanner) findHeading(of span, floor int) {
	for at := of; at.start > floor; {
		if text := plain(trimLineEnding(s.b.text[at.start:at.end])); len(text) > 0 && !isIndented(text) {
			if at != of {
				s.newCandidate(at)
			}
			return
		}
		at = span{s.startOf(at.start-1, floor), at.start}
		if at.start == floor && s.b.offset > s.keptTo {
			s.heading = nil // it is too far back
		} else if at.start == floor {
			s.newCandidate(at)
		}
	}
}

// newCandidate copies a span out of the block. If it is not indented, it becomes s.heading.
func (s *logScanner) newCandidate(at span) *candidate {
	stored, before := s.b.text[at.start:at.end], s.b.text[max(0, at.start-200):at.start]
	if at.start >= s.counted {
		s.newlines += int64(bytes.Count(s.b.text[s.counted:at.start], newline))
	} else {
		s.newlines -= int64(bytes.Count(s.b.text[at.start:s.counted], newline))
	}
	s.counted = at.start

	c := &candidate{pick: pick{line: line{number: s.newlines + 1, offset: s.b.offset + int64(at.start)}}}
	c.continued = at.start > 0 && !bytes.HasSuffix(before, newline) && !isDrawnOver(before)
	c.hidden = c.continued || isDrawnOver(stored) || len(stored) > longLineBytes
	v, text := judge(trimLineEnding(stored))
	if c.verdict = v; v.weight > 0 {
		c.pattern = hashPattern(text, v.at)
	}
	if len(text) > maxCandidateBytes || v.at > shownLineBytes-10 {
		text = clip(line{text: text, before: lastLine(before)}, v.at)
	}
	both := slices.Concat(lastLine(before), text)
	c.before, c.text = both[:len(both)-len(text)], both[len(both)-len(text):]

	switch text = plain(text); {
	case isIndented(text):
		c.heading = s.heading
	case len(text) > 0:
		s.heading = &c.pick
	}
	return c
}

// clip returns the start of a long line, masked. If the keyword at the given position
// would be lost, it returns less of the start, and the words around the keyword.
func clip(l line, keywordAt int) []byte {
	const start, lead = 130, 30
	shown, _ := l.show(keywordAt+maxCandidateBytes-maskMarginBytes/2, false)
	v, text := judge([]byte(shown))
	if v.at > start+2*lead {
		text = bytes.ToValidUTF8(slices.Concat(text[:start], []byte(" … "), text[v.at-lead:]), nil)
	}
	return []byte(shorten(string(text), maxCandidateBytes))
}

// traceTest keeps what a failed test printed when it ran. That may be long before
// the line that says that it failed, which starts at the position before.
func (s *logScanner) traceTest(failure *candidate, before int) {
	name := failedTest(failure.text)
	if name == nil || s.traced == maxTestsTraced {
		return
	}
	s.traced++
	heading, kept := s.heading, 0
	for at := 0; kept < linesAfterFailure; {
		n := bytes.Index(s.b.text[at:before], name)
		if n < 0 {
			break
		}
		opening := span{s.startOf(at+n, at), s.endOf(at + n)}
		if text := trimLineEnding(s.b.text[opening.start:opening.end]); bytes.HasSuffix(text, name) && isPassing(plain(text)) {
			s.newCandidate(opening)
			for ; opening.end < before && kept < linesAfterFailure; kept++ {
				next := span{opening.end, s.endOf(opening.end)}
				if text := plain(s.b.text[next.start:next.end]); isPassing(text) || failedTest(text) != nil {
					break
				}
				c := s.newCandidate(next)
				c.owner, opening = failure, next
				s.major.add(c)
			}
		}
		at = min(before, opening.end)
	}
	s.heading = heading
}

// candidates ends the log with its last block, and returns its candidates in order.
func (s *logScanner) candidates(last *block) []*candidate {
	s.keep(len(bytes.TrimRight(last.text, "\r")), linesBeforeExit)
	all := slices.Concat(s.major.lines, s.minor.lines)
	slices.SortStableFunc(all, func(a, b *candidate) int { return cmp.Compare(a.offset, b.offset) })
	var lines []*candidate
	for _, c := range all {
		if n := len(lines); n > 0 && lines[n-1].offset == c.offset { // traceTest kept it too
			lines[n-1].owner = cmp.Or(lines[n-1].owner, c.owner)
		} else {
			lines = append(lines, c)
		}
	}
	return lines
}

// A pile holds a bounded number of candidates. The first failures of a log and
// its last ones matter most, so a pile that is full loses those in between.
type pile struct {
	lines       []*candidate // the first ones, and then a ring of the last
	overwritten int
}

func (p *pile) add(c *candidate) {
	if len(p.lines) < 2*pileEndLines {
		p.lines = append(p.lines, c)
		return
	}
	p.lines[pileEndLines+p.overwritten%pileEndLines] = c
	p.overwritten++
}
