package history

import (
	"fmt"
	"slices"

	"github.com/pannier/pannier/history/internal/cut"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/spill"
)

// About what the note of a result takes. Most of its tokens are the locator's.
const noteBytes, noteTokens = 130, 60

// A cutPassage is a passage that a cut may replace with a note.
type cutPassage struct {
	passage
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
	if f.session == "" || f.spills == nil || r.Cited || f.keeps(r) || passage(r.Pieces).written() < leastWorthCutting {
		return nil
	}
	for _, p := range passagesOf(r, f.spills.Limits().NoticeBytes) {
		if p.written() < leastWorthCutting || int64(p.written()) > f.spills.Limits().MaxBytes {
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

// writeCuts returns the notes of the passages that are cut, and the blocks to remove.
func (f *fitting) writeCuts() (revisions []revision, removed []jsonindex.Value) {
	f.drafts = nil
	for _, p := range f.passages {
		if !p.item.Cut {
			continue
		}
		draft, err := f.spills.Draft(string(p.text()))
		if err != nil {
			continue // masking or joining has taken it past the largest spill
		}
		text := resultNote(p.tool, draft.Ref)
		edits, blocks := dialect.Join(p.passage, dialect.Quote(text))
		f.drafts, removed = append(f.drafts, draft), append(removed, blocks...)
		revisions = append(revisions, revision{of: p.first(), edits: edits, change: Change{Action: Cut, Locator: draft.Locator, Detail: text}})
	}
	return revisions, removed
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
