package history

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/spill"
)

// A result that cannot be saved in an outage is deferred: it stays in the log, whole,
// under a line that names its session. Its notice depends only on the text and that
// session. So a restore can give the model the very notice that a later stow puts in
// the log, and the request does not change. Logs keep the line, so its words never change.
const deferredOpening, deferredClosing = "[Pannier has yet to save this output for the session ", "]\n"

func deferText(ns string, text []byte) string {
	return deferredOpening + ns + deferredClosing + string(text)
}

// A deferred is a result's text that is still to be saved.
type deferred struct {
	value  jsonindex.Value
	notice spill.Output
}

// deferredIn returns a result's deferred texts, and adds their drafts to the job's.
func (j *job) deferredIn(r *dialect.Result) (found []deferred) {
	for v := range r.Pieces.Strings {
		if !bytes.HasPrefix(v.Raw()[1:], []byte(deferredOpening)) {
			continue
		}
		ns, text, isClosed := strings.Cut(v.String()[len(deferredOpening):], deferredClosing)
		if _, err := spill.NewScope(ns); err != nil || !isClosed {
			continue
		}
		if draft, err := j.spills.Draft(text); err == nil {
			found, j.drafts = append(found, deferred{v, j.spills.Notice(ns, draft)}), append(j.drafts, draft)
		}
	}
	return found
}

func (d deferred) replace() jsonindex.Edit { return d.value.Replace(dialect.Quote(d.notice.Text)) }

// saveDeferred saves the job's drafts, and replaces their texts with notices. They go
// under the stowing session, whichever one deferred them, since a session finds its own
// copy of a text by any locator of it.
func (j *stowing) saveDeferred(ctx context.Context, texts []deferred) error {
	if texts == nil {
		return nil
	}
	err := j.spills.SaveDrafts(ctx, j.Namespace, j.drafts...)
	if err != nil && !errors.Is(err, errcode.StoreUnavailable) {
		return err
	}
	for _, d := range texts {
		if err != nil {
			j.report(d.value, failure(Inline, err))
			continue
		}
		j.edit(d.replace())
		j.report(d.value, Change{Action: Spilled, Locator: d.notice.Ref.Locator, Detail: "it was left in an outage"})
	}
	return nil
}

// useNotices replaces the job's input with the log as it will be once its deferred
// texts are saved. That takes a second parse, but no later step need know of them, so
// the request cannot differ from the one that the mended log gives.
func (j *job) useNotices() (err error) {
	if j.spills == nil || !bytes.Contains(j.text, []byte(deferredOpening)) {
		return nil
	}
	var edits []jsonindex.Edit
	for _, r := range dialect.Find(j.documents, dialect.Calls{}).Results {
		for _, d := range j.deferredIn(r) {
			edits = append(edits, d.replace())
		}
	}
	if edits != nil {
		j.input, err = parse(j.index.Apply(edits).Bytes())
	}
	return err
}
