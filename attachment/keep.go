package attachment

import (
	"context"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/store"
)

// Keep renews attachments with the same promise as admitting them again. It needs
// only each reference's id. A session's view makes them the session's own, whoever
// admitted them. The tenant's view keeps them for their present owners, so they
// still go when those sessions are erased.
//
// It keeps all that it can. If some are gone or fail, the error is an
// [*errcode.Partial] that lists them.
func (s *Store) Keep(ctx context.Context, refs ...Ref) error {
	ids := make([]ID, len(refs))
	for i, ref := range refs {
		ids[i] = ref.ID
	}
	return objects.Each(ctx, ids, func(id ID) error {
		sum, err := id.digest()
		if err != nil {
			return err
		}
		return s.objects.Publish(ctx, s.stored(sum))
	})
}

// stored describes an attachment that is copied from its own stored bytes. The
// cache is never the source, since it could bring back what was erased.
func (s *Store) stored(sum layout.Digest) objects.Content {
	return objects.Content{
		Base: s.base(sum), Check: checkFor(sum), Borrowed: s.owner == "", InMemory: true,
		Write: func(ctx context.Context, put objects.Put) error {
			v, err := s.fetch(ctx, sum, anySize)
			if err != nil {
				return err
			}
			return put(store.BytesBody(v.data).WithSHA256(sum))
		},
	}
}

// checkFor returns the [objects.Content.Check] of an attachment.
func checkFor(sum layout.Digest) func(context.Context, store.Backend, string) error {
	return func(ctx context.Context, b store.Backend, key string) error {
		return objects.CheckDigest(ctx, b, key, sum)
	}
}
