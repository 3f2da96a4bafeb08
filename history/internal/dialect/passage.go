package dialect

import (
	"bytes"
	"cmp"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A Piece is a part of a result that the model is shown as text.
type Piece struct {
	Value value // a string, or other JSON

	// block is the element of the result's list that holds nothing but the
	// value. It is missing unless the pieces of that list may be joined.
	block value

	// asText returns the edits that put text, given as a JSON string, in place
	// of JSON. It is nil for a string, and for JSON that must keep its shape.
	asText func(quoted string) []edit
}

// A Passage is some of a result's pieces, in order.
type Passage []Piece

// Passages divides a result into as few passages as its format allows, such that one
// text can replace each. The blocks of a list are joined. Blocks that are not text,
// such as links, mean something to a client, so they are left out unless together they
// are longer than keepBytes.
func (r *Result) Passages(keepBytes int) (passages []Passage) {
	otherBytes := 0
	for _, piece := range r.Pieces {
		if piece.block == piece.Value {
			otherBytes += len(piece.Value.Raw())
		}
	}
	ofList := map[value]int{} // the position in passages of each list's passage
	for _, piece := range r.Pieces {
		at, started := ofList[piece.block.Parent()]
		switch {
		case piece.block == piece.Value && otherBytes <= keepBytes:
		case started:
			passages[at] = append(passages[at], piece)
		case piece.Value.IsString() || piece.asText != nil:
			if piece.block.Exists() && !r.Cited {
				ofList[piece.block.Parent()] = len(passages)
			}
			passages = append(passages, Passage{piece})
		default: // JSON keeps its shape if only its strings are replaced
			for text := range piece.Value.Strings() {
				passages = append(passages, Passage{{Value: text}})
			}
		}
	}
	return passages
}

// First returns the value of the first piece.
func (p Passage) First() jsonindex.Value { return p[0].Value }

// Values returns the value of each piece.
func (p Passage) Values() (values []jsonindex.Value) {
	for _, piece := range p {
		values = append(values, piece.Value)
	}
	return values
}

// Strings yields every string in the passage, at any depth.
func (p Passage) Strings(yield func(value) bool) {
	for _, piece := range p {
		for text := range piece.Value.Strings() {
			if !yield(text) {
				return
			}
		}
	}
}

// Size returns the bytes that the passage takes in the document.
func (p Passage) Size() (n int) {
	for _, piece := range p {
		n += len(piece.Value.Raw())
	}
	return n
}

// Text returns what a spill of the passage holds: each piece exactly, on lines of its own.
func (p Passage) Text() (joined []byte) {
	for _, piece := range p {
		text := piece.Value.Raw()
		if piece.Value.IsString() {
			text = piece.Value.Text()
		}
		if len(p) == 1 {
			return text
		}
		if uri := piece.Value.Parent().Get("uri"); uri.IsString() {
			joined = append(joined, "[Resource "+string(uri.Raw())+"]\n"...)
		}
		if joined = append(joined, text...); !bytes.HasSuffix(joined, []byte("\n")) {
			joined = append(joined, '\n')
		}
	}
	return joined
}

// Replace returns the edits that put one text in the passage's place, and the blocks
// that must then be removed. The text takes the last cache marker that any of them had.
func (p Passage) Replace(text string) (edits []jsonindex.Edit, removed []jsonindex.Value) {
	var marker value
	for _, piece := range p[1:] {
		removed = append(removed, piece.block)
		marker = cmp.Or(piece.block.Get("cache_control", openAICacheMarker), marker)
	}
	if p[0].asText != nil {
		return p[0].asText(Quote(text)), removed
	}
	if marker.Exists() {
		edits = append(edits, p[0].block.Set(marker.Key(), string(marker.Raw())))
	}
	return append(edits, p.First().Replace(Quote(text))), removed
}
