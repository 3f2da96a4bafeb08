package preview

import (
	"bytes"
	"iter"
)

var newline = []byte("\n")

// A block is a run of lines of a text, after some that were read before.
type block struct {
	text     []byte
	from     int    // where the lines that are new start
	offset   int64  // of text[0] in the whole text
	newlines int64  // how many come before from
	previous []byte // the line that ends at from
}

// A line is a line of a text with its line ending, or a piece of a very long one.
type line struct {
	text      []byte
	before    []byte // the previous line, which may be what tells that this one holds a secret
	number    int64
	offset    int64
	continued bool // it is not the first piece of its line
}

func (l line) end() int64 { return l.offset + int64(len(l.text)) }

func (b *block) isWithinLine() bool { return b.from > 0 && b.text[b.from-1] != '\n' }

// next returns the first line that is new, and moves past it. The line is valid until the next block is read.
func (b *block) next() line {
	l := line{text: firstLine(b.text[b.from:]), before: b.previous, number: b.newlines + 1, offset: b.offset + int64(b.from), continued: b.isWithinLine()}
	b.pass(l.text)
	return l
}

// pass moves past the first line that is new.
func (b *block) pass(text []byte) {
	b.from, b.newlines, b.previous = b.from+len(text), b.newlines+1, text
}

// lines yields the lines that are new.
func (b block) lines() iter.Seq[line] {
	return func(yield func(line) bool) {
		for more := true; more && b.from < len(b.text); {
			more = yield(b.next())
		}
	}
}

// linesOf yields the lines of the start of a text.
func linesOf(start []byte) iter.Seq[line] { return block{text: start}.lines() }

// firstLine returns the first line of text, with its line ending.
func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

// lastLine returns the last line of text, with its line ending.
func lastLine(text []byte) []byte {
	return text[bytes.LastIndexByte(text[:max(0, len(text)-1)], '\n')+1:]
}

func trimLineEnding(text []byte) []byte {
	for len(text) > 0 && (text[len(text)-1] == '\n' || text[len(text)-1] == '\r') {
		text = text[:len(text)-1]
	}
	return text
}

func isIndented(text []byte) bool { return len(text) > 0 && (text[0] == ' ' || text[0] == '\t') }
