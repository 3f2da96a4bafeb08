package jsonindex

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// A Value is one value of an index. The zero Value is a missing one: it has no
// kind, text or children, so lookups can be chained without checks.
type Value struct {
	index *Index
	at    int32 // its node
}

// Documents returns the values at the top level.
func (x *Index) Documents() []Value { return slices.Collect(x.siblings(0, x.nodes.len)) }

func (x *Index) siblings(first, end int32) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for at := first; at < end && yield(Value{x, at}); {
			at = x.nodes.at(at).next
		}
	}
}

func (v Value) node() *node { return v.index.nodes.at(v.at) }

// Exists reports whether v is not missing. A null counts as missing, since
// Python's SDKs write every unset field as one.
func (v Value) Exists() bool { return v.index != nil && !v.startsWith('n') }

// IsObject reports whether v is an object.
func (v Value) IsObject() bool { return v.startsWith('{') }

// IsArray reports whether v is an array.
func (v Value) IsArray() bool { return v.startsWith('[') }

// IsString reports whether v is a string.
func (v Value) IsString() bool { return v.startsWith('"') }

func (v Value) startsWith(c byte) bool { return v.index != nil && v.index.text[v.node().start] == c }

// Raw returns v as it is written. It is part of the indexed text.
func (v Value) Raw() []byte {
	if v.index == nil {
		return nil
	}
	return v.index.text[v.node().start:v.node().end]
}

// Text returns a string's content, or nil for any other value. It may be part
// of the indexed text.
func (v Value) Text() []byte {
	if !v.IsString() {
		return nil
	}
	raw := v.Raw()
	return Unescape(raw[1 : len(raw)-1])
}

// String returns a copy of [Value.Text].
func (v Value) String() string { return string(v.Text()) }

// Children returns an object's members or an array's elements, in order.
func (v Value) Children() iter.Seq[Value] {
	var end int32
	if v.index != nil {
		end = v.node().next
	}
	return v.index.siblings(v.at+1, end)
}

// Strings returns every string in v, at any depth, or v itself if it is one.
// Keys are not among them.
func (v Value) Strings() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for at := v.at; v.index != nil && at < v.node().next; at++ {
			if s := (Value{v.index, at}); s.IsString() && !yield(s) {
				return
			}
		}
	}
}

// Parent returns the object or array that holds v. It is missing at the top level.
func (v Value) Parent() Value {
	if v.index == nil || v.node().parent < 0 {
		return Value{}
	}
	return Value{v.index, v.node().parent}
}

// Key returns v's key, or "" if it is not a member of an object.
func (v Value) Key() string {
	if !v.Parent().IsObject() {
		return ""
	}
	return string(Unescape(v.RawKey()))
}

// RawKey returns the key of an object's member as it is written, without its quotes.
func (v Value) RawKey() []byte { return v.index.text[v.node().keyStart:v.node().keyEnd] }

// member returns the last member with the key, which is the one that JavaScript,
// Python and Go all read where a key is repeated.
func (v Value) member(key string) (found Value) {
	if !v.IsObject() {
		return found
	}
	// This loop is most of the work of walking a document, so it uses no iterator.
	x := v.index
	for at, end := v.at+1, v.node().next; at < end; {
		n := x.nodes.at(at)
		if x.escapedKeys && string(Unescape(x.text[n.keyStart:n.keyEnd])) == key ||
			!x.escapedKeys && int(n.keyEnd-n.keyStart) == len(key) && string(x.text[n.keyStart:n.keyEnd]) == key {
			found = Value{x, at}
		}
		at = n.next
	}
	return found
}

// Get returns an object's member under the first of the keys that exists.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		if found := v.member(key); found.Exists() {
			return found
		}
	}
	return Value{}
}

// maxPointer bounds a pointer, since a report repeats one for each change.
const maxPointer = 1024

// Place returns the position of v's document in the stream, from 0, and the
// JSON Pointer (RFC 6901) of v in it. A pointer of more than 1,024 bytes starts
// with "…" in place of its first steps.
func (v Value) Place() (document int, pointer string) {
	var steps []string
	size := 0
	for ; v.Parent().Exists(); v = v.Parent() {
		step := strconv.Itoa(int(v.node().keyStart))
		if v.Parent().IsObject() {
			if size += len(v.RawKey()); size > maxPointer {
				continue
			}
			step = pointerEscapes.Replace(v.Key())
		} else {
			size += len(step)
		}
		if size++; size <= maxPointer {
			steps = append(steps, "/"+step)
		}
	}
	if size > maxPointer {
		steps = append(steps, "…")
	}
	slices.Reverse(steps)
	return int(v.node().keyStart), strings.Join(steps, "")
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Offset returns where v starts in the text. v must not be missing.
func (v Value) Offset() int { return int(v.node().start) }

// End returns the offset of the byte after v. v must not be missing.
func (v Value) End() int { return int(v.node().end) }
