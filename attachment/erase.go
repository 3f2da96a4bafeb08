package attachment

import (
	"context"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// Erase deletes an attachment and all its copies, for every session of the
// tenant, and counts what it removed, even if it then fails. Erasing what is
// not there is no error.
//
// It cannot reach old versions in a versioned bucket, other nodes' caches
// until they age out, or a write that races with it.
func (s *Store) Erase(ctx context.Context, id ID) (store.Tally, error) {
	sum, err := id.digest()
	if err != nil {
		return store.Tally{}, err
	}
	return s.erase(ctx, s.tenant.Attachment(sum))
}

// EraseAll is [Store.Erase] for all the tenant's attachments.
func (s *Store) EraseAll(ctx context.Context) (store.Tally, error) {
	return s.erase(ctx, s.tenant.Prefix(layout.Attachments))
}

func (s *Store) erase(ctx context.Context, prefix string) (store.Tally, error) {
	defer s.opened.Forget(prefix)
	return s.objects.Erase(ctx, prefix)
}
