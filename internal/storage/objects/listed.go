package objects

import (
	"context"
	"io"
	"time"

	"github.com/pannier/pannier/store"
)

// asListed is the backend with which Publish reads a listed object back. It
// treats the object as missing if it is older than the listing said, because a
// promise is about to rest on that age, and no checksum covers a listing.
type asListed struct {
	store.Backend
	written time.Time
}

func (b asListed) Get(ctx context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	body, info, err := b.Backend.Get(ctx, key, r)
	// Servers round the two times differently.
	if err == nil && b.written.Sub(info.Modified) > time.Minute {
		body.Close()
		return nil, store.Info{}, store.ErrNotFound
	}
	return body, info, err
}
