package objects

import (
	"context"
	"io"
	"time"

	"github.com/pannier/pannier/store"
)

// clockSlack is how far two reports of an object's age may differ. Servers round the
// time in a listing and in a reply differently.
const clockSlack = time.Minute

// asListed is the backend with which Publish reads a listed object back. It
// treats the object as missing if it is older than the listing said, because a
// promise is about to rest on that age, and no checksum covers a listing.
type asListed struct {
	store.Backend
	written time.Time
}

func (b asListed) Get(ctx context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	body, info, err := b.Backend.Get(ctx, key, r)
	if err == nil && b.written.Sub(info.Modified) > clockSlack {
		body.Close()
		return nil, store.Info{}, store.ErrNotFound
	}
	return body, info, err
}
