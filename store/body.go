package store

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"sync/atomic"
)

// A Body is an object's content. It can be read any number of times, so a
// backend can retry. The zero Body is empty.
type Body struct {
	src    io.ReaderAt
	size   int64
	sha256 *[sha256.Size]byte
	md5    *atomic.Pointer[[md5.Size]byte] // set by Checksums, and shared by copies of the Body
}

// NewBody returns the first size bytes of src as a Body.
func NewBody(src io.ReaderAt, size int64) Body {
	return Body{src: src, size: size, md5: new(atomic.Pointer[[md5.Size]byte])}
}

// BytesBody returns data as a Body, without copying it.
func BytesBody(data []byte) Body { return NewBody(bytes.NewReader(data), int64(len(data))) }

// WithSHA256 returns b with its digest already known, which saves hashing it again.
func (b Body) WithSHA256(sum [sha256.Size]byte) Body {
	b.sha256 = &sum
	return b
}

// Size returns the length of the content.
func (b Body) Size() int64 { return b.size }

// Reader returns a new reader at the start of the content.
func (b Body) Reader() *io.SectionReader { return io.NewSectionReader(b.src, 0, b.size) }

// Checksums are the digests that S3 servers check an upload against.
type Checksums struct {
	SHA256 [sha256.Size]byte
	MD5    [md5.Size]byte
}

// Checksums reads the content and returns its digests.
func (b Body) Checksums() (Checksums, error) {
	var sums Checksums
	done := make(chan error, 1)
	if b.sha256 != nil {
		sums.SHA256 = *b.sha256
		done <- nil
	} else {
		go func() { done <- b.digest(sha256.New(), sums.SHA256[:0]) }()
	}
	err := errors.Join(b.digest(md5.New(), sums.MD5[:0]), <-done)
	if err == nil && b.md5 != nil {
		b.md5.Store(new(sums.MD5))
	}
	return sums, err
}

// KnownMD5 returns the content's MD5 in hex, which most S3 servers use as its ETag.
// It is empty unless [Body.Checksums] has been called.
func (b Body) KnownMD5() string {
	if b.md5 == nil || b.md5.Load() == nil {
		return ""
	}
	return hex.EncodeToString(b.md5.Load()[:])
}

func (b Body) digest(h hash.Hash, out []byte) error {
	_, err := io.CopyN(h, b.Reader(), b.size)
	h.Sum(out)
	return err
}
