package spill

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/store"
)

// Read streams a spill back exactly as it was saved. Each chunk is verified
// against the locator before any of it is released, so damage further on is an
// error from the reader, after sound bytes only. The caller closes the reader.
//
// It fails with SPILL_BAD_LOCATOR, with SPILL_FORBIDDEN outside the scope, with
// SPILL_NOT_FOUND only if the store was reached and does not hold the spill,
// and with SPILL_DIGEST_MISMATCH if no copy is sound.
func (s *Store) Read(ctx context.Context, as Scope, loc Locator) (io.ReadCloser, error) {
	text, _, err := s.ReadRange(ctx, as, loc, store.Range{})
	return text, err
}

// ReadRange is [Store.Read] for part of a text, and fetches only that part. It
// also returns the size of the whole text, from which [store.Range.Within] gives
// the part's offset and length. A part that lies past the end is empty.
func (s *Store) ReadRange(ctx context.Context, as Scope, loc Locator, part store.Range) (_ io.ReadCloser, size int64, _ error) {
	t, err := s.open(ctx, as, loc)
	if err != nil {
		return nil, 0, err
	}
	offset, length := part.Within(t.size)
	// The index may be cached, so only reading a chunk shows that the spill is there.
	if length == 0 {
		defer t.release()
		if err := t.prefetch(t.size-1, t.size); err != nil {
			return nil, 0, err
		}
		return io.NopCloser(strings.NewReader("")), t.size, nil
	}
	r := &reader{run: run{text: t, next: chunkAt(offset), to: chunkAt(offset+length-1) + 1}}
	if r.advance(); r.err != nil {
		return nil, 0, r.err
	}
	r.rest = r.rest[offset%chunkSize:]
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(r, length), r}, t.size, nil
}

// A reader is a run of chunks as an [io.ReadCloser].
type reader struct {
	run         run
	chunk, rest []byte
	err         error
}

func (r *reader) advance() {
	spillfile.Recycle(r.chunk)
	r.chunk = nil
	if !r.run.more() {
		r.err = io.EOF
		return
	}
	c, err := r.run.read()
	if r.err = err; err == nil {
		r.chunk, r.rest = c.Text, c.Text
	}
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 && r.err == nil {
		r.advance()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (r *reader) Close() error {
	r.run.close()
	r.err = os.ErrClosed
	return nil
}
