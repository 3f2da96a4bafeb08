package shrink

import (
	"bytes"
	"encoding/json"
	"hash/maphash"
	"slices"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

const (
	// shortStructured is the longest structured content that gets a block with a heading,
	// which is short enough to stay beside a notice. Longer content is spilled.
	shortStructured = 2 << 10

	// repeatMark stands for a string that the result's content has too.
	repeatMark = `"[as in the content above]"`
)

// structuredAsText returns the block, if any, that takes the place of structuredContent.
// That is not kept, even if it is short, because a client that finds it may show the
// model nothing else. What only repeats the content is left out.
func structuredAsText(structured jsonindex.Value, content []block) []block {
	if slices.ContainsFunc(content, func(b block) bool { return spells(b.text(), structured.Raw()) }) {
		return nil
	}
	if rest, ok := withoutRepeats(structured, content, shortStructured); ok {
		return []block{textBlock("[Structured content]\n" + rest)}
	}
	return []block{textBlock(string(structured.Raw()))} // with no heading, so that its spill can be queried
}

// spells reports whether text is the given JSON, perhaps indented.
func spells(text, value []byte) bool {
	if len(text) < len(value) || text[0] != value[0] {
		return false
	}
	var compact bytes.Buffer
	return bytes.Equal(text, value) || json.Compact(&compact, text) == nil && bytes.Equal(compact.Bytes(), value)
}

// withoutRepeats returns structured with a mark for each long string that the
// content has too. It reports false if that is longer than limit.
func withoutRepeats(structured jsonindex.Value, content []block, limit int) (string, bool) {
	seed, inContent := maphash.MakeSeed(), map[uint64][]byte{}
	for _, b := range content {
		for s := range b.Strings() {
			inContent[maphash.Bytes(seed, s.Raw())] = s.Raw()
		}
	}
	var rest []byte
	raw, done := structured.Raw(), 0
	for s := range structured.Strings() {
		start := s.Offset() - structured.Offset()
		if len(rest)+start-done > limit {
			return "", false
		}
		if len(s.Raw()) > 2*len(repeatMark) && bytes.Equal(inContent[maphash.Bytes(seed, s.Raw())], s.Raw()) {
			rest = append(append(rest, raw[done:start]...), repeatMark...)
			done = start + len(s.Raw())
		}
	}
	if len(rest)+len(raw)-done > limit {
		return "", false
	}
	return string(rest) + string(raw[done:]), true
}
