package history

import (
	"bytes"
	"context"
	"errors"
	"regexp"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/spill"
)

// A result that cannot be saved in an outage stays in the log, whole, under a line that
// names its session. Its notice follows from those two. So a restore can give the model
// the very notice that a later stow puts in the log, and the request does not change.
// Logs keep that line, so its words never change.
const deferredOpening = "[Pannier has yet to save this output for the session "

var deferredLine = lazy.Regexp(`^` + regexp.QuoteMeta(deferredOpening) + `([A-Za-z0-9][\w.-]{0,127})\]\n`)

func deferText(ns string, text []byte) string { return deferredOpening + ns + "]\n" + string(text) }

// A deferred is a result's text that is still to be saved.
type deferred struct {
	value  jsonindex.Value
	draft  spill.Draft
	notice spill.Output
}

func (s *Store) deferredIn(r *dialect.Result) (found []deferred) {
	for _, piece := range r.Pieces {
		for v := range piece.Value.Strings() {
			if !bytes.HasPrefix(v.Raw()[1:], []byte(deferredOpening)) {
				continue
			}
			text := v.Text()
			if line := deferredLine().FindSubmatch(text); line != nil {
				if draft, err := s.spills.Draft(string(text[len(line[0]):])); err == nil {
					found = append(found, deferred{v, draft, s.spills.Notice(string(line[1]), draft)})
				}
			}
		}
	}
	return found
}

func (d deferred) replace() jsonindex.Edit { return d.value.Replace(dialect.Quote(d.notice.Text)) }

// saveDeferred saves texts under the stowing session, whichever one deferred them.
// A session finds its own copy by any locator of the text.
func (j *stowing) saveDeferred(ctx context.Context, texts []deferred) (revisions []revision, err error) {
	for _, d := range texts {
		r := revision{of: d.value, change: Change{Action: Spilled, Locator: d.notice.Ref.Locator, Detail: "it was left in an outage"}}
		switch err := j.spills.SaveDrafts(ctx, j.Namespace, d.draft); {
		case errors.Is(err, errcode.StoreUnavailable):
			r.change = Change{Action: Inline, Code: errcode.StoreUnavailable, Detail: messageOf(err)}
		case err != nil:
			return nil, err
		default:
			r.edits = []jsonindex.Edit{d.replace()}
		}
		revisions = append(revisions, r)
	}
	return revisions, nil
}

// withNotices returns the input as it will be once its deferred results are saved,
// and the drafts of those.
func (s *Store) withNotices(in *input) (*input, []spill.Draft, error) {
	if s.spills == nil || !bytes.Contains(in.text, []byte(deferredOpening)) {
		return in, nil, nil
	}
	found, err := in.find(in.documents)
	if err != nil {
		return nil, nil, err
	}
	var edits []jsonindex.Edit
	var drafts []spill.Draft
	for _, r := range found.Results {
		for _, d := range s.deferredIn(r) {
			edits, drafts = append(edits, d.replace()), append(drafts, d.draft)
		}
	}
	in, err = parse(in.index.Apply(edits).Bytes())
	return in, drafts, err
}
