package spill

import (
	"context"
	"io"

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
	r := &reader{run: run{text: t}}
	if length > 0 {
		r.run.next, r.run.to = chunkAt(offset), chunkAt(offset+length-1)+1
		// Reading the first chunk here reports a spill that is gone though its index is cached.
		if r.advance(); r.err != nil {
			return nil, 0, r.err
		}
		r.rest = r.rest[offset%chunkSize:]
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(r, length), r}, t.size, nil
}
