package spill

import (
	"context"

	"github.com/pannier/pannier/internal/storage/objects"
)

// Renew keeps spills from expiring while they are in use, and is cheap enough to
// call at every turn; [FindLocators] finds those in a history. One that is young
// costs no request if this node has just saved it or read its first object, and
// otherwise one listing an hour. One that is not young is copied.
//
// Unlike [Store.Keep] it promises nothing: it skips locators that are malformed,
// gone or outside the scope, and only the hook sees a request that fails. It
// never brings back what was erased. It waits at most two seconds, and a renewal
// that takes longer goes on in the background. With [Options.NoRenew] it does nothing.
func (s *Store) Renew(ctx context.Context, as Scope, locs ...Locator) {
	contents := make([]objects.Content, 0, len(locs))
	for _, loc := range locs {
		if content, err := s.stored(as, loc); err == nil {
			contents = append(contents, content)
		}
	}
	_ = s.renewer.Renew(ctx, s.tenant, contents...)
}

// FinishRenewals waits for any tenant's renewals that went on in the background.
// A process that is about to exit may call it; if it does not, those are left
// for the next use, and nothing is half written. Its only error is ctx's.
func (s *Store) FinishRenewals(ctx context.Context) error { return s.renewer.Finish(ctx) }
