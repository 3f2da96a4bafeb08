// Package jsonindex finds where each value stands in JSON text, so that a few
// can be replaced while every other byte stays as it is. Nothing is decoded
// until it is asked for. Of Pannier it imports only bom.
package jsonindex

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pannier/pannier/internal/text/bom"
)

// The limits of [Parse]. A value exactly at a limit passes.
const (
	MaxBytes  = 1 << 30
	MaxDepth  = 1000    // of arrays and objects inside one another
	MaxValues = 1 << 25 // each takes 24 bytes in the index
)

// A node is the place of one value. Nodes are listed in the order of the text,
// so a value's children follow it.
type node struct {
	start, end int32 // offsets in the text
	// For a member of an object, these are the offsets of its key without the
	// quotes. For any other value, keyStart is its position in its list.
	keyStart, keyEnd int32
	parent           int32 // -1 at the top level
	next             int32 // the first node that is not inside this one
}

// A nodeList keeps nodes in blocks. One slice would briefly need several times
// their memory whenever it grew.
type nodeList struct {
	blocks [][]node
	len    int32
}

const blockNodes = 1 << 12

func (l *nodeList) at(i int32) *node { return &l.blocks[uint32(i)/blockNodes][uint32(i)%blockNodes] }

func (l *nodeList) add(n node) {
	if l.len%blockNodes == 0 {
		// The first block starts empty, so that a short text takes little memory.
		l.blocks = append(l.blocks, make([]node, 0, min(l.len, blockNodes)))
	}
	last := &l.blocks[len(l.blocks)-1]
	*last = append(*last, n)
	l.len++
}

// truncate keeps the first n nodes.
func (l *nodeList) truncate(n int32) {
	l.blocks, l.len = l.blocks[:(n+blockNodes-1)/blockNodes], n
	if n%blockNodes > 0 {
		l.blocks[len(l.blocks)-1] = l.blocks[len(l.blocks)-1][:n%blockNodes]
	}
}

// An Index is a text of one or more JSON values, and the places of all values in it.
type Index struct {
	text  []byte
	nodes nodeList
	marks []Edit // removes each byte order mark

	escapedKeys bool // some key has an escape, which is rare
}

// Parse indexes a JSON value, or several with optional white space between them,
// as in JSON Lines. Each may follow a byte order mark. The text must not change
// while the index is in use.
func Parse(text []byte) (*Index, error) { return parse(text, MaxValues) }

// parse lets a test pass the limit on values without most of a gigabyte of memory.
func parse(text []byte, maxValues int32) (*Index, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(text), MaxBytes)
	}
	if bom.IsUTF16(text) {
		return nil, errors.New("it is in UTF-16, and JSON must be in UTF-8")
	}
	p := parser{Index: Index{text: text}, maxValues: maxValues}
	if err := p.documents(); err != nil {
		return nil, err
	}
	return &p.Index, nil
}

type parser struct {
	Index
	at        int // the offset of the next byte
	maxValues int32
	position  int32 // of the next document

	// Errors count lines from this offset, and add the lines before it.
	lineStart, linesBefore int
	pastLimit              bool // the error is a limit's, and not a matter of syntax
}

// documents reads values up to the end of the text.
func (p *parser) documents() error {
	for {
		switch p.skipSpace(); {
		case p.at == len(p.text):
			return nil
		case bytes.HasPrefix(p.text[p.at:], []byte(bom.UTF8)):
			p.marks = append(p.marks, Edit{Start: p.at, End: p.at + len(bom.UTF8)})
			p.at += len(bom.UTF8)
		default:
			if err := p.value(node{parent: -1, keyStart: p.position}, 0); err != nil {
				return err
			}
			p.position++
		}
	}
}

// fail returns an error that gives the current line and column.
func (p *parser) fail(format string, args ...any) error {
	before := p.text[p.lineStart:p.at]
	line, column := p.linesBefore+bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')
	return fmt.Errorf("at line %d, column %d, %s", line, column, fmt.Sprintf(format, args...))
}

func (p *parser) expected(what string) error {
	if p.at == len(p.text) {
		return p.fail("it ends where %s should be", what)
	}
	return p.fail("it has %q where %s should be", p.text[p.at:p.at+1], what)
}

// peek returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	if p.at == len(p.text) {
		return 0
	}
	return p.text[p.at]
}

func (p *parser) skipSpace() {
	for c := p.peek(); c == ' ' || c == '\n' || c == '\r' || c == '\t'; c = p.peek() {
		p.at++
	}
}

// take skips white space, and then c if it is next.
func (p *parser) take(c byte) bool {
	if p.skipSpace(); p.peek() != c {
		return false
	}
	p.at++
	return true
}

// value reads one value. The caller has set n's parent and key.
func (p *parser) value(n node, depth int) (err error) {
	p.skipSpace()
	self := p.nodes.len
	if self == p.maxValues {
		p.pastLimit = true
		return p.fail("it passes the limit of %d values", p.maxValues)
	}
	n.start = int32(p.at)
	p.nodes.add(n)
	switch p.peek() {
	case '{':
		err = p.children(self, '}', depth+1)
	case '[':
		err = p.children(self, ']', depth+1)
	case '"':
		err = p.quoted()
	default:
		err = p.scalar()
	}
	added := p.nodes.at(self)
	added.end, added.next = int32(p.at), p.nodes.len
	return err
}

// children reads an object or an array, from its opening bracket.
func (p *parser) children(parent int32, closing byte, depth int) error {
	if depth > MaxDepth {
		p.pastLimit = true
		return p.fail("it is nested more than %d deep", MaxDepth)
	}
	if p.at++; p.take(closing) {
		return nil
	}
	for position := int32(0); ; position++ {
		child := node{parent: parent, keyStart: position}
		if closing == '}' {
			if err := p.key(&child); err != nil {
				return err
			}
		}
		if err := p.value(child, depth); err != nil {
			return err
		}
		if p.take(closing) {
			return nil
		}
		if !p.take(',') {
			return p.expected(fmt.Sprintf(`"," or "%c"`, closing))
		}
	}
}

// key reads a member's key and colon.
func (p *parser) key(member *node) error {
	if p.skipSpace(); p.peek() != '"' {
		return p.expected("a key")
	}
	member.keyStart = int32(p.at + 1)
	if err := p.quoted(); err != nil {
		return err
	}
	member.keyEnd = int32(p.at - 1)
	p.escapedKeys = p.escapedKeys || bytes.IndexByte(p.text[member.keyStart:member.keyEnd], '\\') >= 0
	if !p.take(':') {
		return p.expected(`":"`)
	}
	return nil
}

// scalar reads a number, true, false or null.
func (p *parser) scalar() error {
	end := p.at
	for end < len(p.text) && strings.IndexByte("0123456789-+.Etruefalsn", p.text[end]) >= 0 {
		end++
	}
	if !json.Valid(p.text[p.at:end]) {
		return p.expected("a value")
	}
	p.at = end
	return nil
}

// quoted reads a string, from its opening quote.
func (p *parser) quoted() error {
	for p.at++; ; {
		p.at += plainPrefix(p.text[p.at:])
		switch p.peek() {
		case '"':
			p.at++
			return nil
		case '\\':
			_, size := ReadEscape(p.text[p.at:])
			if size == 1 {
				return p.fail("it has an invalid escape")
			}
			p.at += size
		default:
			return p.expected("a string's closing quote")
		}
	}
}

// plainPrefix returns the number of bytes before the first quote, backslash or
// control character. Histories are mostly base64, so it tests eight at a time.
func plainPrefix(b []byte) (n int) {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(b); n += 8 {
		// Subtracting sets the high bit of an ASCII byte that is less than what
		// is subtracted. XOR makes a byte zero if it is the one looked for.
		w := binary.LittleEndian.Uint64(b[n:])
		if ((w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&^w&highBits != 0 {
			break
		}
	}
	for n < len(b) && b[n] >= ' ' && b[n] != '"' && b[n] != '\\' {
		n++
	}
	return n
}
