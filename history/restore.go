package history

import (
	"bytes"
	"cmp"
	"context"
	"regexp"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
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
	if o.Profile != nil {
		d, _, err := s.fitAll(ctx, in, o, nil)
		return d, err
	}
	ctx = store.WithPatience(ctx, store.TurnPatience)
	s, err := s.forSession(o.Scope.Session())
	if err != nil {
		return nil, err
	}
	found, err := in.find(in.documents)
	if err != nil {
		return nil, err
	}
	revisions, missing, err := s.putBack(ctx, in, slotsOf(found), cmp.Or(o.MaxBytes, MaxBytes))
	if err != nil {
		return nil, err
	}
	return in.revise(append(revisions, s.renew(ctx, in, o.Scope)...)), missing
}

func errTooLarge(size, limit int64) error {
	return invalid("the restored document would have %d bytes, and the limit is %d; restore less of it at a time", size, limit)
}

// putBack restores the stowed media as it was. Its first error names what is missing.
func (s *Store) putBack(ctx context.Context, in *input, slots []*slot, limit int64) (revisions []revision, missing, err error) {
	type original struct {
		slots   []*slot
		encoded string
	}
	var originals []*original
	byRef, size := map[attachment.Ref]*original{}, int64(len(in.text))
	for _, at := range slots {
		if at.state != stowed || at.fault != nil {
			continue
		}
		if byRef[at.Ref] == nil {
			byRef[at.Ref] = &original{}
			originals = append(originals, byRef[at.Ref])
		}
		byRef[at.Ref].slots = append(byRef[at.Ref].slots, at)
		size += jsonindex.Growth([]jsonindex.Edit{at.withData(at.asURL, at.urlType, "")}) + base64Bytes(at.Bytes)
	}
	if size > limit {
		return nil, nil, errTooLarge(size, limit)
	}
	if len(originals) > manyReferences {
		s.confirm(ctx, slots)
	}
	err = each(ctx, originals, func(ctx context.Context, o *original) error {
		if o.slots[0].fault != nil {
			return nil
		}
		r, err := s.converter.Convert(ctx, s.original(o.slots[0]), convert.Form{})
		if o.encoded = r.Encoded; !isLoss(err) {
			return in.errorAt(o.slots[0].Block, err)
		}
		for _, at := range o.slots {
			at.fault = err
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	s.confirm(ctx, slots)
	for _, at := range slots {
		switch {
		case at.state != stowed:
		case at.fault != nil:
			revisions = append(revisions, revision{of: at.Block, change: at.faulted(Missing)})
			if missing == nil {
				missing = in.errorAt(at.Block, at.fault)
			}
		default:
			revisions = append(revisions, revision{of: at.Block, edits: []jsonindex.Edit{at.asItStood(byRef[at.Ref].encoded)}})
		}
	}
	return revisions, missing, nil
}

// manyReferences is the number past which it pays to ask first which attachments
// exist. A listing answers for a thousand, and a tool may have made them all up.
const manyReferences = 256

var referenceInText = lazy.Regexp(regexp.QuoteMeta(dialect.ReferencePrefix) + `([0-9a-f]{64})`)

// renew renews all that a document names, and reports the locators that the scope
// cannot read. A name counts in any string, since a model or a summary may have
// repeated it. It comes after the fetches, because young content that has just been
// read needs no request.
func (s *Store) renew(ctx context.Context, in *input, as spill.Scope) (revisions []revision) {
	var ids []attachment.ID
	var locators []spill.Locator
	namedIn := map[spill.Locator]jsonindex.Value{}
	for _, document := range in.documents {
		for v := range document.Strings() {
			// Some encoders escape slashes, so these searches stop at the colon.
			if bytes.Contains(v.Raw(), []byte("attachment:")) {
				for _, found := range referenceInText().FindAllSubmatch(v.Text(), -1) {
					ids = append(ids, attachment.ID("sha256:"+string(found[1])))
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
	if s.attachments != nil {
		s.attachments.Renew(ctx, ids...)
	}
	if s.spills == nil {
		return nil
	}
	for _, locator := range s.spills.Renew(ctx, as, locators...) {
		revisions = append(revisions, revision{of: namedIn[locator], change: Change{
			Action: Unreadable, Locator: locator, Detail: string(locator) + " is gone, or belongs to another session and has not been adopted",
		}})
	}
	return revisions
}

// unsaved returns the line of the report for a failure to store what notes point to.
func unsaved(of jsonindex.Value, err error) revision {
	return revision{of: of, change: Change{Action: Unsaved, Code: errcode.Of(err), Detail: messageOf(err)}}
}
