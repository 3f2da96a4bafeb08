package format

import (
	"context"
	"io"
)

// WithContext returns a reader that fails once ctx has ended. That is how a
// library's decoder, which takes no context, is stopped.
func WithContext(ctx context.Context, r io.Reader) io.Reader { return reader{ctx, r} }

type reader struct {
	ctx context.Context
	src io.Reader
}

func (r reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.src.Read(p)
}
