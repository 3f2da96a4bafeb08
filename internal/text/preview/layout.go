package preview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file lays out chosen lines of a text between its two ends.

const (
	shortEndBytes  = 160
	shortHeadLines = 3
	shownLineBytes = 200
	maxMisses      = 10 // the search for a line that fits stops after so many that do not

	middleMark = "[… %s not shown, but for %s%s.]\n"
	tailMark   = "[… and the end:]\n"
)

// A pick is a line that a notice might show.
type pick struct {
	line
	hidden  bool    // the ends would not show it even if they reached it, as when it is drawn over
	heading *pick   // the unindented line that it stands under, if it is indented
	suffix  string  // a count of similar lines
	urgency float64 // the notice suggests reading on from the most urgent line that it shows

	shown string // set by format
}

// format returns the line as a notice shows it, with at most one space of indentation.
func (p *pick) format(o *output) string {
	if p.shown == "" {
		text := tidy(o.show(p.line, shownLineBytes, false))
		indented := isIndented([]byte(text))
		if text = shorten(strings.TrimSpace(text), shownLineBytes); indented {
			text = " " + text
		}
		p.shown = numbered(p.number, text+p.suffix)
	}
	return p.shown
}

// next returns where to start reading for the passage around the line.
func (p *pick) next() Next {
	switch {
	case p.continued:
		return Next{Offset: max(0, p.offset-maxCandidateBytes)}
	case p.heading != nil && p.number-p.heading.number < PassageLines/2:
		return Next{Line: p.heading.number}
	}
	return Next{Line: p.number}
}

// tidy drops the timestamp of a line, and the colour codes that are spelt out in it.
func tidy(line string) string { return string(plain([]byte(line))) }

// A section is a list of lines that are worth showing for one reason, best first.
type section struct {
	reason string
	picks  []*pick
}

// A layout shows some sections, each line where it stands in the text.
type layout struct {
	intro    string // whole lines
	sections []section
	longEnds bool // the sections may not matter, so the ends get a good share of the room
}

func (l *layout) add(reason string, picks []*pick) {
	if len(picks) > 0 {
		l.sections = append(l.sections, section{reason, picks})
	}
}

func (l *layout) view(o *output) view {
	var reasons []string
	for _, s := range l.sections {
		reasons = append(reasons, s.reason)
	}
	const counts = "; ×N counts similar lines"
	reason := strings.Join(reasons, ", and ")
	return func(room int) body {
		room -= len(l.intro)
		inner := room - len(fmt.Sprintf(middleMark, fmt.Sprintf("%d bytes", o.size), reason, counts)) - len(tailMark)
		endRoom, headLimit := inner/3, o.size
		if !l.longEnds {
			endRoom, headLimit = min(endRoom, shortEndBytes), o.afterLines(shortHeadLines)
		}
		head := o.head(headLimit, endRoom, tidy)
		tail := o.tail(head.boundary, endRoom, tidy)
		chosen, best := l.choose(o, head.boundary, tail.boundary, inner-len(head.text)-len(tail.text))
		if best == nil { // all that is worth showing is within the ends
			p := o.ends(room, 50)
			p.text = l.intro + p.text
			return p
		}
		p := body{next: best.next()}
		middle, legend := "", ""
		for _, c := range chosen {
			middle += c.shown
			if c.suffix != "" {
				legend = counts
			}
		}
		// The ends grow into the room that is left, up to the chosen lines.
		if spare := inner - len(middle) - len(head.text) - len(tail.text); l.longEnds {
			tail = o.tail(max(head.boundary, chosen[len(chosen)-1].end()), len(tail.text)+spare/2, tidy)
			head = o.head(max(head.boundary, chosen[0].offset), min(inner-len(middle)-len(tail.text), len(head.text)+spare/2), tidy)
		}
		gap := "text" // the ends meet, so what is missing was drawn over
		if tail.boundary > head.boundary {
			gap = fmt.Sprintf("%d bytes", tail.boundary-head.boundary)
		}
		p.text = l.intro + head.text + fmt.Sprintf(middleMark, gap, reason, legend) + middle
		if tail.text != "" {
			p.text += tailMark + tail.text
		}
		return p
	}
}

// choose returns the best lines between two offsets that fit in room, in the text's order, and the
// one to read on from. Each section gets an equal share of the room that those before it have left.
func (l *layout) choose(o *output, from, to int64, room int) (ordered []*pick, best *pick) {
	chosen := map[int64]*pick{}
	for i, s := range l.sections {
		share, misses := room/(len(l.sections)-i), 0
		for _, p := range s.picks {
			if misses == maxMisses {
				break
			}
			if chosen[p.offset] != nil || !p.hidden && (p.end() <= from || p.offset >= to) {
				continue
			}
			// A line is shown with its heading, or else it would seem to stand under another.
			size, needsHeading := len(p.format(o)), p.heading != nil && chosen[p.heading.offset] == nil
			if needsHeading {
				size += len(p.heading.format(o))
			}
			if size > share {
				misses++
			}
			if size > share || strings.HasSuffix(p.shown, ":"+base64Mark+"\n") {
				continue
			}
			if needsHeading {
				chosen[p.heading.offset] = p.heading
			}
			if best == nil || p.urgency > best.urgency {
				best = p
			}
			chosen[p.offset], share, room = p, share-size, room-size
		}
	}
	return slices.SortedFunc(maps.Values(chosen), func(a, b *pick) int { return cmp.Compare(a.offset, b.offset) }), best
}
