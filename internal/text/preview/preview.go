// Package preview chooses what a notice shows of a long text: the passages of a
// log that may say what went wrong, the shape of JSON, the columns of a table, the
// files of a diff, the headings of a document, or else the two ends. Of Pannier's
// packages it may import only those in internal/base and internal/text.
//
// It sees the text once, in bounded memory, and gives the same result however the
// text is cut into writes. All that it shows has its secrets masked. Pannier's own
// lines start with "[". Those that come from the text start with a number or a jq path.
package preview

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/text/bom"
)

const (
	// sniffBytes is how much of a text's start decides what kind of text it is.
	sniffBytes = 64 << 10
	// startBytes is how much of the start is kept. Headings, columns and counts by file come from it.
	startBytes = 2 << 20
	// blockBytes is how much of the rest is read at a time. As much of the earlier text stays at hand.
	blockBytes = 256 << 10
)

// A Builder makes the notice for the text that is written to it. The zero value
// is ready to use.
type Builder struct {
	// HeadPercent, unless it is 0, asks for the plain ends of the text, and is
	// the share that the start gets.
	HeadPercent int

	// Exit is how the command that printed the text ended. Set it before calling Notice.
	Exit Exit

	output
	summary summarizer // nil for the plain ends
	nested  bool       // the text is a string within JSON
	skipped int64      // the length of a byte order mark, which is no part of the output
}

// An Exit is what is known of how a command ended.
type Exit int

// The zero value is for text that came with no exit status.
const (
	UnknownExit Exit = iota
	Succeeded
	Failed
)

// An output is what is remembered of a text.
type output struct {
	start []byte // the first block
	last  block
	size  int64
	lines int64

	maskRow func([]byte) []byte // set if the text has columns that hold secrets

	// These are the numbers of the lines that were found not to be UTF-8, or to be drawn over.
	replaced, redrawn []int64
}

// A summarizer describes one kind of text, of which it is given each block in turn.
type summarizer interface {
	read(b *block)
	// finish is called once, after the last block. It returns nil if the plain ends would say as much.
	finish(o *output, exit Exit) view
}

// A view returns a preview, which should fit in room bytes.
type view func(room int) body

// A body is the part of a notice between its heading and its closing.
type body struct {
	text string // whole lines
	next Next
}

// Next says how a reader might best go on from a notice.
type Next struct {
	Offset int64 // where the start that is shown stops, or 0
	Line   int64 // if not 0, this line is worth reading

	Query string // if not empty, the text is data, and this is a jq query that suits it
	CSV   bool   // the data is a table
}

// PassageLines is how many lines to suggest reading from [Next.Line].
const PassageLines = 40

// Write takes the next part of the text. It never fails.
func (b *Builder) Write(p []byte) (int, error) {
	b.size += int64(len(p))
	for rest := p; len(rest) > 0; {
		full := 2 * blockBytes
		if b.start == nil {
			full = startBytes
		}
		n := min(len(rest), full-len(b.last.text))
		if needed := len(b.last.text) + n; needed > cap(b.last.text) { // append would copy the start many times
			b.last.text = append(make([]byte, 0, min(full, max(needed, 4*cap(b.last.text)))), b.last.text...)
		}
		b.last.text, rest = append(b.last.text, rest[:n]...), rest[n:]
		if b.start == nil && b.skipped == 0 {
			b.skipByteOrderMark()
		}
		if len(b.last.text) == full {
			b.readFullBlock()
		}
	}
	return len(p), nil
}

func (b *Builder) skipByteOrderMark() {
	text := bom.Trim(b.last.text)
	b.skipped = int64(len(b.last.text) - len(text))
	b.last.text, b.size = text, b.size-b.skipped
}

// Size returns how many bytes were written.
func (b *Builder) Size() int64 { return b.skipped + b.size }

// readFullBlock reads the whole lines that have been written, and makes room for more.
func (b *Builder) readFullBlock() {
	all, isFirst := b.last.text, b.start == nil
	end := len(all) // a line that fills half a block is read in pieces
	if n := bytes.LastIndexByte(all[end-blockBytes/2:], '\n'); n >= 0 {
		end += n + 1 - blockBytes/2
	}
	b.last.text = all[:end]
	b.readBlock()
	// The next block starts with the end of this one, which is its context.
	dropped, buffer := len(all)-blockBytes, all[:0]
	if isFirst {
		buffer = nil // b.start goes on using this one
	}
	b.last = block{text: append(buffer, all[dropped:]...), from: end - dropped, offset: b.last.offset + int64(dropped), newlines: b.lines}
	b.last.previous = lastLine(b.last.text[:b.last.from])
}

func (b *Builder) readBlock() {
	if b.start == nil {
		b.start = b.last.text
		if b.HeadPercent == 0 {
			b.summary = b.summarizerFor(b.start[:min(len(b.start), sniffBytes)])
		}
	}
	if b.summary != nil {
		b.summary.read(&b.last)
	}
	b.lines += int64(bytes.Count(b.last.text[b.last.from:], newline))
}

func (b *Builder) summarizerFor(start []byte) summarizer {
	if s := newDiffSummary(start); s != nil {
		return s
	}
	if s := newJSONSummary(start, b.nested); s != nil {
		return s
	}
	if s := newTableSummary(start); s != nil {
		return s
	}
	return newLogScanner()
}

// Notice ends the text, and returns the heading, the preview and the closing
// line. They fit in budget bytes unless the heading and closing alone do not.
// Call it only once.
func (b *Builder) Notice(budget int, heading string, closing func(Next) string) string {
	render := b.finish()
	for room := budget - len(heading) - len(closing(Next{Offset: b.size})); ; {
		p := render(max(0, room))
		if p.next.Offset > 0 {
			p.next.Offset += b.skipped
		}
		notice := heading + p.text + closing(p.next)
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

func (b *Builder) finish() view {
	b.readBlock()
	if !bytes.HasSuffix(b.last.text, newline) {
		b.lines++
	}
	var summary view
	if b.summary != nil {
		summary = b.summary.finish(&b.output, b.Exit)
	}
	return func(room int) (p body) {
		if allFits := b.size+b.lines*int64(len("999:")) < int64(room); summary == nil || allFits {
			p = b.ends(room, cmp.Or(b.HeadPercent, 50))
		} else {
			p = summary(room)
		}
		return body{b.notes(p.text) + p.text, p.next}
	}
}

// isWhole reports whether the start is all of the text.
func (o *output) isWhole() bool { return int64(len(o.start)) == o.size }

// coverage returns the words that qualify what was counted in the start alone.
func (o *output) coverage() string {
	if o.isWhole() {
		return ""
	}
	return " in the first 2 MiB"
}

// notes says how the lines in a preview differ from the stored text.
func (o *output) notes(preview string) (text string) {
	isShown := func(number int64) bool { return strings.Contains("\n"+preview, fmt.Sprintf("\n%d:", number)) }
	if strings.Contains(preview, "�") && slices.ContainsFunc(o.replaced, isShown) {
		text += "[The output is not all UTF-8 text: � stands for other bytes. If it is in another encoding, save it again with --charset.]\n"
	}
	if slices.ContainsFunc(o.redrawn, isShown) {
		text += "[Text before a carriage return is left out here, as on a terminal.]\n"
	}
	return text
}
