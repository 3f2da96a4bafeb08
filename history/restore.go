package history

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/spill"
)

// RestoreOptions are a host's choices for [Store.Restore].
type RestoreOptions struct {
	// Profile is the model that the document is for. If it is nil, the original
	// bytes are put back and nothing is fitted.
	Profile *Profile

	// Scope is the session whose history it is, and its ancestors. Results that are cut
	// are saved under that session, so a profile that limits tokens needs one. The zero
	// value stands for the host itself, which renews every spill that is named.
	Scope spill.Scope

	// ReadOnly is for a caller that may not write. Nothing is stored, so no result is cut.
	ReadOnly bool

	// MaxBytes bounds the result: [MaxBytes] by default. A larger one is
	// MESSAGE_INVALID. With no profile, that is known before anything is fetched.
	MaxBytes int64
}

// Restore replaces a document's references with verified bytes.
//
// With no profile, the result is the document as it was before it was stowed, but for
// notices. A reference whose attachment is gone or damaged stays, and is reported as
// [Missing]. Restore then returns both the document and an error that names it.
//
// With a profile, the request is fitted to the model, media that was never stowed
// included. What is gone, broken or cut becomes a note in the same place, and
// [Document.Report] lists every change. The request depends on the history and the
// profile alone, and starts with the whole of the one before, except at a cut.
// A request that no cut can bring within the limit on bytes is MESSAGE_INVALID.
//
// Either way, it renews the attachments and spills that the document names. It fails
// if it needs bytes that this node does not have while the store is unavailable.
func (s *Store) Restore(ctx context.Context, doc []byte, o RestoreOptions) (*Document, error) {
	in, err := parse(doc)
	if err != nil {
		return nil, err
	}
	return s.restore(ctx, in, o)
}

func (s *Store) restore(ctx context.Context, in *input, o RestoreOptions) (*Document, error) {
	ctx, j, err := s.begin(ctx, in, o.Scope.Session())
	if err != nil {
		return nil, err
	}
	var missing error
	if o.Profile != nil {
		err = j.fitAll(ctx, o)
	} else {
		missing, err = j.putBack(ctx, o)
	}
	if err != nil {
		return nil, err
	}
	d, err := j.finishRestore(ctx, o)
	return d, cmp.Or(err, missing)
}

// owner returns the session under which a restore saves what it cuts, or "" if it may not save.
func (o RestoreOptions) owner() string {
	if o.ReadOnly {
		return ""
	}
	return o.Scope.Session()
}

func (o RestoreOptions) checkSize(size int64) error {
	if limit := cmp.Or(o.MaxBytes, MaxBytes); size > limit {
		return invalid("the restored document would have %d bytes, and the limit is %d; restore less of it at a time", size, limit)
	}
	return nil
}

// putBack restores the stowed media as it was. The first of its errors names the first
// attachment that is gone or damaged, and does not end the call.
func (j *job) putBack(ctx context.Context, o RestoreOptions) (missing, err error) {
	found, err := find(j.documents, j.calls)
	if err != nil {
		return nil, err
	}
	slots := slices.DeleteFunc(slotsOf(found), func(at *slot) bool { return at.state != stowed })
	size := int64(len(j.text))
	base64Of := map[attachment.Ref]func() (string, error){} // once for each, even with no cache
	for _, at := range slots {
		if at.fault == nil {
			size += jsonindex.Growth([]jsonindex.Edit{at.asItStood("")}) + base64Bytes(at.Bytes)
		}
		if base64Of[at.Ref] == nil {
			base64Of[at.Ref] = sync.OnceValues(func() (string, error) {
				r, err := j.convert(ctx, at, convert.Form{})
				return r.Encoded, err
			})
		}
	}
	if err := o.checkSize(size); err != nil {
		return nil, err
	}
	encoded := make([]string, len(slots))
	err = j.fetch(ctx, slots, func(_ context.Context, i int, at *slot) (err error) {
		encoded[i], err = base64Of[at.Ref]()
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, at := range slots {
		if at.fault == nil {
			j.edit(at.asItStood(encoded[i]))
		} else if j.report(at.Block, at.faulted(Missing)); missing == nil {
			missing = j.errorAt(at.Block, at.fault)
		}
	}
	return missing, nil
}

// finishRestore saves what was cut, renews what the input names, and returns the result.
func (j *job) finishRestore(ctx context.Context, o RestoreOptions) (*Document, error) {
	if j.drafts != nil && o.owner() != "" {
		// The turn goes on in an outage, since the log still has the texts. Any other
		// failure would not pass by itself.
		if err := j.spills.SaveDrafts(ctx, o.owner(), j.drafts...); errors.Is(err, errcode.StoreUnavailable) {
			j.report(j.documents[0], failure(Unsaved, err))
		} else if err != nil {
			return nil, err
		}
	}
	j.renew(ctx, o.Scope)
	d := j.document()
	if err := o.checkSize(d.Size()); err != nil {
		return nil, err
	}
	return d, nil
}

// renew renews all that a document names, and reports the locators that the scope
// cannot read. A name counts in any string, since a model or a summary may have
// repeated it. It comes after the fetches, because young content that has just been
// read needs no request.
func (j *job) renew(ctx context.Context, as spill.Scope) {
	var ids []attachment.ID
	var locators []spill.Locator
	namedIn := map[spill.Locator]jsonindex.Value{}
	for _, document := range j.documents {
		for v := range document.Strings() {
			const digits = 64 // of the hash in either kind of name
			if len(v.Raw()) < digits {
				continue
			}
			// Some encoders escape slashes, so these searches stop at the colon.
			if bytes.Contains(v.Raw(), []byte("attachment:")) {
				for _, rest := range bytes.Split(v.Text(), []byte(dialect.ReferencePrefix))[1:] {
					ids = append(ids, attachment.ID("sha256:"+string(rest[:min(len(rest), digits)]))) // Renew skips one that is malformed
				}
			}
			if !bytes.Contains(v.Raw(), []byte("spill:")) {
				continue
			}
			for _, locator := range spill.FindLocators(v.String()) {
				if !namedIn[locator].Exists() {
					namedIn[locator], locators = v, append(locators, locator)
				}
			}
		}
	}
	if j.attachments != nil {
		j.attachments.Renew(ctx, ids...)
	}
	if j.spills != nil {
		for _, locator := range j.spills.Renew(ctx, as, locators...) {
			j.report(namedIn[locator], Change{
				Action: Unreadable, Locator: locator, Detail: string(locator) + " is gone, or belongs to another session and has not been adopted",
			})
		}
	}
}
