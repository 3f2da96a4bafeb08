package minio

import (
	"context"
	"io"
	"iter"

	"github.com/pannier/pannier/internal/s3/remote"
	"github.com/pannier/pannier/store"
)

// A Backend is a [store.Backend] in a bucket. It is also a [store.Replacer] and
// a [store.RuleKeeper].
type Backend struct {
	// The shared backend is embedded so that [remote.ProbeOf] can find it. Its
	// methods are written out below so that they appear in the documentation.
	*shared
	driver *driver
}

type shared = remote.Backend

var (
	_ store.Backend    = (*Backend)(nil)
	_ store.Replacer   = (*Backend)(nil)
	_ store.RuleKeeper = (*Backend)(nil)
)

// Create stores body with one conditional PUT, and returns [store.ErrExists] if
// the key is taken. A server that cannot refuse a taken key replaces the object.
func (b *Backend) Create(ctx context.Context, key string, body store.Body) error {
	return b.shared.Create(ctx, key, body)
}

// Replace stores body with one PUT, whether or not the key is taken.
func (b *Backend) Replace(ctx context.Context, key string, body store.Body) error {
	return b.shared.Replace(ctx, key, body)
}

// Get returns the part of an object that lies in r, and the Info of the whole
// object. The caller closes the reader. A transfer that breaks is resumed.
func (b *Backend) Get(ctx context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	return b.shared.Get(ctx, key, r)
}

// Stat returns an object's Info, or [store.ErrNotFound].
func (b *Backend) Stat(ctx context.Context, key string) (store.Info, error) {
	return b.shared.Stat(ctx, key)
}

// List yields every object whose key starts with prefix, fetching a page at a time.
func (b *Backend) List(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return b.shared.List(ctx, prefix)
}

// Delete removes an object. A missing one is not an error.
func (b *Backend) Delete(ctx context.Context, key string) error {
	return b.shared.Delete(ctx, key)
}

// Rules returns the bucket's lifecycle rules that can reach this backend's objects.
func (b *Backend) Rules(ctx context.Context) ([]store.Rule, error) {
	return remote.Rules(ctx, b.shared, b.driver)
}

// SetRules has the bucket expire the objects under each key prefix after its
// number of days; 0 removes that rule. All other rules stay as they were.
func (b *Backend) SetRules(ctx context.Context, days map[string]int) error {
	return remote.SetRules(ctx, b.shared, b.driver, days)
}

// Versioned reports whether the bucket has, or has had, versioning on.
func (b *Backend) Versioned(ctx context.Context) (bool, error) {
	return remote.Versioned(ctx, b.shared, b.driver)
}
