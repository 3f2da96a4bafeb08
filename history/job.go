package history

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// A job is one call's work on one input. Its steps add to a revision, which
// [job.document] applies at the end.
type job struct {
	*Store // its attachments belong to the call's session, if there is one
	*input
	revision
}

// A revision is what a job has decided so far. Its lists only grow, so a job can go
// back to an earlier copy of it.
type revision struct {
	edits   []jsonindex.Edit  // of two edits to one value, the earlier counts
	removed []jsonindex.Value // blocks whose removal is not yet among the edits
	changes []change
	drafts  []spill.Draft // texts that the result names, and that are still to be saved
	tokens  int64         // the estimate for the largest request
}

// begin starts a job. The context that it returns bounds the wait for a store that is down.
func (s *Store) begin(ctx context.Context, in *input, session string) (_ context.Context, _ *job, err error) {
	attachments := s.attachments
	if session != "" && attachments != nil {
		attachments, err = attachments.ForSession(session)
	}
	return store.WithPatience(ctx, store.TurnPatience), &job{Store: s.With(attachments, s.spills), input: in}, err
}

func (r *revision) edit(edits ...jsonindex.Edit) { r.edits = append(r.edits, edits...) }

// replace puts a text in place of a passage of a result.
func (r *revision) replace(p dialect.Passage, text string) {
	edits, removed := p.Replace(text)
	r.edits, r.removed = append(r.edits, edits...), append(r.removed, removed...)
}

// report adds a line about a value to the report.
func (r *revision) report(of jsonindex.Value, c Change) {
	r.changes = append(r.changes, change{&c, of, of.Offset()})
}

// add takes over the edits and the report of a step that ran apart.
func (r *revision) add(step revision) {
	r.edits, r.removed, r.changes = append(r.edits, step.edits...), append(r.removed, step.removed...), append(r.changes, step.changes...)
}

// failure returns the line of a report for an error that does not end the call.
func failure(action Action, err error) Change {
	return Change{Action: action, Code: errcode.Of(err), Detail: messageOf(err)}
}

// editRemovals turns the removed blocks into edits. The edits for one list depend on
// one another, so this comes after all of its removals.
func (r *revision) editRemovals() {
	r.edits, r.removed = append(r.edits, dialect.Remove(r.removed)...), nil
}

// document returns the input with the revision applied.
func (j *job) document() *Document {
	j.editRemovals()
	for _, line := range j.torn {
		j.changes = append(j.changes, change{offset: line.Offset, Change: &Change{
			Document: line.Document, Action: Torn, Code: errcode.MessageInvalid, Detail: "a line is not JSON, and is left as it is: " + line.Err.Error(),
		}})
	}
	slices.SortStableFunc(j.changes, func(a, b change) int { return cmp.Compare(a.offset, b.offset) })
	return &Document{j.index.Apply(j.edits), j.changes, j.documentsBefore, j.tokens}
}

// errorAt adds a value's position in the input to a coded error.
func (j *job) errorAt(v jsonindex.Value, err error) error {
	coded, ok := errors.AsType[*errcode.Error](err)
	if !ok {
		return err
	}
	document, path := v.Place()
	return errcode.Wrap(coded.Code, coded.Cause, "document %d at %q: %s", j.documentsBefore+document+1, path, coded.Message)
}

// each calls do for several items at a time, and stops at the first error.
func each[T any](ctx context.Context, items []T, do func(ctx context.Context, i int, item T) error) error {
	g, groupCtx := errgroup.WithContext(ctx)
	g.SetLimit(16)
	for i := 0; i < len(items) && groupCtx.Err() == nil; i++ {
		g.Go(func() error { return do(groupCtx, i, items[i]) })
	}
	return cmp.Or(g.Wait(), ctx.Err())
}
