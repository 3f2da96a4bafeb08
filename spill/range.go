package spill

import (
	"context"
	"io"
	"strings"

	"github.com/pannier/pannier/store"
)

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
