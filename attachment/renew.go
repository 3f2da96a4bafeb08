package attachment

import (
	"context"

	"github.com/pannier/pannier/internal/storage/objects"
)

// Renew keeps attachments from expiring while they are in use, and is cheap
// enough to call at every turn. One that is young costs at most one listing an
// hour, and none if this node has just written it or read its first object. One
// that is not young is copied.
//
// Unlike [Store.Keep] it promises nothing: it skips ids that are malformed or
// gone, and only the hook sees a request that fails. It never brings back what
// was erased. It waits at most two seconds, and a renewal that takes longer
// goes on in the background. With [Options.NoRenew] it does nothing.
func (s *Store) Renew(ctx context.Context, ids ...ID) { _ = s.renew(ctx, ids...) }

func (s *Store) renew(ctx context.Context, ids ...ID) error {
	contents := make([]objects.Content, 0, len(ids))
	for _, id := range ids {
		if sum, err := id.digest(); err == nil {
			contents = append(contents, s.stored(sum))
		}
	}
	return s.renewer.Renew(ctx, s.tenant, contents...)
}

// FinishRenewals waits for any tenant's renewals that went on in the background.
// A process that is about to exit may call it; if it does not, those are left
// for the next use, and nothing is half written. Its only error is ctx's.
func (s *Store) FinishRenewals(ctx context.Context) error { return s.renewer.Finish(ctx) }

// Renew is [Store.Renew] for this attachment, except that it returns the error
// of a renewal that fails while it waits. It does nothing for a [NewContent].
func (c Content) Renew(ctx context.Context) error {
	if c.store == nil {
		return nil
	}
	return coded(c.store.renew(ctx, c.ref.ID), c.ref.ID)
}
