package attachment

import (
	"context"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// Usage counts the objects that hold the tenant's attachments, and their stored
// bytes. Content that was renewed can have more than one object.
func (s *Store) Usage(ctx context.Context) (store.Tally, error) {
	return s.objects.Count(ctx, s.tenant.Prefix(layout.Attachments))
}
