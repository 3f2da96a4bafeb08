package attachment

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// An Entry is an attachment as a listing shows it, without its bytes being read.
type Entry struct {
	ID    ID        `json:"id"`
	Saved time.Time `json:"saved"` // when it was last written or renewed
	Bytes int64     `json:"bytes"`
}

// List returns attachments, newest first: those that a session's view holds, or all
// of the tenant's. Either takes about one request for each thousand of the tenant's objects.
func (s *Store) List(ctx context.Context) ([]Entry, error) {
	newest, err := s.objects.Newest(ctx, s.tenant, func(k layout.Key) bool {
		return s.owner == "" || k.Owner == s.owner
	})
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(newest))
	for i, info := range newest {
		key, _ := layout.Parse(info.Key)
		entries[i] = Entry{ID: idOf(key.Digest), Saved: info.Modified.UTC(), Bytes: info.Size}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(b.Saved.Compare(a.Saved), cmp.Compare(a.ID, b.ID)) })
	return entries, nil
}

// Usage counts the objects that hold the tenant's attachments, and their stored
// bytes. Content that was renewed, or that several sessions hold, has more than one object.
func (s *Store) Usage(ctx context.Context) (store.Tally, error) {
	return s.objects.Count(ctx, s.tenant.Prefix(layout.Attachments))
}
