package history

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// emptyNote stands for a message with nothing in it. Leaving the message out could end
// the request on the assistant's turn, which providers take as a reply to be continued.
const emptyNote = "[empty message]"

// omit leaves out blank texts, the thinking that is no longer valid, and the citations
// that may point at the wrong document. The offsets are those after which no thinking,
// and no citation, can be trusted. It also removes the given blocks.
func (f *fitting) omit(removed []jsonindex.Value, firstLoss, firstNotedDocument int) (revisions []revision) {
	report := func(blocks []jsonindex.Value, reason Reason, detail string) {
		if removed = append(removed, blocks...); len(blocks) > 0 {
			revisions = append(revisions, revision{of: blocks[0], change: Change{Action: Omitted, Reasons: []Reason{reason}, Detail: detail}})
		}
	}
	var thinking, citations []jsonindex.Value
	for _, b := range f.boundThinking() {
		if b.Turn <= f.outcome.LastCut || b.Value.Offset() > firstLoss {
			thinking = append(thinking, b.Value)
		}
	}
	for _, b := range f.found.Citations {
		if b.Value.Offset() > firstNotedDocument {
			citations = append(citations, b.Value)
		}
	}
	report(thinking, ReasonThinking, fmt.Sprintf("blocks of thinking that are bound to what is no longer sent: %d", len(thinking)))
	report(citations, ReasonCitation, fmt.Sprintf("citations that follow a document which is now a note: %d", len(citations)))
	for _, b := range f.found.Blanks {
		if !f.isPast(b.Value) {
			report([]jsonindex.Value{b.Value}, ReasonBlank, "the text is blank")
		}
	}
	return append(revisions, revision{edits: removeLeavingNoneEmpty(removed, thinking)})
}

// removeLeavingNoneEmpty removes blocks. Providers refuse an empty list, so where all
// of one would go, a filler stays or the list goes too.
func removeLeavingNoneEmpty(blocks, thinking []jsonindex.Value) (edits []jsonindex.Edit) {
	staying, isThinking := map[jsonindex.Value]int{}, map[jsonindex.Value]bool{}
	for _, v := range thinking {
		isThinking[v] = true
	}
	var removed []jsonindex.Value
	for _, v := range blocks {
		list := v.Parent()
		if _, counted := staying[list]; !counted && list.IsArray() {
			for range list.Children() {
				staying[list]++
			}
		}
		switch staying[list]--; {
		case staying[list] > 0:
			removed = append(removed, v)
		case list.Key() == "citations":
			removed = append(removed, list)
		case isThinking[v] && v.Get("type").Exists() && dialect.IsRequestsMessage(list.Parent()):
			// The Messages API joins the two messages that then meet. A framework's list
			// keeps its length, since an adapter pairs messages by their positions.
			removed = append(removed, list.Parent())
		default:
			edits = append(edits, dialect.Filler(v, dialect.Quote(emptyNote)))
		}
	}
	return append(edits, jsonindex.Remove(removed)...)
}

// mendText replaces what is not Unicode, which providers refuse: half of a surrogate
// pair, as JavaScript leaves when it cuts a string short, or a byte that is not UTF-8.
func (f *fitting) mendText() (revisions []revision) {
	for _, document := range f.documents {
		if !mayBeBroken(document.Raw()) {
			continue
		}
		for v := range document.Strings() {
			if !mayBeBroken(v.Raw()) || f.isPast(v) {
				continue
			}
			if text := strings.ToValidUTF8(v.String(), "\uFFFD"); strings.Contains(text, "\uFFFD") {
				revisions = append(revisions, revision{of: v, edits: []jsonindex.Edit{v.Replace(dialect.Quote(text))}, change: Change{
					Action: Repaired, Reasons: []Reason{ReasonEncoding}, Detail: "what is not Unicode is written as U+FFFD",
				}})
			}
		}
	}
	return revisions
}

func mayBeBroken(raw []byte) bool {
	return !utf8.Valid(raw) || bytes.Contains(raw, []byte(`\ud`)) || bytes.Contains(raw, []byte(`\uD`))
}
