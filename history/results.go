package history

import (
	"fmt"
	"slices"

	"github.com/pannier/pannier/history/internal/cut"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/spill"
)

// The note for a cut result takes about this much. Most of its tokens are the locator's.
const noteBytes, noteTokens = 130, 60

// A cutPassage is a passage that a cut may replace with a note.
type cutPassage struct {
	dialect.Passage
	tool string
	item cut.Item
}

// keeps reports whether the profile says never to cut a result.
func (f *fitting) keeps(r *dialect.Result) bool {
	return r.Tool != "" && slices.Contains(f.KeepTools, r.Tool)
}

// cuttable returns the passages of a result that are worth a note.
func (f *fitting) cuttable(r *dialect.Result) (passages []*cutPassage) {
	const leastWorthCutting = 2 * noteBytes
	if f.session == "" || f.spills == nil || r.Cited || f.keeps(r) || r.Pieces.Size() < leastWorthCutting {
		return nil
	}
	for _, p := range r.Passages(f.spills.Limits().NoticeBytes) {
		if p.Size() < leastWorthCutting || int64(p.Size()) > f.spills.Limits().MaxBytes {
			continue
		}
		c := &cutPassage{p, r.Tool, cut.Item{Kind: cut.Text, Result: r.Number, NoteBytes: noteBytes, NoteTokens: noteTokens * f.api.TextPercent / 100}}
		for _, piece := range p {
			c.item.Whole.Add(f.measure(piece.Value, nil))
		}
		passages = append(passages, c)
	}
	return passages
}

// writeCuts replaces each passage that is cut with its note.
func (f *fitting) writeCuts() {
	for _, p := range f.passages {
		if !p.item.Cut {
			continue
		}
		draft, err := f.spills.Draft(string(p.Text()))
		if err != nil {
			continue // masking or joining has taken it past the largest spill
		}
		text := resultNote(p.tool, draft.Ref)
		f.drafts = append(f.drafts, draft)
		f.replace(p.Passage, text)
		f.report(p.First(), Change{Action: Cut, Locator: draft.Locator, Detail: text})
	}
}

var plainToolName = lazy.Regexp(`^[\w.-]{1,64}$`)

// resultNote returns the text that stands for a result that was cut. Its locator names
// no session, so a fork sends the same bytes as its parent.
func resultNote(tool string, ref spill.Ref) string {
	if !plainToolName().MatchString(tool) {
		tool = "tool"
	}
	return fmt.Sprintf("[%s output, %d bytes, moved to %s]", tool, ref.Bytes, ref.Locator)
}
