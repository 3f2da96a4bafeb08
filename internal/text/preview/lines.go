package preview

import "bytes"

// maxLineBytes bounds the memory for a line. A longer one comes in pieces.
const maxLineBytes = 64 << 10

// A line is a line of a text with its line ending, or a piece of a very long one.
type line struct {
	text      []byte // valid only during the call that it is passed to
	number    int64
	offset    int64
	continued bool // it is not the first piece of its line
}

// A lineSplitter passes what is written to it to a function, line by line.
type lineSplitter struct {
	each    func(*line)
	current line
	pending []byte // the start of a line whose end has not been written yet
}

func (s *lineSplitter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		piece := rest[:min(len(rest), maxLineBytes-len(s.pending))]
		end := bytes.IndexByte(piece, '\n')
		if end >= 0 {
			piece = piece[:end+1]
		}
		rest = rest[len(piece):]
		if end >= 0 && len(s.pending) == 0 {
			s.pass(piece)
		} else if s.pending = append(s.pending, piece...); end >= 0 || len(s.pending) == maxLineBytes {
			s.flush()
		}
	}
	return len(p), nil
}

// flush passes on a line that has no line ending yet.
func (s *lineSplitter) flush() {
	if len(s.pending) > 0 {
		s.pass(s.pending)
		s.pending = s.pending[:0]
	}
}

func (s *lineSplitter) pass(text []byte) {
	l := &s.current
	if !l.continued {
		l.number++
	}
	l.text = text
	s.each(l)
	l.offset += int64(len(text))
	l.continued = text[len(text)-1] != '\n'
}
