package attachment

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"math"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/store"
)

// Open returns an attachment once all its bytes have matched the id, and ref's
// type and size have matched the bytes. It takes one request even if the node has the
// bytes cached, so it never returns what was erased. Finding another owner's object,
// or a copy after the first has expired or was damaged, takes two more, once on each node.
//
// It fails with ATTACHMENT_NOT_FOUND only if the store was reached and does not
// hold it, with ATTACHMENT_DIGEST_MISMATCH if no copy is sound, and with
// ATTACHMENT_BAD_REF if ref is malformed or untrue.
func (s *Store) Open(ctx context.Context, ref Ref) (Content, error) {
	return s.openRef(ctx, ref, s.checkNow)
}

// OpenCached is [Store.Open] for building a request, which needs the same attachments
// at every turn. It serves cached bytes on the terms of [Store.Confirm].
func (s *Store) OpenCached(ctx context.Context, ref Ref) (Content, error) {
	return s.openRef(ctx, ref, s.checkLately)
}

func (s *Store) openRef(ctx context.Context, ref Ref, check presenceCheck) (Content, error) {
	if err := ref.Validate(); err != nil {
		return Content{}, err
	}
	v, err := s.open(ctx, ref.ID, ref.Bytes, check)
	if err != nil {
		return Content{}, err
	}
	return v.as(ref)
}

// OpenID is [Store.Open] for a caller that has only the id. The reference is
// worked out from the bytes, so for a file that is not an image, its media
// type may be less exact than the one it was admitted with.
func (s *Store) OpenID(ctx context.Context, id ID) (Content, error) {
	v, err := s.open(ctx, id, anySize, s.checkNow)
	if err != nil {
		return Content{}, err
	}
	return v.as(v.ref)
}

// anySize is the expected size of an attachment whose reference is not at hand.
const anySize = math.MaxInt64

func (s *Store) open(ctx context.Context, id ID, size int64, check presenceCheck) (*verified, error) {
	sum, err := id.digest()
	if err != nil {
		return nil, err
	}
	fetched := false
	v, err := s.opened.Get(ctx, s.tenant.Attachment(sum), func() (*verified, error) {
		fetched = true
		return s.fetch(ctx, sum, size)
	})
	// Bytes from the cache, or from a fetch that began before this call, may have been erased since.
	if err == nil && !fetched {
		if err = check(ctx, s.base(sum)); errors.Is(err, store.ErrNotFound) {
			s.opened.Remove(s.tenant.Attachment(sum))
		}
	}
	if err != nil {
		return nil, coded(err, id)
	}
	s.Renew(ctx, id)
	return v, nil
}

// Size returns an attachment's length, for a caller that must find room for it before
// it is opened. It takes no request if the node has the bytes cached.
func (s *Store) Size(ctx context.Context, id ID) (int64, error) {
	sum, err := id.digest()
	if err != nil {
		return 0, err
	}
	if v, ok := s.opened.Lookup(s.tenant.Attachment(sum)); ok {
		return v.ref.Bytes, nil
	}
	info, err := s.objects.Stat(ctx, s.base(sum))
	return info.Size, coded(err, id)
}

// fetch reads an attachment from the backend.
func (s *Store) fetch(ctx context.Context, sum layout.Digest, size int64) (v *verified, err error) {
	err = s.objects.Fetch(ctx, s.base(sum), func(key string) (err error) {
		v, err = s.read(ctx, key, sum, size)
		return err
	})
	return v, coded(err, idOf(sum))
}

// coded gives absence and damage the codes that callers know them by.
func coded(err error, id ID) error {
	switch {
	case errors.Is(err, store.ErrNotFound):
		return errcode.New(errcode.AttachmentNotFound,
			"%s is not in the store: it has expired, was erased, or was never attached here; attach the file again", id)
	case errors.Is(err, objects.ErrDamaged):
		return errcode.New(errcode.AttachmentDigestMismatch,
			"the stored bytes of %s are damaged; attach the file again to repair it", id)
	}
	return err
}

// read verifies one object. It holds no more than size bytes, since callers budget memory by that.
func (s *Store) read(ctx context.Context, key string, sum layout.Digest, size int64) (*verified, error) {
	r, info, err := s.objects.Backend.Get(ctx, key, store.Range{})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	// An object that is larger than expected, or than today's limit, may be junk.
	// Its digest is checked as a stream before that much memory is spent on it.
	if info.Size > min(size, s.Limits().MaxBytes) {
		if err := objects.CheckDigest(ctx, s.objects.Backend, key, sum); err != nil {
			return nil, err
		}
	}
	if info.Size > size {
		return nil, errcode.New(errcode.AttachmentBadRef,
			"the reference to %s says %d bytes, but the attachment has %d; use the reference as it was returned", idOf(sum), size, info.Size)
	}
	// Hashing each piece as it arrives overlaps the transfer. The spare room keeps ReadFrom from growing the buffer.
	buf, h := bytes.NewBuffer(make([]byte, 0, info.Size+bytes.MinRead)), sha256.New()
	if _, err := buf.ReadFrom(io.TeeReader(io.LimitReader(r, info.Size), h)); err != nil {
		return nil, err
	}
	data := buf.Bytes()
	if layout.Digest(h.Sum(nil)) != sum {
		return nil, objects.ErrWrongDigest
	}
	return &verified{data: data, ref: newRef(sum, len(data), admission.Describe(data))}, nil
}
