package attachment

import (
	"context"

	"github.com/pannier/pannier/internal/storage/objects"
)

// Renew keeps attachments from expiring while a history names them but they are not
// read; a read renews by itself. It is cheap enough to call at every turn: one that is
// young costs at most one listing an hour, and one that is not is copied. The copy goes
// to the attachment's present owners, so a session never becomes one by using it.
//
// Unlike [Store.Keep] it promises nothing: it skips ids that are malformed or
// gone, and only the hook sees a request that fails. It never brings back what
// was erased. It waits at most two seconds, and a renewal that takes longer
// goes on in the background. With [Options.NoRenew] it does nothing.
func (s *Store) Renew(ctx context.Context, ids ...ID) {
	contents := make([]objects.Content, 0, len(ids))
	for _, id := range ids {
		if sum, err := id.digest(); err == nil {
			contents = append(contents, s.stored(sum))
		}
	}
	_ = s.renewer.Renew(ctx, s.tenant, contents...)
}

// FinishRenewals waits for any tenant's renewals that went on in the background.
// A process that is about to exit may call it; if it does not, those are left
// for the next use, and nothing is half written. Its only error is ctx's.
func (s *Store) FinishRenewals(ctx context.Context) error { return s.renewer.Finish(ctx) }
