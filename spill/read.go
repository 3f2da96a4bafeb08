package spill

import (
	"context"
	"io"
	"os"

	"github.com/pannier/pannier/internal/text/spillfile"
)

// Read streams a spill back exactly as it was saved. Each chunk is verified
// against the locator before any of it is released, so damage further on is an
// error from the reader, after sound bytes only. The caller closes the reader.
//
// It fails with SPILL_BAD_LOCATOR, with SPILL_FORBIDDEN outside the scope, with
// SPILL_NOT_FOUND only if the store was reached and does not hold the spill,
// and with SPILL_DIGEST_MISMATCH if no copy is sound.
func (s *Store) Read(ctx context.Context, as Scope, loc Locator) (io.ReadCloser, error) {
	t, err := s.open(ctx, as, loc)
	if err != nil {
		return nil, err
	}
	r := &reader{run: run{text: t, to: t.object.Chunks()}}
	// The index may be cached, so only the first chunk shows that the spill is there.
	if r.advance(); r.err != nil && r.err != io.EOF { //nolint:errorlint // advance sets exactly io.EOF
		return nil, r.err
	}
	return r, nil
}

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
