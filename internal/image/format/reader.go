package format

import (
	"context"
	"io"
)

// NewReader reads pieces of a file in turn, and fails once ctx has ended. That
// is how a library's decoder, which takes no context, is stopped.
func NewReader(ctx context.Context, pieces ...[]byte) io.Reader {
	return &reader{ctx: ctx, pieces: pieces}
}

type reader struct {
	ctx     context.Context
	current []byte
	pieces  [][]byte
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.current) == 0 {
		if len(r.pieces) == 0 {
			return 0, io.EOF
		}
		r.current, r.pieces = r.pieces[0], r.pieces[1:]
	}
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n := copy(p, r.current)
	r.current = r.current[n:]
	return n, nil
}
