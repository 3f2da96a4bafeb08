package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// This file lays out the preview of a log: a little of each end, and between
// them the best of the lines that gather.go kept and rank.go valued.

const (
	shortEndBytes  = 160
	shortHeadLines = 3
	shownLineBytes = 200

	passagesMark = "[… %d bytes not shown, but for these numbered lines. They may say what went wrong; ×N counts similar lines.]\n"
	tailMark     = "[… from line %d to the end:]\n"
)

func (s *logSummary) finish() bool {
	lines := s.choices()
	if !slices.ContainsFunc(lines, (*choice).isTrouble) {
		return false
	}
	s.failed = slices.ContainsFunc(lines, func(c *choice) bool { return c.exit || c.weight >= clearWeight })
	spreadFailures(lines)
	if s.failed {
		favourExits(lines, s.seen)
	}
	s.ranked = rank(lines)
	return true
}

func (c *choice) isTrouble() bool { return c.exit || c.weight >= troubleWeight }

func (s *logSummary) render(e *ends, room int) body {
	room -= len(fmt.Sprintf(passagesMark, e.size)) + len(fmt.Sprintf(tailMark, s.current.number))
	endRoom := room / 3 // the keywords may be no more than words in prose or code
	headLimit := e.size
	if s.failed {
		endRoom, headLimit = min(endRoom, shortEndBytes), e.afterLines(shortHeadLines)
	}
	head := e.head(headLimit, endRoom, tidy)
	tail := e.tail(head.boundary, endRoom, tidy)
	chosen := s.choose(head.boundary, tail.boundary, room-len(head.text)-len(tail.text))
	if len(chosen) == 0 {
		plain, _ := e.render(room, 50) // every failure is within the ends
		return plain
	}
	p := body{next: Next{Line: chosen[max(0, slices.IndexFunc(chosen, (*choice).isTrouble))].number}}
	slices.SortFunc(chosen, func(a, b *choice) int { return cmp.Compare(a.index, b.index) })
	var passages strings.Builder
	counted := map[uint64]bool{}
	for _, c := range chosen {
		passages.WriteString(c.format(!counted[c.pattern]))
		counted[c.pattern] = true
		p.notes.replaced = p.notes.replaced || c.replaced
	}

	// The ends grow into the room that is left, up to the passages. Beside a
	// clear failure they would only distract.
	if spare := room - passages.Len() - len(head.text) - len(tail.text); !s.failed {
		tail = e.tail(chosen[len(chosen)-1].end, len(tail.text)+spare/2, tidy)
		head = e.head(chosen[0].start, min(room-passages.Len()-len(tail.text), len(head.text)+spare/2), tidy)
	}
	p.text = head.text + fmt.Sprintf(passagesMark, tail.boundary-head.boundary) + passages.String()
	if tail.text != "" {
		p.text += fmt.Sprintf(tailMark, s.current.number-tail.lines+1) + tail.text
	}
	p.notes = p.notes.with(head.notes).with(tail.notes)
	return p
}

// choose returns the best lines between two offsets that fit in room, best first.
func (s *logSummary) choose(from, to int64, room int) (chosen []*choice) {
	for _, c := range s.ranked {
		inEnds := !c.hidden && (c.end <= from || c.start >= to)
		if inEnds || room < min(len(c.shown), shownLineBytes) {
			continue
		}
		if size := len(c.format(true)); size <= room {
			chosen, room = append(chosen, c), room-size
		}
	}
	return chosen
}

// format returns the line after its number, with at most one space of indentation.
func (c *choice) format(withCount bool) string {
	text := shorten(strings.TrimSpace(c.shown), shownLineBytes)
	if isIndented(c.shown) {
		text = " " + text
	}
	if withCount && c.repeats > 1 {
		text += fmt.Sprintf(" [×%d]", c.repeats)
	} else if c.alike > foldAbove {
		text += fmt.Sprintf(" [×%d or more]", c.alike) // only failures are counted in the whole log
	}
	return fmt.Sprintf("%d:%s\n", c.number, text)
}

// tidy drops the timestamp of a line, and the colour codes that are spelt out in it.
func tidy(line string) string {
	text, _ := withoutColours([]byte(line))
	return string(text[timestampLength(text):])
}
