package spill

import (
	"bytes"
	"errors"

	"github.com/pannier/pannier/internal/text/match"
	"github.com/pannier/pannier/internal/text/spillfile"
)

const (
	// wholeLine is the longest line that is matched in one piece.
	wholeLine = 1 << 20
	// pieceOverlap is how many bytes the pieces of a longer line share, and so is
	// the longest match that is sure to be found in such a line.
	pieceOverlap = 64<<10 + 16
	// lookBack is how many bytes are kept before a search that resumes inside a
	// line, so that it sees what precedes its first match, escapes and all.
	lookBack = 512
)

// errEnough stops a scan early.
var errEnough = errors.New("enough")

// A span is where a line is. It holds none of its bytes, so any line is cheap.
type span struct {
	number     int64
	start, end int64 // end is before the newline
	from       int64 // where to look for matches; the part before was skipped, or has none
	match      bool
}

// A scanner decides which lines of a text match. Lines that lie within a chunk
// are matched on other cores; only those that cross an edge are matched here.
type scanner struct {
	text    *text
	pattern *match.Pattern
	every   bool // report lines that do not match too
	report  func(span) error
	mayStop bool // report is likely to end the scan early

	line    span   // the line that crosses from one chunk to the next
	piece   []byte // its latest bytes
	pieceAt int64  // the offset of piece
}

// scan reports the lines from an offset on. If that is inside a line, the rest
// of that line counts as a line. In the first line, matches that start before
// matchFrom are ignored.
func (s *scanner) scan(from, matchFrom int64) error {
	t := s.text
	if matchFrom >= t.size {
		return t.confirm()
	}
	use := func(c spillfile.Chunk) error {
		t.scanning = c.Number
		skip := int(max(0, from-chunkStart(c.Number)))
		if c.Number == chunkAt(from) {
			s.begin(t.object.NewlinesBefore(c.Number)+int64(bytes.Count(c.Text[:skip], newline))+1, from)
			s.line.from = matchFrom
		}
		return s.chunk(c, skip)
	}
	// Requests that grow spare a search that stops early from fetching much more
	// than it used, and one that does not from making many.
	chunks := t.object.Chunks()
	for first, end, step := chunkAt(from), chunks, 4; first < chunks; first, step = end, min(4*step, 256) {
		if s.mayStop {
			end = min(chunks, first+step)
		}
		if err := t.fetch(first, end, s.matchInside, use); err != nil {
			return err
		}
	}
	if s.line.start < t.size {
		return s.endLine(t.size)
	}
	return nil
}

// matchInside returns the starts of the matching lines that begin and end in a chunk.
func (s *scanner) matchInside(chunk []byte) []int32 {
	first := bytes.IndexByte(chunk, '\n') + 1
	if first == 0 {
		return nil
	}
	starts := s.pattern.Lines(s.text.ctx, chunk[first:bytes.LastIndexByte(chunk, '\n')+1])
	for i := range starts {
		starts[i] += int32(first)
	}
	return starts
}

// chunk reports the lines that end in a chunk, from position at in it on.
func (s *scanner) chunk(c spillfile.Chunk, at int) error {
	data, matches, offset := c.Text, c.Found, chunkStart(c.Number)
	n := bytes.IndexByte(data[at:], '\n')
	if n < 0 {
		s.extend(data[at:])
		return nil
	}
	s.extend(data[at : at+n])
	if err := s.endLine(offset + int64(at+n)); err != nil {
		return err
	}
	at += n + 1
	for len(matches) > 0 && int(matches[0]) < at {
		matches = matches[1:]
	}

	number, last := s.line.number+1, bytes.LastIndexByte(data, '\n')+1
	for at < last {
		if !s.every {
			next := last
			if len(matches) > 0 {
				next = int(matches[0])
			}
			number += int64(bytes.Count(data[at:next], newline))
			if at = next; at == last {
				break
			}
		}
		end := at + bytes.IndexByte(data[at:], '\n')
		line := span{number: number, start: offset + int64(at), from: offset + int64(at), end: offset + int64(end)}
		if line.match = len(matches) > 0 && int(matches[0]) == at; line.match {
			matches = matches[1:]
		}
		if err := s.report(line); err != nil {
			return err
		}
		at, number = end+1, number+1
	}
	s.begin(number, offset+int64(last))
	s.extend(data[last:])
	return nil
}

func (s *scanner) begin(number, start int64) {
	s.line = span{number: number, start: start, from: start}
	s.piece, s.pieceAt = s.piece[:0], start
}

// extend adds bytes to the line being read, and keeps only a bounded piece of it.
func (s *scanner) extend(b []byte) {
	if s.line.match {
		return
	}
	if s.piece = append(s.piece, b...); len(s.piece) <= wholeLine {
		return
	}
	// The last bytes may be part of a character, or a \r that ends the line.
	end := characterStart(s.piece, len(s.piece)-8)
	if s.match(s.piece[:end], true); s.line.match {
		return
	}
	if s.text.ctx.Err() == nil { // or else the piece may not have been searched to its end
		s.line.from = s.pieceAt + int64(characterStart(s.piece, end-pieceOverlap))
		drop := int(s.line.from-s.pieceAt) - lookBack
		s.piece = s.piece[:copy(s.piece, s.piece[drop:])]
		s.pieceAt += int64(drop)
	}
}

// match looks for a match in a piece of the line being read.
func (s *scanner) match(piece []byte, more bool) {
	s.line.match = s.pattern.Has(s.text.ctx, piece, int(s.line.from-s.pieceAt), more)
}

func (s *scanner) endLine(end int64) error {
	if !s.line.match {
		s.match(s.piece, false)
	}
	if err := s.text.ctx.Err(); err != nil {
		return err // the line may not have been matched to its end
	}
	if s.line.end = end; s.line.match || s.every {
		return s.report(s.line)
	}
	return nil
}
