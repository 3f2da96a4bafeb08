package shown

import (
	"bytes"
	"iter"
)

const (
	// Escape is the byte that starts every terminal escape sequence.
	Escape = 0x1b
	bell   = 0x07
)

// StripEscapes returns text without the sequences that terminals act on rather
// than show: colours, cursor moves, titles, links and character-set switches.
// If there are none, it returns text itself and allocates nothing.
func StripEscapes(text []byte) []byte {
	if bytes.IndexByte(text, Escape) < 0 {
		return text
	}
	plain := make([]byte, 0, len(text))
	for _, stretch := range Stretches(text) {
		plain = append(plain, stretch...)
	}
	return plain
}

// Stretches yields each stretch of text between escapes, with its position.
// None is empty.
func Stretches(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for at := 0; at < len(text); {
			if text[at] == Escape {
				at += EscapeLength(text[at:])
				continue
			}
			stretch := text[at:]
			if n := bytes.IndexByte(stretch, Escape); n >= 0 {
				stretch = stretch[:n]
			}
			if !yield(at, stretch) {
				return
			}
			at += len(stretch)
		}
	}
}

// EscapeLength returns the length of the sequence at the start of b, by the
// grammar of ECMA-48. A sequence never holds a line ending. One that breaks off
// ends where it stops being well formed.
func EscapeLength(b []byte) int {
	n := 1
	skip := func(low, high byte) {
		for n < len(b) && low <= b[n] && b[n] <= high {
			n++
		}
	}
	switch {
	case bytes.HasPrefix(b[1:], []byte("[")): // a control sequence: parameters come first
		n++
		skip('0', '?')
	case bytes.HasPrefix(b[1:], []byte("]")): // a title or a link: a string and its terminator
		n++
		skip(' ', 0xff)
		if n < len(b) && b[n] == bell {
			return n + 1
		}
		if bytes.HasPrefix(b[n:], []byte{Escape, '\\'}) {
			return n + 2
		}
		return 2 // with no terminator, what follows may be text that matters
	}
	skip(' ', '/')
	if n < len(b) && '0' <= b[n] && b[n] <= '~' {
		n++
	}
	return n
}
