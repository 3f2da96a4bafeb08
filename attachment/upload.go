package attachment

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/store"
)

// These bound the record of what this node has validated: about 16,000 files.
const (
	validatedBytes = 8 << 20
	validatedFor   = 24 * time.Hour
)

// An upload is one item of a batch on its way into the store.
type upload struct {
	admission.Item
	sum func() layout.Digest // works out the SHA-256 once, on the goroutine that first needs it
}

// inspect makes the checks of a batch that need no decoding.
func (s *Store) inspect(inputs []admission.Input) ([]upload, error) {
	items, err := s.checker.Inspect(inputs)
	uploads := make([]upload, len(items))
	for i, item := range items {
		uploads[i] = upload{item, sync.OnceValue(func() layout.Digest { return sha256.Sum256(item.Data) })}
	}
	return uploads, err
}

func (u upload) ref() Ref { return newRef(u.sum(), len(u.Data), u.Info) }

func (s *Store) validatedKey(u upload) string {
	return s.tenant.Attachment(u.sum()) + " " + u.MediaType
}

// validate validates those of a batch's items that this node has not already
// validated for the tenant.
func (s *Store) validate(ctx context.Context, uploads []upload) error {
	var unknown []admission.Item
	for _, u := range uploads {
		if _, ok := s.validated.Lookup(s.validatedKey(u)); !ok {
			unknown = append(unknown, u.Item)
		}
	}
	if err := s.checker.Validate(ctx, unknown); err != nil {
		return err
	}
	for _, u := range uploads {
		s.validated.Put(s.validatedKey(u), struct{}{})
	}
	return nil
}

// publish stores an upload, unless it is stored already. Before it writes, it
// calls verdict, which waits for validation and returns its error.
func (s *Store) publish(ctx context.Context, u upload, verdict func() error) error {
	return s.objects.Publish(ctx, objects.Content{
		Base:  s.base(u.sum()),
		Check: checkFor(u.sum()),
		Write: func(_ context.Context, put objects.Put) error {
			if err := verdict(); err != nil {
				return err
			}
			return put(store.BytesBody(u.Data).WithSHA256(u.sum()))
		},
	})
}
