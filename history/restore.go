package history

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/spill"
)

const locatorScheme = "spill://"

// RestoreOptions are a host's choices for [Store.Restore].
type RestoreOptions struct {
	// Profile is the model that the document is for. If it is nil, the original
	// bytes are put back and nothing is fitted.
	Profile *message.Profile

	// Scope is the session whose spills are renewed. The zero value renews none.
	Scope spill.Scope

	// MaxBytes bounds the result: [MaxBytes] by default. A larger one is
	// MESSAGE_INVALID. With no profile, that is known before anything is fetched.
	MaxBytes int64
}

// Restore replaces a document's references with verified bytes.
//
// With no profile, the result is the document as it was before it was stowed,
// but for notices and the spelling of base64. An attachment that is gone or
// damaged is an error, as in [attachment.Store.Open].
//
// With a profile, all media is fitted to the model as by
// [message.Materializer.Materialize], whether it was stowed or is inline. What
// is gone, broken or over budget becomes a note in the same place, and
// [Document.Report] lists every change. An outage is still an error, and so is a
// request whose text alone is too long, which is MESSAGE_INVALID.
//
// Either way, it renews the document's attachments, and the spills that it names
// and the scope may read. A failure to renew does not fail the call.
func (s *Store) Restore(ctx context.Context, doc []byte, o RestoreOptions) (*Document, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	index, err := parse(doc)
	if err != nil {
		return nil, err
	}
	documents, limit := index.Documents(), cmp.Or(o.MaxBytes, MaxBytes)
	places, _, err := find(documents, MaxBytes)
	if err != nil {
		return nil, err
	}
	var revisions []revision
	if o.Profile == nil {
		revisions, err = s.originals(ctx, places, limit, int64(len(doc)))
	} else {
		revisions, err = s.fitAll(ctx, *o.Profile, divide(documents, places, int64(len(doc))))
	}
	if err != nil {
		return nil, err
	}
	restored := revise(index, revisions)
	if restored.Size() > limit {
		return nil, errTooLarge(restored.Size(), limit)
	}
	s.renew(ctx, documents, places, o.Scope)
	return restored, nil
}

func errTooLarge(size, limit int64) error {
	return errcode.New(errcode.MessageInvalid, "the restored document would have %d bytes, and the limit is %d; restore less of it at a time", size, limit)
}

// originals puts back the stowed media of a document of the given size.
func (s *Store) originals(ctx context.Context, places []*place, limit, size int64) ([]revision, error) {
	same := map[attachment.Ref][]*place{}
	var refs []attachment.Ref
	for _, p := range places {
		if p.state != stowed {
			continue
		}
		if p.fault != nil {
			return nil, errorAt(p.Block, p.fault)
		}
		if same[p.Ref] == nil {
			refs = append(refs, p.Ref)
		}
		same[p.Ref] = append(same[p.Ref], p)
		size += jsonindex.Growth(p.original("")) + int64(base64.StdEncoding.EncodedLen(int(p.Bytes)))
	}
	if size > limit {
		return nil, errTooLarge(size, limit)
	}

	encoded := make([]string, len(refs))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallelism)
	for i, ref := range refs {
		g.Go(func() (err error) {
			encoded[i], err = s.planner.Original(ctx, ref)
			return errorAt(same[ref][0].Block, err)
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	var revisions []revision
	for i, ref := range refs {
		for _, p := range same[ref] {
			revisions = append(revisions, revision{of: p.Block, edits: p.original(encoded[i])})
		}
	}
	return revisions, nil
}

// original returns the edit that writes base64 as it stood before it was stowed.
func (p *place) original(encoded string) []jsonindex.Edit {
	if p.asURL {
		return []jsonindex.Edit{p.withDataURL(p.urlType, encoded)}
	}
	return []jsonindex.Edit{p.withBase64(encoded)}
}

// renew comes after the fetches, because it needs no request for young content
// that has just been read. A locator counts in any string, since a model or a
// summary may have repeated it.
func (s *Store) renew(ctx context.Context, documents []jsonindex.Value, places []*place, as spill.Scope) {
	var ids []attachment.ID
	for _, p := range places {
		if p.state == stowed && p.fault == nil && !p.planned {
			ids = append(ids, p.ID)
		}
	}
	s.attachments.Renew(ctx, ids...)

	if as.Session() == "" {
		return
	}
	var locators []spill.Locator
	for _, document := range documents {
		for text := range document.Strings() {
			// Some encoders escape slashes, so the search stops at the colon.
			if bytes.Contains(text.Raw(), []byte("spill:")) {
				locators = append(locators, spill.FindLocators(text.String())...)
			}
		}
	}
	s.spills.Renew(ctx, as, locators...)
}
