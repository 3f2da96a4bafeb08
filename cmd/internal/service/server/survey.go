package server

import (
	"io"
	"strconv"

	"github.com/pannier/pannier/internal/base/lazy"
)

// A survey is what a JSON body tells of the memory that its request will need,
// before it is parsed. It may overcount, but whatever the bytes, it never counts
// fewer values than a parser would find.
type survey struct {
	values     int64
	referenced int64 // the sizes that references to attachments state, added up
}

// statedSize finds the size in a stowed reference, or in a durable message's.
var statedSize = lazy.Regexp(`bytes(?:=|"\s{0,4}:\s{0,4})(\d{1,10})`)

const (
	surveyBlock = 32 << 10
	// surveyOverlap is more than the longest match of statedSize, so that one which
	// starts in a block can be read whole.
	surveyOverlap = 32
)

func surveyJSON(body io.ReaderAt) (s survey, err error) {
	var counter valueCounter
	buffer := make([]byte, surveyBlock+surveyOverlap)
	for offset := int64(0); ; offset += surveyBlock {
		n, err := body.ReadAt(buffer, offset)
		if err != nil && err != io.EOF {
			return s, err
		}
		s.values += counter.count(buffer[:min(n, surveyBlock)])
		for _, match := range statedSize().FindAllSubmatchIndex(buffer[:n], -1) {
			if match[0] < surveyBlock {
				size, _ := strconv.ParseInt(string(buffer[match[2]:match[3]]), 10, 64) // they are digits
				s.referenced += size
			}
		}
		if n <= surveyBlock {
			return s, nil
		}
	}
}

// A valueCounter counts the values in JSON that it is given piece by piece.
type valueCounter struct {
	depth             int
	inString, escaped bool
}

// count relies on a comma or a bracket following each value in an array or object.
// Nothing need follow one at the top of a stream, so there every start is counted.
func (c *valueCounter) count(piece []byte) (values int64) {
	for _, b := range piece {
		if c.inString {
			c.inString, c.escaped = c.escaped || b != '"', !c.escaped && b == '\\'
			continue
		}
		if c.depth == 0 && b > ' ' || b == ',' || b == '}' || b == ']' {
			values++
		}
		switch b {
		case '"':
			c.inString = true
		case '{', '[':
			c.depth++
		case '}', ']':
			c.depth--
		}
	}
	return values
}
