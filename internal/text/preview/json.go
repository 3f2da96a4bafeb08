package preview

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/pannier/pannier/internal/text/jsonread"
	"github.com/pannier/pannier/internal/text/redact"
)

const (
	// describedBytes is how much of a text adds to its shape. Later elements are only counted,
	// which is several times faster. Paths that have not been seen before have as much again.
	describedBytes = 4 << 20
	// describedLinesBytes is the same for JSON Lines. Those are mostly logs, so
	// later lines are described all the same if they mention a failure.
	describedLinesBytes = 2 << 20
	// maxDepth is the deepest nesting that is described.
	maxDepth = 12
	// maxOtherLines is how many of the lines that are not JSON may be shown.
	maxOtherLines = 12
)

// A jsonSummary finds the shape of JSON, of JSON Lines, or of any run of JSON objects
// and arrays, among which there may be other lines. It takes the text in pieces, so it
// is a state machine. It checks the nesting, and not every rule of the grammar.
type jsonSummary struct {
	first  int64 // the offset of the first value
	opener byte  // its first byte, which later records have too
	root   *shape
	open   []container
	state  jsonState
	token  []byte // the start of the string, number or word being read
	length int    // of all of it, if it is a string
	shapes int    // how many shapes there are, which bounds memory
	line   int64  // the number of the line being read

	skipDepth   int  // the nesting within a value that is being skipped
	inString    bool // within a string, skipped or not
	escaped     bool // just after a backslash in a string
	described   int  // how many bytes have been described
	partialFrom int  // how many had been when the first value was skipped, or 0

	isFailureLine bool // the line is a record that mentions a failure, and so is described all the same
	keywordAt     int  // the position of the next keyword in the block, once it has been sought

	brokenLine             int64 // the first at which a document is malformed, or 0
	otherLines, otherBytes int
	others                 []*pick // the first lines that are not JSON, and those that mention a failure

	recorder
	texts longStrings
}

// A container is an object or array that has begun and not ended.
type container struct {
	shape    *shape
	isObject bool
	next     *shape // of the value to come; nil if it is to be skipped
	isSecret bool   // the value to come has the name of a secret
	length   int64
	mark     recordMark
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

// newJSONSummary returns nil unless most of start is JSON.
func newJSONSummary(start []byte, nested bool) *jsonSummary {
	first, ok := findJSON(start)
	if !ok {
		return nil
	}
	fresh := jsonSummary{first: int64(first), opener: start[first]}
	trial := fresh
	trial.root, trial.texts.off = new(shape), true
	if trial.read(&block{text: start}); trial.root.count == 0 || 5*trial.otherBytes > len(start) {
		return nil
	}
	fresh.root, fresh.texts.off = new(shape), nested
	return &fresh
}

// findJSON returns where a query would find the first record, if that is near the start. It tries
// only the first line that looks like JSON, since [jsonread.Find] is slow on other text.
func findJSON(start []byte) (offset int, ok bool) {
	for l := range linesOf(start[:min(len(start), sniffBytes/5)]) {
		text := bytes.TrimSpace(l.text)
		if bytes.HasSuffix(text, []byte("{")) || bytes.HasSuffix(text, []byte("[")) || containsAny(text, `{"`, `{ "`, "[{", "[ {", `["`, "[[") ||
			l.offset == 0 && hasAnyPrefix(text, "[", "{") {
			offset, ok = jsonread.Find(start[l.offset:min(len(start), int(l.offset)+2*longLineBytes)])
			return int(l.offset) + offset, ok
		}
	}
	return 0, false
}

func (s *jsonSummary) read(whole *block) {
	s.keywordAt = -1
	for b := *whole; b.from < len(b.text); {
		starts := len(s.open) == 0 && s.skipDepth == 0
		s.isFailureLine = false
		if starts && s.described > describedLinesBytes && s.countRecords(&b) {
			return
		}
		l := b.next()
		text := l.text
		switch s.line = l.number; {
		case !starts:
		case l.offset <= s.first && s.first < l.end():
			text = text[s.first-l.offset:]
		case l.offset < s.first || !l.continued && !s.startsRecord(text):
			s.addOther(l)
			continue
		}
		if s.parse(text); s.state == broken {
			s.abandon(l)
		}
	}
}

// countRecords passes the lines of b that are each a record, and only counts them. It stops
// before one that mentions a failure. It reports whether it came to the end of b.
func (s *jsonSummary) countRecords(b *block) bool {
	seeksFailures := s.described <= 2*describedBytes
	for b.from < len(b.text) {
		text := firstLine(b.text[b.from:])
		if b.isWithinLine() || !s.startsRecord(text) || !bytes.HasSuffix(trimLineEnding(text), []byte("}")) {
			return false
		}
		s.partialFrom = cmp.Or(s.partialFrom, describedLinesBytes)
		if seeksFailures && s.keywordAt < b.from { // one search of the block is much faster than one for each line
			_, s.keywordAt = findKeyword(b.text, b.from)
		}
		if seeksFailures && s.keywordAt < b.from+len(text) && mentionsFailure(text) {
			s.isFailureLine = true
			return false
		}
		b.pass(text)
		s.root.count++
	}
	return true
}

// startsRecord reports whether a line starts as the first record did.
func (s *jsonSummary) startsRecord(text []byte) bool {
	if s.brokenLine > 0 { // the line may be a part of the broken document
		return s.root.count > 1 && text[0] == s.opener
	}
	return text[0] == s.opener || bytes.HasPrefix(bytes.TrimLeft(text, " \t"), []byte{s.opener})
}

// addOther takes a line that is not JSON.
func (s *jsonSummary) addOther(l line) {
	if len(bytes.TrimSpace(l.text)) == 0 {
		return
	}
	s.otherLines, s.otherBytes = s.otherLines+1, s.otherBytes+len(l.text)
	if len(s.others) < 2 || len(s.others) < maxOtherLines && mentionsFailure(l.text) {
		l.text, l.before = clip(l, 0), nil
		s.others = append(s.others, &pick{line: l, hidden: true})
	}
}

// abandon ends the current record, if there is one, at a line that turned out not to be JSON.
// As in a query, one torn line among records is left out, but a fault in a document is an error.
func (s *jsonSummary) abandon(l line) {
	open := s.open
	s.open, s.state, s.inString, s.skipDepth = s.open[:0], afterValue, false, 0
	s.truncate(recordMark{})
	switch {
	case len(open) == 0:
	case s.root.count == 1 || open[0].mark.line < l.number-2: // a torn line may take the next one for an element
		s.brokenLine = cmp.Or(s.brokenLine, l.number)
	case open[0].mark.line == l.number-1 && l.text[0] == s.opener: // the torn line is the one before, and this is the next record
		s.root.count--
		s.addOther(line{text: l.before, number: l.number - 1})
		if s.parse(l.text); s.state == broken {
			s.abandon(l)
		}
		return
	default:
		s.root.count--
	}
	s.addOther(l)
}

func (s *jsonSummary) parse(p []byte) {
	for at := 0; at < len(p) && s.state != broken; {
		start := at
		switch c := p[at]; {
		case s.skipDepth > 0:
			at += s.skip(p[at:])
			continue
		case s.inString:
			at += s.readString(p[at:])
		case s.state == inValue && !endsWord[c]:
			for at < len(p) && !endsWord[p[at]] {
				at++
			}
			s.extendToken(p[start:at])
		case s.state == inValue:
			s.endValue()
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			for at++; at < len(p) && p[at] == ' '; {
				at++
			}
		default:
			s.readPunctuation(c)
			at++
		}
		s.described += at - start
	}
	if s.inString && p[len(p)-1] == '\n' {
		s.state = broken // no string holds a line ending
	}
}

var (
	endsWord     = byteSet(",]} \t\r\n")
	marksNesting = byteSet(`"{}[]`)
)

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
		if n := len(s.open); n == 0 || !s.open[n-1].isObject || s.open[n-1].shape.mapKeys != nil {
			s.endRecord(top.mark)
		} else if top.shape.mapKeys != nil {
			s.truncate(top.mark) // or else its last key would head the records that follow
		}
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
		if seenBefore && (s.described > 2*describedBytes || s.described > describedBytes && !s.isFailureLine) {
			into, s.partialFrom = nil, cmp.Or(s.partialFrom, describedBytes)
		}
	}
	switch isSecret := len(s.open) > 0 && s.open[len(s.open)-1].isSecret; {
	case into == nil || len(s.open) == maxDepth:
		s.state, s.skipDepth = afterValue, 1
	case c == '{':
		s.state, s.open = beforeKey, append(s.open, container{shape: into, isObject: true, mark: s.mark(s.line)})
	default:
		s.state, s.open = beforeValue, append(s.open, container{shape: into, next: into.element(), isSecret: isSecret, mark: s.mark(s.line)})
	}
}

// endValue takes the string, number or word in s.token.
func (s *jsonSummary) endValue() {
	s.state = afterValue
	top, c, value := &s.open[len(s.open)-1], s.token[0], s.token
	if c != '"' && !isScalar(value) {
		s.state = broken // as in "[INFO]" or "[1/20]"
	} else if into := top.next; into != nil {
		if top.isSecret && (c == '"' && len(value) > 2 || isDigit(c)) {
			value = []byte(`"` + redact.Mask + `"`)
		}
		into.addKind(c)
		into.longestString = max(into.longestString, s.length)
		s.addCell(into, value, into.values.add(value, 1))
	}
}

var inNumber = byteSet("0123456789+-.eE")

// isScalar reports whether a token looks like a number, or is one of the words that a query reads.
func isScalar(token []byte) bool {
	switch string(token) {
	case "true", "false", "null", "NaN", "Infinity", "-Infinity":
		return true
	}
	return isDigit(token[len(token)-1]) && !slices.ContainsFunc(token, func(c byte) bool { return !inNumber[c] })
}

func (s *jsonSummary) extendToken(p []byte) {
	s.token = append(s.token, p[:min(len(p), longString-len(s.token))]...)
}

// readString takes bytes up to the end of a key or string value, and returns how many.
func (s *jsonSummary) readString(p []byte) int {
	n := s.passString(p)
	if s.length += n; s.state == inValue && s.length > longString && s.root.count == 1 {
		s.texts.add(s.open, s.token, p[:n], !s.inString)
	}
	switch s.extendToken(p[:n]); {
	case s.inString:
	case s.state == inKey:
		s.endKey(s.token[:min(len(s.token), maxKeyBytes)])
	default:
		s.endValue()
	}
	return n
}

func (s *jsonSummary) endKey(key []byte) {
	top := &s.open[len(s.open)-1]
	top.next, s.state = top.shape.field(key, &s.shapes), beforeColon
	switch {
	case top.next == nil:
	case top.shape.mapKeys != nil:
		top.isSecret = namesSecret(key)
		s.truncate(top.mark)
		s.addCell(top.next, key, nil) // the key of a map's entry is the heading of its value
	case bytes.EqualFold(key, []byte(`"value"`)): // as in {"name": "DB_PASSWORD", "value": "…"}
		top.isSecret = len(s.cells) > 0 && namesSecret(s.cells[len(s.cells)-1].value)
	default:
		top.isSecret = top.next.isSecret
	}
}

func namesSecret(token []byte) bool { return redact.IsSecretName(string(bytes.Trim(token, `"`))) }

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
