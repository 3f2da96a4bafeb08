package objects

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// ErrWrongDigest is the damage of an attachment.
var ErrWrongDigest = fmt.Errorf("%w: its SHA-256 is not the one in its name", ErrDamaged)

// CheckDigest streams an object and returns [ErrWrongDigest] unless its SHA-256 is sum.
func CheckDigest(ctx context.Context, b store.Backend, key string, sum layout.Digest) error {
	r, _, err := b.Get(ctx, key, store.Range{})
	if err != nil {
		return err
	}
	defer r.Close()
	h := sha256.New()
	if _, err := io.Copy(h, r); err != nil {
		return err
	}
	if layout.Digest(h.Sum(nil)) != sum {
		return ErrWrongDigest
	}
	return nil
}
