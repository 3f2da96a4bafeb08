package jsonread

import (
	"bytes"
	"encoding/json"
	"errors"
	"hash/maphash"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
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
	for len(p.text)-p.at < n && p.more() {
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

func (p *parser) value(depth int) (any, error) {
	first := p.skip(&space)
	start := p.at
	switch {
	case depth > maxDepth:
		return nil, errSyntax
	case first == '{':
		return p.object(depth + 1)
	case first == '[':
		return p.array(depth + 1)
	case first == '"':
		return p.string(&p.texts)
	}
	if p.skip(&inNumber); isNumber(p.text[start:p.at]) {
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
	switch b := p.skip(&space); {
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
	array := append([]any{}, p.values[first:]...)
	p.values = p.values[:first]
	return array, err
}

func (p *parser) object(depth int) (any, error) {
	firstKey, first := len(p.keys), len(p.values)
	more, err := p.next(true, '}')
	for ; more; more, err = p.next(false, '}') {
		if p.skip(&space) != '"' {
			return nil, errSyntax
		}
		key, err := p.string(&p.names)
		if err != nil || p.skip(&space) != ':' {
			return nil, errSyntax
		}
		p.at++
		value, err := p.value(depth)
		if err != nil {
			return nil, err
		}
		p.keys, p.values = append(p.keys, key.(string)), append(p.values, value)
	}
	object := make(map[string]any, len(p.values)-first)
	for i, value := range p.values[first:] {
		object[p.keys[firstKey+i]] = value
	}
	p.keys, p.values = p.keys[:firstKey], p.values[:first]
	return object, err
}

// string reads a string. Like jq, it allows control characters other than a newline.
func (p *parser) string(seen *recent) (any, error) {
	p.at++
	start, escaped := p.at, false
	for next := p.skip(&inString); next != '"'; next = p.skip(&inString) {
		if next != '\\' {
			return nil, errSyntax
		}
		p.at, escaped = p.at+min(2, len(p.ahead(2))), true
	}
	raw := p.text[start:p.at]
	p.at++
	p.strings++
	slot := seen.slot(raw)
	if slot != nil && !escaped {
		if text, ok := (*slot).(string); ok && text == string(raw) {
			return *slot, nil
		}
	}
	if escaped {
		return unescapeAll(raw)
	}
	var value any = string(raw)
	if slot != nil {
		*slot = value
	}
	return value, nil
}

// recent holds short strings that were read lately. Keys and many values repeat,
// and then need no allocation.
type recent [512]any

var seed = maphash.MakeSeed()

func (r *recent) slot(raw []byte) *any {
	if len(raw) > 32 {
		return nil
	}
	return &r[maphash.Bytes(seed, raw)%uint64(len(r))]
}

func unescapeAll(raw []byte) (any, error) {
	var text strings.Builder
	text.Grow(len(raw))
	for {
		n := bytes.IndexByte(raw, '\\')
		if n < 0 {
			text.Write(raw)
			return text.String(), nil
		}
		r, size := Unescape(raw[n:])
		if size == 0 {
			return nil, errSyntax
		}
		text.Write(raw[:n])
		text.WriteRune(r)
		raw = raw[n+size:]
	}
}

// Unescape reads the escape that starts with the backslash at the start of text.
// If that is not one of JSON's, size is 0.
func Unescape(text []byte) (r rune, size int) {
	if len(text) > 1 {
		if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
			return rune("\"\\/\b\f\n\r\t"[i]), 2
		}
	}
	r, ok := codeUnit(text)
	if !ok {
		return 0, 0
	}
	if low, ok := codeUnit(text[6:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return utf16.DecodeRune(r, low), 12
	}
	return r, 6
}

// codeUnit reads \uXXXX.
func codeUnit(text []byte) (rune, bool) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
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
