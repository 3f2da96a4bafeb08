package preview

import (
	"bytes"
	"encoding/json"
)

const (
	// describedBytes is how much of a text adds to its shape. Later elements and
	// records are only counted, which is several times faster.
	describedBytes = 5 << 20
	// maxDepth is the deepest nesting that is described.
	maxDepth = 12
)

// A jsonSummary finds the shape of JSON, of JSON Lines, or of any run of JSON
// objects and arrays. It takes the text in pieces, so it is a state machine.
// It checks the nesting, and not every rule of the grammar.
type jsonSummary struct {
	root   *shape
	open   []container
	state  jsonState
	token  []byte // the start of the string, number or word being read
	length int    // of all of it, if it is a string
	shapes int    // how many shapes there are, which bounds memory
	offset int64  // of the next write

	skipDepth int   // the nesting within a value that is being skipped
	inString  bool  // within a string, skipped or not
	escaped   bool  // just after a backslash in a string
	partial   bool  // some values were skipped because of describedBytes
	position  int64 // the offset of the latest punctuation; in the state broken, where JSON stops
}

// A container is an object or array that has begun and not ended.
type container struct {
	shape    *shape
	isObject bool
	next     *shape // of the value to come; nil if it is to be skipped
	length   int64
}

type jsonState uint8

const (
	beforeValue jsonState = iota
	beforeKey
	inKey
	beforeColon
	inValue // a string, a number, true, false or null
	afterValue
	broken
)

func newJSONSummary() *jsonSummary { return &jsonSummary{root: new(shape)} }

// isJSON reports whether start could be the start of JSON.
func isJSON(start []byte) bool {
	s := newJSONSummary()
	_, _ = s.Write(start) // cannot fail
	return s.state != broken && s.root.count > 0
}

func (s *jsonSummary) Write(p []byte) (int, error) {
	at := 0
	if s.offset == 0 && bytes.HasPrefix(p, byteOrderMark) {
		at = len(byteOrderMark) // the first write is never shorter than the mark
	}
	for at < len(p) && s.state != broken {
		switch c := p[at]; {
		case s.skipDepth > 0:
			at += s.skip(p[at:])
		case s.inString:
			at += s.readString(p[at:])
		case s.state == inValue && !endsWord[c]:
			s.extendToken(p[at : at+1])
			at++
		case s.state == inValue:
			s.position = s.offset + int64(at)
			s.endValue()
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			at++
		default:
			s.position = s.offset + int64(at)
			s.readPunctuation(c)
			at++
		}
	}
	s.offset += int64(len(p))
	return len(p), nil
}

var (
	endsWord     = byteSet(",]} \t\r\n")
	marksNesting = byteSet(`"{}[]`)
)

func byteSet(members string) (set [256]bool) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

// readPunctuation takes a byte that stands between tokens, or starts one.
func (s *jsonSummary) readPunctuation(c byte) {
	if len(s.open) == 0 {
		if s.state = broken; c == '{' || c == '[' {
			s.beginValue(c, s.root)
		}
		return
	}
	top := &s.open[len(s.open)-1]
	closes := top.isObject && c == '}' || !top.isObject && c == ']'
	switch {
	case closes && (s.state == afterValue || top.length == 0 && s.state != beforeColon):
		top.shape.addLength(top.length)
		s.open, s.state = s.open[:len(s.open)-1], afterValue
	case s.state == afterValue && c == ',':
		if s.state = beforeValue; top.isObject {
			s.state = beforeKey
		}
	case s.state == beforeKey && c == '"':
		s.state, s.inString, s.token = inKey, true, append(s.token[:0], c)
	case s.state == beforeColon && c == ':':
		s.state = beforeValue
	case s.state == beforeValue:
		top.length++
		s.beginValue(c, top.next)
	default:
		s.state = broken
	}
}

// beginValue takes the first byte of a value that adds to a shape, if that is not nil.
func (s *jsonSummary) beginValue(c byte, into *shape) {
	if c != '{' && c != '[' {
		s.state, s.inString, s.token = inValue, c == '"', append(s.token[:0], c)
		s.length = 0
		return
	}
	if into != nil {
		// Past the budget, a shape that was seen before is not described again.
		seenBefore := into.count > 0
		into.addKind(c)
		if seenBefore && s.position > describedBytes {
			into, s.partial = nil, true
		}
	}
	switch {
	case into == nil || len(s.open) == maxDepth:
		s.state, s.skipDepth = afterValue, 1
	case c == '{':
		s.state, s.open = beforeKey, append(s.open, container{shape: into, isObject: true})
	default:
		s.state, s.open = beforeValue, append(s.open, container{shape: into, next: into.element()})
	}
}

// endValue takes the string, number or word in s.token.
func (s *jsonSummary) endValue() {
	s.state = afterValue
	if c := s.token[0]; c != '"' && !isDigit(c) && !json.Valid(s.token) || isDigit(c) && bytes.ContainsAny(s.token, ":/") {
		s.state = broken // as in "[INFO]" or "[1/20]"
	} else if into := s.open[len(s.open)-1].next; into != nil {
		into.addKind(c)
		into.values.add(s.token, 1)
		into.longestString = max(into.longestString, s.length)
	}
}

func (s *jsonSummary) extendToken(p []byte) {
	s.token = append(s.token, p[:min(len(p), maxKeyBytes-len(s.token))]...)
}

// readString takes bytes up to the end of a key or string value, and returns how many.
func (s *jsonSummary) readString(p []byte) int {
	n := s.passString(p)
	s.length += n
	switch s.extendToken(p[:n]); {
	case s.inString:
	case s.state == inKey:
		top := &s.open[len(s.open)-1]
		top.next, s.state = top.shape.field(s.token, &s.shapes), beforeColon
	default:
		s.endValue()
	}
	return n
}

// passString returns how many bytes of p belong to the current string, its closing quote included.
func (s *jsonSummary) passString(p []byte) int {
	at := 0
	if s.escaped {
		at++
	}
	for ; at < len(p); at++ {
		if c := p[at]; c == '"' {
			s.inString, s.escaped = false, false
			return at + 1
		} else if c == '\\' {
			at++
		}
	}
	s.escaped = at > len(p)
	return len(p)
}

// skip takes bytes up to the end of the value that is being skipped, and returns how many.
func (s *jsonSummary) skip(p []byte) (at int) {
	for at < len(p) && s.skipDepth > 0 {
		if s.inString {
			at += s.passString(p[at:])
			continue
		}
		for at < len(p)-1 && !marksNesting[p[at]] {
			at++
		}
		switch p[at] {
		case '"':
			s.inString = true
		case '{', '[':
			s.skipDepth++
		case '}', ']':
			s.skipDepth--
		}
		at++
	}
	return at
}

func (s *jsonSummary) finish() bool {
	for _, c := range s.open {
		c.shape.addLength(c.length)
	}
	return true
}
