package jsonread

import (
	"bytes"
	"encoding/json"
	"errors"
	"hash/maphash"
	"io"
	"math"
	"slices"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

const (
	readBytes = 64 << 10
	maxDepth  = 10_000
)

var errSyntax = errors.New("not JSON")

// A parser builds the values that encoding/json would, with numbers as json.Number.
// It is several times as fast, which decides the speed of a query, and it can go
// back to the start of text that turns out not to be JSON.
type parser struct {
	src  io.Reader
	err  error  // why src has no more
	text []byte // only grows while a value is read
	at   int

	strings int // how many were read, which tells JSON from prose that starts with a bracket

	// only, unless it is nil, are the fields that are built of an outermost object.
	// While another one is read, skipping is set.
	only     []string
	skipping bool

	keys         []string // the members of the open objects
	values       []any    // their values, and the elements of the open arrays
	names, texts recent
}

// more adds to the text, and reports whether it could.
func (p *parser) more() bool {
	for p.err == nil {
		if cap(p.text)-len(p.text) < readBytes {
			p.text = slices.Grow(p.text, max(readBytes, len(p.text)))
		}
		var n int
		n, p.err = p.src.Read(p.text[len(p.text):][:readBytes])
		if p.text = p.text[:len(p.text)+n]; n > 0 {
			return true
		}
	}
	return false
}

// ahead returns at least the next n bytes, or all that is left.
func (p *parser) ahead(n int) []byte {
	for more := true; more && len(p.text)-p.at < n; {
		more = p.more()
	}
	return p.text[p.at:]
}

// A class is a set of bytes.
type class [256]bool

func classOf(members string) (c class) {
	for _, b := range []byte(members) {
		c[b] = true
	}
	return c
}

func (c class) inverted() class {
	for b := range c {
		c[b] = !c[b]
	}
	return c
}

var (
	blank       = classOf(" \t")
	space       = classOf(" \t\r\n")
	inLine      = classOf("\r\n").inverted()
	inString    = classOf("\"\\\n").inverted()
	inNumber    = classOf("0123456789+-.eE")
	namedValues = map[string]any{"true": true, "false": false, "null": nil, "NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1)}
	inName      = classOf("truefalsnNIiy-")
)

// skip moves past the bytes of a class, and returns the next one, or -1 at the end.
func (p *parser) skip(c *class) int {
	for {
		for i, b := range p.text[p.at:] {
			if !c[b] {
				p.at += i
				return int(b)
			}
		}
		if p.at = len(p.text); !p.more() {
			return -1
		}
	}
}

// token is skip for white space, with a shortcut for where there is none.
func (p *parser) token() int {
	if p.at < len(p.text) && p.text[p.at] > ' ' {
		return int(p.text[p.at])
	}
	return p.skip(&space)
}

func (p *parser) value(depth int) (any, error) {
	first := p.token()
	start := p.at
	switch {
	case depth > maxDepth:
		return nil, errSyntax
	case first == '{':
		return p.object(depth + 1)
	case first == '[':
		return p.array(depth + 1)
	case first == '"':
		raw, err := p.quoted()
		if err != nil || p.skipping {
			return nil, err
		}
		return p.texts.string(raw), nil
	}
	if p.skip(&inNumber); isNumber(p.text[start:p.at]) {
		if p.skipping {
			return nil, nil
		}
		return json.Number(p.text[start:p.at]), nil
	}
	p.skip(&inName)
	if value, ok := namedValues[string(p.text[start:p.at])]; ok {
		return value, nil
	}
	return nil, errSyntax
}

// next moves past what opens a container or separates its items, and reports
// whether there is another item. If not, it has moved past the closing bracket.
func (p *parser) next(isFirst bool, closing int) (bool, error) {
	if isFirst {
		p.at++
	}
	switch b := p.token(); {
	case b == closing:
		p.at++
		return false, nil
	case isFirst:
		return true, nil
	case b == ',':
		p.at++
		return true, nil
	}
	return false, errSyntax
}

func (p *parser) array(depth int) (any, error) {
	first := len(p.values)
	more, err := p.next(true, ']')
	for ; more; more, err = p.next(false, ']') {
		value, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		p.values = append(p.values, value)
	}
	elements := p.values[first:]
	if p.values = p.values[:first]; p.skipping {
		return nil, err
	}
	return append([]any{}, elements...), err
}

func (p *parser) object(depth int) (any, error) {
	firstKey, first := len(p.keys), len(p.values)
	more, err := p.next(true, '}')
	for ; more; more, err = p.next(false, '}') {
		if p.token() != '"' {
			return nil, errSyntax
		}
		raw, err := p.quoted()
		if err != nil || p.token() != ':' {
			return nil, errSyntax
		}
		p.at++
		if depth == 1 && p.only != nil {
			p.skipping = !p.isWanted(raw)
		}
		value, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		if !p.skipping {
			p.keys, p.values = append(p.keys, p.names.string(raw).(string)), append(p.values, value)
		}
	}
	if p.skipping = p.skipping && depth > 1; p.skipping {
		return nil, err
	}
	object := make(map[string]any, len(p.values)-first)
	for i, value := range p.values[first:] {
		object[p.keys[firstKey+i]] = value
	}
	p.keys, p.values = p.keys[:firstKey], p.values[:first]
	return object, err
}

// isWanted reports whether a key may be one of only.
func (p *parser) isWanted(raw []byte) bool {
	for _, name := range p.only {
		if name == string(raw) {
			return true
		}
	}
	return bytes.IndexByte(raw, '\\') >= 0
}

// quoted returns what is between a string's quotes. It allows any byte but a newline.
func (p *parser) quoted() ([]byte, error) {
	p.at++
	start := p.at
	for next := p.skip(&inString); next != '"'; next = p.skip(&inString) {
		if next != '\\' {
			return nil, errSyntax
		}
		p.at += min(2, len(p.ahead(2)))
	}
	p.at++
	p.strings++
	return p.text[start : p.at-1], nil
}

// recent holds short strings that were read lately. Keys and many values repeat,
// and then need no allocation.
type recent [512]any

var seed = maphash.MakeSeed()

// string returns the value of what is between a string's quotes.
func (r *recent) string(raw []byte) any {
	if bytes.IndexByte(raw, '\\') >= 0 {
		return string(jsonindex.Unescape(raw))
	}
	if len(raw) > 32 {
		return string(raw)
	}
	slot := &r[maphash.Bytes(seed, raw)%uint64(len(r))]
	if text, ok := (*slot).(string); !ok || text != string(raw) {
		*slot = string(raw)
	}
	return *slot
}

// isNumber reports whether text follows JSON's grammar of numbers.
func isNumber(text []byte) bool {
	take := func(one, other byte) bool {
		found := len(text) > 0 && (text[0] == one || text[0] == other)
		if found {
			text = text[1:]
		}
		return found
	}
	digits := func() bool {
		before := len(text)
		for len(text) > 0 && text[0]-'0' < 10 {
			text = text[1:]
		}
		return len(text) < before
	}
	take('-', '-')
	if !take('0', '0') && !digits() || take('.', '.') && !digits() {
		return false
	}
	if take('e', 'E') {
		take('+', '-')
		return digits() && len(text) == 0
	}
	return len(text) == 0
}
