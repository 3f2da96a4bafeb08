package attachment

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io"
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

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// An upload is one item of a batch on its way into the store.
type upload struct {
	admission.Item
	sum func() layout.Digest // works out the SHA-256 once

	// fingerprint finds the item in the record of what was validated. It is far
	// quicker to work out than the SHA-256, so a new file's validation need not wait for that.
	fingerprint string
}

func (s *Store) newUpload(item admission.Item) upload {
	return upload{
		Item:        item,
		sum:         sync.OnceValue(func() layout.Digest { return sha256.Sum256(item.Data) }),
		fingerprint: fmt.Sprintln(s.tenant, item.MediaType, len(item.Data), crc32.Checksum(item.Data, castagnoli)),
	}
}

// validate validates those of a batch's items that this node has not already
// validated for the tenant.
func (s *Store) validate(ctx context.Context, uploads []upload) error {
	var unknown []admission.Item
	for _, u := range uploads {
		// Anyone can make two files with one fingerprint, so the SHA-256 decides.
		if sum, ok := s.validated.Lookup(u.fingerprint); !ok || sum != u.sum() {
			unknown = append(unknown, u.Item)
		}
	}
	if err := s.checker.Validate(ctx, unknown); err != nil {
		return err
	}
	for _, u := range uploads {
		s.validated.Put(u.fingerprint, u.sum())
	}
	return nil
}

// publish stores an upload, unless it is stored already. Before it writes, it
// calls verdict, which waits for validation and returns its error.
func (s *Store) publish(ctx context.Context, u upload, verdict func() error) error {
	return s.objects.Publish(ctx, objects.Content{
		Base:  s.base(u.sum()),
		Check: u.check,
		Write: func(_ context.Context, put objects.Put) error {
			if err := verdict(); err != nil {
				return err
			}
			return put(store.BytesBody(u.Data).WithSHA256(u.sum()))
		},
	})
}

// check returns [objects.ErrWrongDigest] unless a stored object holds the
// upload's bytes. Comparing them is quicker than hashing them.
func (u upload) check(ctx context.Context, b store.Backend, key string) error {
	r, info, err := b.Get(ctx, key, store.Range{})
	if err != nil {
		return err
	}
	defer r.Close()
	if info.Size != int64(len(u.Data)) {
		return objects.ErrWrongDigest
	}
	rest := expected(u.Data)
	if _, err := io.Copy(&rest, r); err != nil || len(rest) == 0 {
		return err
	}
	return objects.ErrWrongDigest
}

// expected is a writer that accepts only these bytes, and drops them as they arrive.
type expected []byte

func (e *expected) Write(p []byte) (int, error) {
	rest, ok := bytes.CutPrefix(*e, p)
	if !ok {
		return 0, objects.ErrWrongDigest
	}
	*e = rest
	return len(p), nil
}
