package server

import (
	"bytes"
	"io"
	"strconv"

	"github.com/pannier/pannier/internal/base/lazy"
)

// A survey is what a JSON body tells of the memory that its request will need,
// before it is parsed. It may overcount, but whatever the bytes, it never counts
// fewer values than a parser would find, nor fewer than the body has lines.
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

	// A locator inside a string is looked up and may be reported, which takes as much
	// memory as several values do.
	locatorScheme = "spill:"
	locatorValues = 8
)

func surveyJSON(body io.ReaderAt) (s survey, err error) {
	var counter valueCounter
	buffer := make([]byte, surveyBlock+surveyOverlap)
	for offset := int64(0); ; offset += surveyBlock {
		n, err := body.ReadAt(buffer, offset)
		if err != nil && err != io.EOF {
			return s, err
		}
		counter.count(buffer[:min(n, surveyBlock)])
		s.values += locatorValues * int64(bytes.Count(buffer[:min(n, surveyBlock+len(locatorScheme)-1)], []byte(locatorScheme)))
		for _, match := range statedSize().FindAllSubmatchIndex(buffer[:n], -1) {
			if match[0] < surveyBlock {
				size, _ := strconv.ParseInt(string(buffer[match[2]:match[3]]), 10, 64) // they are digits
				s.referenced += size
			}
		}
		if n <= surveyBlock {
			s.values += counter.inEarlierLines + counter.inLine
			return s, nil
		}
	}
}

// A valueCounter counts where values start, in JSON that it is given piece by piece.
// It takes each line afresh, because the parser goes on after a line that is torn,
// and keeps a record of that line.
type valueCounter struct {
	inEarlierLines, inLine int64
	inString, escaped      bool
	last                   byte // the previous byte, but a quote for a whole string and the spaces after it
}

func (c *valueCounter) count(piece []byte) {
	for _, b := range piece {
		switch {
		case b == '\n':
			*c = valueCounter{inEarlierLines: c.inEarlierLines + max(c.inLine, 1)}
		case c.inString:
			c.inString, c.escaped = c.escaped || b != '"', !c.escaped && b == '\\'
			continue
		case b == ' ' && c.last == '"':
			continue
		case b == ':' && c.last == '"':
			c.inLine-- // that string was a key
		case b <= ' ', b == ',', b == ':', b == '}', b == ']', isScalar(b) && isScalar(c.last):
		default:
			c.inLine++
			c.inString = b == '"'
		}
		c.last = b
	}
}

// isScalar reports whether a byte can be part of a number, true, false or null.
func isScalar(b byte) bool {
	return 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b == '-' || b == '+' || b == '.' || b == 'E'
}
