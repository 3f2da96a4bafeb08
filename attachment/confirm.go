package attachment

import (
	"context"

	"github.com/pannier/pannier/store"
)

// Confirm returns the ids of those attachments that are no longer stored, for a caller
// that is about to use its own cache of them. It needs only each reference's id, and
// passes over one that is malformed.
//
// It sees an erasure on another node within a minute. If calls are under 45 seconds
// apart, it asks in the background and does not wait. If the store fails, or is silent
// for a few seconds, it goes by what it last knew.
func (s *Store) Confirm(ctx context.Context, refs ...Ref) (gone []ID) {
	ids := make(map[string]ID, len(refs))
	bases := make([]string, 0, len(refs))
	for _, ref := range refs {
		if sum, err := ref.ID.digest(); err == nil {
			if base := s.base(sum); ids[base] == "" {
				ids[base], bases = ref.ID, append(bases, base)
			}
		}
	}
	for _, base := range s.objects.Confirm(ctx, bases...) {
		gone = append(gone, ids[base])
	}
	return gone
}

// A presenceCheck returns [store.ErrNotFound] if content is no longer stored.
type presenceCheck func(ctx context.Context, base string) error

func (s *Store) checkNow(ctx context.Context, base string) error {
	_, err := s.objects.Stat(ctx, base)
	return err
}

func (s *Store) checkLately(ctx context.Context, base string) error {
	if len(s.objects.Confirm(ctx, base)) > 0 {
		return store.ErrNotFound
	}
	return ctx.Err()
}
