package history

import (
	"bytes"

	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A passage is pieces of a tool's result that one notice or note can stand for.
type passage []dialect.Piece

func (p passage) first() jsonindex.Value { return p[0].Value }

// text returns what a spill of the passage holds: each piece exactly, on lines of its own.
func (p passage) text() []byte {
	if len(p) == 1 {
		return textOf(p.first())
	}
	var joined []byte
	for _, piece := range p {
		if uri := piece.Value.Parent().Get("uri"); uri.IsString() {
			joined = append(joined, "[Resource "+string(uri.Raw())+"]\n"...)
		}
		if joined = append(joined, textOf(piece.Value)...); !bytes.HasSuffix(joined, []byte("\n")) {
			joined = append(joined, '\n')
		}
	}
	return joined
}

// written returns the bytes that the passage takes in the document.
func (p passage) written() (n int) {
	for _, piece := range p {
		n += len(piece.Value.Raw())
	}
	return n
}

// textOf returns a string's content, or other JSON as it is written.
func textOf(v jsonindex.Value) []byte {
	if v.IsString() {
		return v.Text()
	}
	return v.Raw()
}

// stringsOf returns each of a result's strings as a passage of its own. Replacing
// those keeps the result's shape.
func stringsOf(pieces []dialect.Piece) (passages []passage) {
	for _, piece := range pieces {
		for text := range piece.Value.Strings() {
			passages = append(passages, passage{{Value: text}})
		}
	}
	return passages
}

// passagesOf divides a result into as few passages as its format allows. The blocks of
// a list are joined. Links and the like mean something to a client, so they stay
// unless together they are longer than so many bytes.
func passagesOf(r *dialect.Result, fewBytes int) (passages []passage) {
	otherBytes := 0
	for _, piece := range r.Pieces {
		if piece.Block == piece.Value {
			otherBytes += len(piece.Value.Raw())
		}
	}
	ofList := map[jsonindex.Value]int{}
	for i, piece := range r.Pieces {
		at, started := ofList[piece.Block.Parent()]
		switch {
		case piece.Block == piece.Value && otherBytes <= fewBytes:
		case started:
			passages[at] = append(passages[at], piece)
		case piece.Value.IsString() || piece.AsText != nil:
			if piece.Block.Exists() && !r.Cited {
				ofList[piece.Block.Parent()] = len(passages)
			}
			passages = append(passages, passage{piece})
		default:
			passages = append(passages, stringsOf(r.Pieces[i:i+1])...)
		}
	}
	return passages
}
