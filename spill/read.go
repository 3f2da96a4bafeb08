package spill

import (
	"bufio"
	"context"
	"io"
	"strings"
	"sync"

	"github.com/pannier/pannier/store"
)

// Read streams a spill back exactly as it was saved. Each chunk is verified
// against the locator before any of it is released, so damage further on is an
// error from the reader, after sound bytes only. The caller must close the reader,
// and keep ctx alive while it reads.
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
	size = t.size
	offset, length := part.Within(size)
	if length == 0 {
		return io.NopCloser(strings.NewReader("")), size, t.confirm()
	}
	var cancel context.CancelFunc
	t.ctx, cancel = context.WithCancel(ctx)
	out, in := io.Pipe()
	var fetching sync.WaitGroup
	fetching.Go(func() { in.CloseWithError(t.writeTo(in, offset, offset+length)) })
	r := reader{bufio.NewReader(out), func() {
		out.Close()
		cancel()
		fetching.Wait()
	}}
	// A spill that is gone, or damaged where the part starts, is this call's error.
	if _, err := r.text.Peek(1); err != nil {
		r.stop()
		return nil, 0, err
	}
	return r, size, nil
}

// A reader gives the bytes that a goroutine fetches.
type reader struct {
	text *bufio.Reader
	stop func() // ends the goroutine, and waits for it
}

func (r reader) Read(p []byte) (int, error) { return r.text.Read(p) }

func (r reader) Close() error {
	r.stop()
	return nil
}
