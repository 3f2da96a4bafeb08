package dialect

import (
	"sort"

	"github.com/pannier/pannier/history/internal/tokens"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A Size is how much of a request something takes.
type Size struct{ Bytes, Tokens int64 }

// Measure returns the size of v, without the values in apart, which must be in the
// order of the text.
//
// A host moves its cache markers at every turn, and wraps a plain text in a block to
// put one on it. Neither changes the size, so that a later request finds each cut
// where it was first made.
func Measure(v jsonindex.Value, apart []jsonindex.Value) Size {
	m := meter{apart: apart[sort.Search(len(apart), func(i int) bool { return apart[i].Offset() >= v.Offset() }):], bytes: int64(len(v.Raw()))}
	m.value(v)
	return Size{m.bytes, m.weight.Tokens()}
}

type meter struct {
	apart  []value
	bytes  int64
	weight tokens.Weight
}

func (m *meter) value(v value) {
	for len(m.apart) > 0 && m.apart[0].Offset() < v.Offset() {
		m.apart = m.apart[1:]
	}
	switch {
	case len(m.apart) > 0 && m.apart[0] == v:
		m.bytes -= int64(len(v.Raw()))
	case v.IsObject() || v.IsArray():
		m.children(v)
	case v.Exists():
		m.weight += tokens.Weigh(v.Raw())
	}
}

func (m *meter) children(v value) {
	previous, isObject := v.Offset(), v.IsObject()
	for child := range v.Children() {
		var key []byte
		if isObject {
			key = child.RawKey()
		}
		switch string(key) {
		case "cache_control", openAICacheMarker:
			m.bytes -= int64(child.End() - previous)
		case "providerOptions": // the AI SDK keeps a marker there, or else a signature
			if len(child.Raw()) < 100 {
				m.bytes -= int64(child.End() - previous)
			}
		case "type":
		case "text", "role":
			m.value(child)
		case "content":
			m.content(child)
		default:
			if !isObject && child.Get("cachePoint").Exists() {
				m.bytes -= int64(child.End() - previous)
			} else if child.Exists() {
				m.weight += tokens.Weigh(key)
				m.value(child)
			}
		}
		previous = child.End()
	}
}

// content measures a text the same whether it stands alone or as the only block.
func (m *meter) content(v value) {
	text, blocks := v, 0
	for block := range v.Children() {
		if text, blocks = block.Get("text"), blocks+1; blocks > 1 || block.Get("type").String() != "text" {
			text = value{}
			break
		}
	}
	if !text.IsString() {
		m.value(v)
		return
	}
	m.bytes += int64(len(text.Raw()) + len(`[{"type":"text","text":}]`) - len(v.Raw()))
	m.value(text)
}
