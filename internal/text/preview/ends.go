package preview

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/internal/text/shown"
)

// endBytes is how much of each end of a text is remembered. It is far more than
// is shown, because colour codes and redrawn text take no room in a notice.
const endBytes = 256 << 10

// ends remembers the start and the end of what is written to it.
type ends struct {
	first []byte
	last  []byte // only its last endBytes are used
	size  int64
}

func (e *ends) Write(p []byte) (int, error) {
	e.size += int64(len(p))
	n := min(len(p), endBytes-len(e.first))
	e.first = append(e.first, p[:n]...)
	if len(e.last) >= 3*endBytes {
		e.last = e.last[:copy(e.last, e.last[len(e.last)-endBytes:])]
	}
	e.last = append(e.last, p[max(0, len(p)-endBytes):]...)
	return len(p), nil
}

// An excerpt is the start or the end of a text, as it is shown.
type excerpt struct {
	text     string // whole lines
	notes    notes
	boundary int64 // the offset at which a head stops, or a tail starts
	lines    int64 // in a tail, the number of lines that it shows
}

// A lineEditor changes each line of an excerpt before it is measured.
type lineEditor func(string) string

func unchanged(line string) string { return line }

const omission = "[… %d bytes not shown …]\n"

// render returns both ends, and whether they are the whole text.
func (e *ends) render(room, headPercent int) (p body, whole bool) {
	room -= len(fmt.Sprintf(omission, e.size))
	head := e.head(e.size, room*headPercent/100, unchanged)
	tail := excerpt{boundary: e.size}
	if headPercent < 100 {
		tail = e.tail(head.boundary, room-len(head.text), unchanged)
	}
	p = body{text: head.text, notes: head.notes.with(tail.notes), next: Next{Offset: head.boundary % max(1, e.size)}}
	gap := tail.boundary - head.boundary
	if gap > 0 {
		p.text += fmt.Sprintf(omission, gap)
	}
	p.text += tail.text
	return p, gap <= 0 && !p.notes.redrawn
}

// head returns the first lines that fit in room and end by the offset limit. It
// takes part of a line only if whole lines leave half the room unused.
func (e *ends) head(limit int64, room int, edit lineEditor) (x excerpt) {
	stored := e.first[:min(limit, int64(len(e.first)))]
	if limit > endBytes {
		stored = withoutCutEnd(stored)
	}
	var text strings.Builder
	for line := range bytes.Lines(stored) {
		whole, loss := shown.Line(line)
		whole = edit(whole)
		part := whole[:shown.FitHead([]byte(whole), room-text.Len()-1)]
		cut := len(part) < len(whole) || text.Len() >= room
		if cut && (text.Len() > room/2 || part == "") {
			break
		}
		text.WriteString(part + "\n")
		x.notes = x.notes.with(notes{replaced: loss.Replaced, redrawn: loss.Redrawn})
		if cut {
			// If the line is not shown as it is stored, reading on starts at its beginning.
			if bytes.HasPrefix(line, []byte(part)) {
				x.boundary += int64(len(part))
			}
			break
		}
		x.boundary += int64(len(line))
	}
	x.text = text.String()
	return x
}

// afterLines returns the offset at which the first n lines end, if they are remembered.
func (e *ends) afterLines(n int) int64 {
	if parts := bytes.SplitN(e.first, []byte("\n"), n+1); len(parts) > n {
		return int64(len(e.first) - len(parts[n]))
	}
	return e.size
}

// tail is like head, for the last lines that start at the offset limit or later.
func (e *ends) tail(limit int64, room int, edit lineEditor) (x excerpt) {
	stored := e.last[max(0, len(e.last)-endBytes):]
	if after := e.size - limit; after <= int64(len(stored)) {
		stored = stored[int64(len(stored))-after:]
	} else {
		stored = withoutCutStart(stored)
	}
	x.boundary = e.size
	for len(stored) > 0 {
		line := stored[bytes.LastIndexByte(stored[:len(stored)-1], '\n')+1:]
		whole, loss := shown.Line(line)
		whole = edit(whole)
		part := whole[shown.FitTail([]byte(whole), room-len(x.text)-1):]
		cut := len(part) < len(whole) || len(x.text) >= room
		if cut && (len(x.text) > room/2 || part == "") {
			break
		}
		x.text = part + "\n" + x.text
		x.notes = x.notes.with(notes{replaced: loss.Replaced, redrawn: loss.Redrawn})
		x.lines++
		if cut {
			lineEnding := len(line) - len(bytes.TrimRight(line, "\r\n"))
			x.boundary -= int64(min(len(line)-1, len(part)+lineEnding))
			break
		}
		x.boundary -= int64(len(line))
		stored = stored[:len(stored)-len(line)]
	}
	return x
}

// withoutCutStart drops the rest of a character that began before b.
func withoutCutStart(b []byte) []byte {
	for i := 0; i < utf8.UTFMax-1 && len(b) > 0 && !utf8.RuneStart(b[0]); i++ {
		b = b[1:]
	}
	return b
}

// withoutCutEnd drops the beginning of a character that goes on past b.
func withoutCutEnd(b []byte) []byte {
	for i := len(b) - 1; i > max(-1, len(b)-utf8.UTFMax); i-- {
		if !utf8.FullRune(b[i:]) {
			return b[:i]
		}
	}
	return b
}

// shorten returns text cut to at most size bytes, with a mark if it was cut.
func shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return text[:shown.FitHead([]byte(text), size-len("…"))] + "…"
}
