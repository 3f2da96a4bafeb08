package jsonindex

import (
	"cmp"
	"io"
	"slices"
)

// An Edit puts new text in place of a range of the indexed text.
type Edit struct {
	Start, End int
	// Pieces are the new text. They are never joined, so a large one is shared
	// with its owner until it is read.
	Pieces []string
}

// Replace returns the edit that puts JSON in v's place. v must not be missing.
func (v Value) Replace(pieces ...string) Edit {
	return Edit{int(v.node().start), int(v.node().end), pieces}
}

// Append returns the edit that puts text right after v. v must not be missing.
func (v Value) Append(pieces ...string) Edit {
	return Edit{int(v.node().end), int(v.node().end), pieces}
}

// Set returns the edit that gives a member of the object v a new value, and adds
// the member at the end if there is none. The key must need no escaping.
func (v Value) Set(key, value string) Edit {
	if old := v.member(key); old.index != nil {
		return old.Replace(value)
	}
	closing, comma := int(v.node().end)-1, ","
	if v.node().next == v.at+1 {
		comma = ""
	}
	return Edit{closing, closing, []string{comma + `"` + key + `":` + value}}
}

// Remove returns the edits that take values out of their arrays and objects,
// with their keys and commas. It must be given all of a parent's removals at once.
func Remove(values []Value) (edits []Edit) {
	removed, done := make(map[Value]bool, len(values)), map[Value]bool{}
	for _, v := range values {
		removed[v] = true
	}
	for _, v := range values {
		if parent := v.Parent(); !parent.Exists() {
			edits = append(edits, v.Replace())
		} else if !done[parent] {
			done[parent], edits = true, append(edits, parent.removeChildren(removed)...)
		}
	}
	return edits
}

// removeChildren takes out each child with the comma before it, or with the comma
// after it as long as no earlier child stays.
func (v Value) removeChildren(removed map[Value]bool) (edits []Edit) {
	var previous Value
	anyStays := false
	for child := range v.Children() {
		if previous.index != nil && !anyStays {
			edits[len(edits)-1].End = child.entryOffset()
		}
		switch {
		case !removed[child]:
			anyStays = true
		case anyStays:
			edits = append(edits, Edit{Start: previous.End(), End: child.End()})
		default:
			edits = append(edits, Edit{Start: child.entryOffset(), End: child.End()})
		}
		previous = child
	}
	return edits
}

// entryOffset returns where v starts, or where its key does if it has one.
func (v Value) entryOffset() int {
	if v.Parent().IsObject() {
		return int(v.node().keyStart) - 1
	}
	return v.Offset()
}

// Growth returns the number of bytes that edits add, which may be negative.
func Growth(edits []Edit) (n int64) {
	for _, e := range edits {
		n -= int64(e.End - e.Start)
		for _, piece := range e.Pieces {
			n += int64(len(piece))
		}
	}
	return n
}

// Edited is an indexed text with edits, and without byte order marks. The edits
// are applied as it is read.
type Edited struct {
	text  []byte
	edits []Edit // in the order of the text
}

// Apply returns the text with the edits. An edit inside a range that another
// replaces is left out.
func (x *Index) Apply(edits []Edit) Edited {
	return Edited{x.text, Outermost(slices.Concat(x.marks, edits))}
}

// Outermost sorts edits in place, and drops those that lie inside another.
func Outermost(edits []Edit) []Edit {
	// Of the edits that start at one offset, insertions come first, and then the widest.
	slices.SortStableFunc(edits, func(a, b Edit) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(min(a.End-a.Start, 1), min(b.End-b.Start, 1)), cmp.Compare(b.End, a.End))
	})
	end := 0
	return slices.DeleteFunc(edits, func(e Edit) bool {
		inside := e.Start < end
		if !inside {
			end = e.End
		}
		return inside
	})
}

// Size returns the length of the edited text.
func (d Edited) Size() int64 { return int64(len(d.text)) + Growth(d.edits) }

// Reader returns a new reader of the edited text.
func (d Edited) Reader() io.Reader { return &reader{Edited: d} }

// Bytes returns a copy of the edited text.
func (d Edited) Bytes() []byte {
	// Read fills all the room that it is given.
	out := make([]byte, d.Size())
	_, _ = d.Reader().Read(out)
	return out
}

type reader struct {
	Edited          // with only the edits that have not been reached
	at     int      // the offset of the next byte of text
	piece  string   // what is left of the piece being read
	pieces []string // those that follow it
}

func (r *reader) Read(p []byte) (n int, err error) {
	for n < len(p) {
		end := len(r.text)
		if len(r.edits) > 0 {
			end = r.edits[0].Start
		}
		switch {
		case r.piece != "":
			copied := copy(p[n:], r.piece)
			n, r.piece = n+copied, r.piece[copied:]
		case len(r.pieces) > 0:
			r.piece, r.pieces = r.pieces[0], r.pieces[1:]
		case r.at < end:
			copied := copy(p[n:], r.text[r.at:end])
			n, r.at = n+copied, r.at+copied
		case len(r.edits) > 0:
			r.at, r.pieces, r.edits = r.edits[0].End, r.edits[0].Pieces, r.edits[1:]
		default:
			return n, io.EOF
		}
	}
	return n, nil
}
