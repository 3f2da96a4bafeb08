package preview

import (
	"bytes"
	"iter"
)

var newline = []byte("\n")

// A block is a run of lines of a text, after some that were read before.
type block struct {
	text     []byte
	from     int   // where the lines that are new start
	offset   int64 // of text[0] in the whole text
	newlines int64 // how many come before from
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

// lines yields the lines that are new. They are valid until the next block is read.
func (b *block) lines() iter.Seq[line] {
	return func(yield func(line) bool) {
		l := line{number: b.newlines, continued: b.from > 0 && b.text[b.from-1] != '\n'}
		if b.from > 0 && !l.continued {
			l.text = lastLine(b.text[:b.from])
		}
		for at := b.from; at < len(b.text); at += len(l.text) {
			l.before, l.text, l.number, l.offset = l.text, firstLine(b.text[at:]), l.number+1, b.offset+int64(at)
			if !yield(l) {
				return
			}
			l.continued = false
		}
	}
}

// linesOf yields the lines of the start of a text.
func linesOf(start []byte) iter.Seq[line] { return (&block{text: start}).lines() }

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
