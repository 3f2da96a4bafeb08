// Package preview chooses what a notice shows of a long text: the passages of a
// log that may say what went wrong, the shape of JSON, the columns of a table,
// the files of a diff, or else the two ends. Of Pannier's packages it may import
// only internal/text/shown and internal/text/table.
//
// It sees the text once, in bounded memory, and gives the same result however
// the text is cut into writes.
package preview

import (
	"bytes"
	"cmp"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pannier/pannier/internal/text/table"
)

// sniffBytes is how much of a text's start decides what kind of text it is.
const sniffBytes = 64 << 10

// A Builder makes the notice for the text that is written to it. The zero value
// is ready to use.
type Builder struct {
	// HeadPercent, unless it is 0, asks for the plain ends of the text, and is
	// the share that the start gets.
	HeadPercent int

	size    int64
	start   []byte    // what was written before the kind of text was known
	sink    io.Writer // where the text goes after that
	ends    ends
	summary summarizer // nil for the plain ends
	utf8    *Builder   // gets the converted text, if the text is UTF-16
}

// A summarizer describes one kind of text. Its Write never fails.
type summarizer interface {
	io.Writer
	// finish is called once, after the last write. It reports whether the
	// summary says more than the plain ends would.
	finish() bool
	// render returns the summary, which should fit in room bytes.
	render(e *ends, room int) body
}

// A body is the part of a notice between its heading and its closing.
type body struct {
	text  string // whole lines
	notes notes
	next  Next
}

// Next says how a reader might best go on from a notice.
type Next struct {
	Offset int64 // where the start that is shown stops, or 0
	Line   int64 // if not 0, the notice lists line numbers, and this one is worth reading

	Query string // if not empty, the text is data, and this is a jq query that suits it
	CSV   bool   // the data is a table with a header row
}

// PassageLines is how many lines to suggest reading from [Next.Line].
const PassageLines = 40

// Write takes the next part of the text. It never fails.
func (b *Builder) Write(p []byte) (int, error) {
	b.size += int64(len(p))
	if b.sink != nil {
		return b.sink.Write(p)
	}
	n := min(len(p), sniffBytes-len(b.start))
	b.start = append(b.start, p[:n]...)
	if len(b.start) < sniffBytes {
		return n, nil
	}
	b.begin()
	_, err := b.sink.Write(p[n:])
	return len(p), err
}

// Size returns how many bytes were written.
func (b *Builder) Size() int64 { return b.size }

// begin decides what kind of text this is, and passes on its start.
func (b *Builder) begin() {
	b.sink = &b.ends
	if bytes.HasPrefix(b.start, []byte("\xff\xfe")) || bytes.HasPrefix(b.start, []byte("\xfe\xff")) {
		b.utf8 = &Builder{HeadPercent: b.HeadPercent}
		b.sink = transform.NewWriter(b.utf8, unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder())
	} else if b.HeadPercent == 0 {
		b.summary = summarizerFor(bytes.TrimPrefix(b.start, byteOrderMark))
		b.sink = io.MultiWriter(&b.ends, b.summary)
		if _, isTable := b.summary.(*tableSummary); isTable && table.EndsRowsWithReturn(b.start) {
			b.sink = returnsAsNewlines{b.sink}
		}
	}
	_, _ = b.sink.Write(b.start) // cannot fail
	b.start = nil
}

var byteOrderMark = []byte("\uFEFF")

func summarizerFor(start []byte) summarizer {
	if isJSON(start) {
		return newJSONSummary()
	}
	if isDiff(start) {
		return newDiffSummary()
	}
	if summary := newTableSummary(start); summary != nil {
		return summary
	}
	return newLogSummary()
}

// Notice ends the text, and returns the heading, the preview and the closing
// line. They fit in budget bytes unless the heading and closing alone do not.
// Call it only once.
func (b *Builder) Notice(budget int, heading string, closing func(Next) string) string {
	render := b.finish()
	for room := budget - len(heading) - len(closing(Next{Offset: b.size})); ; {
		p := render(max(0, room))
		notice := heading + p.notes.String() + p.text + closing(p.next)
		switch excess := len(notice) - budget; {
		case excess <= 0:
			return notice
		case room <= 0:
			return heading + closing(Next{})
		default:
			// The notes and the closing depend on the preview, so their size is known only here.
			room -= max(excess, 16)
		}
	}
}

// finish returns the function that renders the preview in a given room.
func (b *Builder) finish() func(room int) body {
	if b.sink == nil {
		b.begin()
	}
	if b.utf8 != nil {
		render := b.utf8.finish()
		return func(room int) body {
			p := render(room)
			// Offsets into the converted text, and queries, would not work on the stored one.
			p.notes.utf16, p.next = true, Next{}
			return p
		}
	}
	useSummary := b.summary != nil && b.summary.finish()
	return func(room int) body {
		plain, whole := b.ends.render(room, cmp.Or(b.HeadPercent, 50))
		if whole || !useSummary {
			return plain
		}
		return b.summary.render(&b.ends, room)
	}
}

// notes are the ways in which a preview differs from the stored text.
type notes struct{ utf16, replaced, redrawn bool }

func (n notes) with(other notes) notes {
	return notes{n.utf16 || other.utf16, n.replaced || other.replaced, n.redrawn || other.redrawn}
}

func (n notes) String() (text string) {
	if n.utf16 {
		text += "[The output is UTF-16, and is converted only here. To read or search it, save it again with --charset utf-16.]\n"
	} else if n.replaced {
		text += "[The output is not all UTF-8 text: � stands for other bytes. If it is in another encoding, save it again with --charset.]\n"
	}
	if n.redrawn {
		text += "[Text before a carriage return is left out here, as on a terminal.]\n"
	}
	return text
}
