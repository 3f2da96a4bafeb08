package preview

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/pannier/pannier/internal/text/shown"
)

// An excerpt is the start or the end of a text, as it is shown.
type excerpt struct {
	text     string // whole lines
	boundary int64  // the offset at which a head stops, or a tail starts
}

// A lineEditor changes each line of an excerpt before it is measured.
type lineEditor func(string) string

func unchanged(line string) string { return line }

const (
	omission = "[… %d bytes not shown …]\n"

	// Data and diffs end with a sample, which is their two ends.
	sampleMark  = "[A sample:]\n"
	sampleBytes = 900
)

// ends returns the start and the end of the text.
func (o *output) ends(room, headPercent int) body {
	room -= len(fmt.Sprintf(omission, o.size))
	head := o.head(o.size, room*headPercent/100, unchanged)
	tail := excerpt{boundary: o.size}
	if headPercent < 100 {
		tail = o.tail(head.boundary, room-len(head.text), unchanged)
	}
	p := body{text: head.text, next: Next{Offset: head.boundary % max(1, o.size)}} // or 0, if the head is all of the text
	if gap := tail.boundary - head.boundary; gap > 0 {
		p.text += fmt.Sprintf(omission, gap)
	}
	p.text += tail.text
	return p
}

// head returns the first lines that fit in room and end by the offset limit.
func (o *output) head(limit int64, room int, edit lineEditor) (x excerpt) {
	var text strings.Builder
	previous := ""
	for l := range linesOf(o.start[:min(limit, int64(len(o.start)))]) {
		whole := edit(o.show(l, room, false))
		if !addsNothing(whole, previous) {
			left := room - text.Len() - len(numbered(l.number, "…"))
			part := whole[:shown.FitHead([]byte(whole), left)]
			cut := len(part) < len(whole) || left < 0
			if cut && (!mayCut(text.Len(), room) || part == "") {
				break
			}
			if cut {
				text.WriteString(numbered(l.number, part+"…"))
				// If the line is not shown as it is stored, reading on starts at its beginning.
				if bytes.HasPrefix(l.text, []byte(part)) {
					x.boundary += int64(len(part))
				}
				break
			}
			text.WriteString(numbered(l.number, whole))
		}
		x.boundary, previous = l.end(), whole
	}
	x.text = text.String()
	return x
}

// mayCut reports whether to show part of a line that does not fit, given the bytes that whole lines have used.
func mayCut(used, room int) bool { return used == 0 || used <= room/2 && room > shortEndBytes }

// addsNothing reports whether a line can be left out: it is blank, or it continues the base64 of its neighbour.
func addsNothing(text, neighbour string) bool {
	return text == "" || text == neighbour && strings.HasSuffix(text, base64Mark)
}

// tail is like head, for the last lines that start at the offset limit or later.
func (o *output) tail(limit int64, room int, edit lineEditor) (x excerpt) {
	stored, next := o.last.text, ""
	x.boundary = o.size
	for number := o.lines; len(stored) > 0 && x.boundary > limit; number-- {
		l := line{text: lastLine(stored), number: number}
		stored = stored[:len(stored)-len(l.text)]
		l.before = lastLine(stored)
		whole := edit(o.show(l, room, true))
		if !addsNothing(whole, next) {
			left := room - len(x.text) - len(numbered(number, "…"))
			if x.boundary-int64(len(l.text)) < limit { // the head shows the start of this line
				left = min(left, int(x.boundary-limit)-(len(l.text)-len(trimLineEnding(l.text))))
			}
			part := whole[shown.FitTail([]byte(whole), left):]
			cut := len(part) < len(whole) || left < 0
			if cut && (!mayCut(len(x.text), room) || part == "") {
				break
			}
			if cut {
				x.text = numbered(number, "…"+part) + x.text
				x.boundary -= int64(min(len(l.text)-1, len(part)+len(l.text)-len(trimLineEnding(l.text))))
				break
			}
			x.text = numbered(number, whole) + x.text
		}
		x.boundary, next = x.boundary-int64(len(l.text)), whole
	}
	return x
}

// afterLines returns the offset at which the first n lines end.
func (o *output) afterLines(n int) (offset int64) {
	for range n {
		offset += int64(len(firstLine(o.start[offset:])))
	}
	return offset
}
