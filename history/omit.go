package history

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/history/internal/dialect"
)

// omit leaves out blank texts, the thinking that is no longer valid, and the citations
// that may point at the wrong document.
func (f *fitting) omit() {
	// No one can tell at which turn an attachment was lost, so no thinking after it is safe.
	// A citation counts documents, so none is safe after a document that became a note.
	firstLoss, firstNotedDocument := math.MaxInt, math.MaxInt
	for _, p := range f.plans {
		if p.note == nil || f.found.IsPast(p.Block) {
			continue
		}
		if p.note == expiredNote || p.note == damagedNote {
			firstLoss = min(firstLoss, p.Block.Offset())
		}
		if p.Holds == dialect.Files && p.TakesText() {
			firstNotedDocument = min(firstNotedDocument, p.Block.Offset())
		}
	}
	f.omitWhere(f.found.Thinking, ReasonThinking, "blocks of thinking that are bound to what is no longer sent", func(b dialect.Block) bool {
		return b.Turn <= f.outcome.LastCut || b.Value.Offset() > firstLoss
	})
	f.omitWhere(f.found.Citations, ReasonCitation, "citations that follow a document which is now a note", func(b dialect.Block) bool {
		return b.Value.Offset() > firstNotedDocument
	})
	for _, b := range f.found.Blanks {
		f.removed = append(f.removed, b.Value)
		f.report(b.Value, blankOmitted)
	}
}

var blankOmitted = Change{Action: Omitted, Reasons: []Reason{ReasonBlank}, Detail: "the text is blank"}

// omitWhere removes the blocks that are invalid, and counts them in one line of the report.
func (f *fitting) omitWhere(blocks []dialect.Block, reason Reason, what string, isInvalid func(dialect.Block) bool) {
	before := len(f.removed)
	for _, b := range blocks {
		if isInvalid(b) {
			f.removed = append(f.removed, b.Value)
		}
	}
	if omitted := f.removed[before:]; len(omitted) > 0 {
		f.report(omitted[0], Change{Action: Omitted, Reasons: []Reason{reason}, Detail: fmt.Sprintf("%s: %d", what, len(omitted))})
	}
}

// mendText replaces what is not Unicode, which providers refuse: half of a surrogate
// pair, as JavaScript leaves when it cuts a string short, or a byte that is not UTF-8.
func (f *fitting) mendText() {
	for _, document := range f.documents {
		if !mayBeBroken(document.Raw()) {
			continue
		}
		for v := range document.Strings() {
			if !mayBeBroken(v.Raw()) || f.found.IsPast(v) {
				continue
			}
			if text := strings.ToValidUTF8(v.String(), "\uFFFD"); strings.Contains(text, "\uFFFD") {
				f.edit(v.Replace(dialect.Quote(text)))
				f.report(v, Change{Action: Repaired, Reasons: []Reason{ReasonEncoding}, Detail: "what is not Unicode is written as U+FFFD"})
			}
		}
	}
}

func mayBeBroken(raw []byte) bool {
	return !utf8.Valid(raw) || bytes.Contains(raw, []byte(`\ud`)) || bytes.Contains(raw, []byte(`\uD`))
}
