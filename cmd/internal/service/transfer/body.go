// Package transfer moves the bodies of requests and replies. It cuts off a client
// that has stopped making progress, and never one that is merely slow.
//
// Of Pannier's packages it imports errcode, strictjson and problem.
package transfer

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
)

// progressBytes is how much a client must send or read within the stall timeout.
const progressBytes = 32 << 10

// A Body is a request's body, whose errors have codes. Time that the service
// spends between reads does not count against the client.
type Body struct {
	src      io.Reader
	control  *http.ResponseController
	shutdown context.Context

	// The client must send step bytes within each stall.
	stall time.Duration
	step  int
	// What it has sent, and how long that took, since it last managed to.
	sent   int
	waited time.Duration

	bytes int64
	ended bool // at io.EOF
	err   error
}

// NewBody wraps a request's body. When shutdown ends, a read that is waiting for
// the client fails. The caller calls done when it has finished with the request.
func NewBody(shutdown context.Context, w http.ResponseWriter, r *http.Request, stall time.Duration) (b *Body, done func() bool) {
	b = &Body{src: r.Body, control: http.NewResponseController(w), shutdown: shutdown, stall: stall, step: progressBytes, ended: r.ContentLength == 0}
	if !b.ended {
		b.setDeadline(stall) // net/http itself reads a body that the handler leaves
	}
	return b, context.AfterFunc(shutdown, func() { b.setDeadline(0) })
}

// setDeadline ignores the error of a closed connection, which the next read has too.
func (b *Body) setDeadline(from time.Duration) { _ = b.control.SetReadDeadline(time.Now().Add(from)) }

// AllowQuiet lets the client send as little as one byte in each interval. That
// suits the output of a tool that is still running.
func (b *Body) AllowQuiet(interval time.Duration) { b.stall, b.step = interval, 1 }

func (b *Body) Read(p []byte) (int, error) {
	// After the end the connection is net/http's again, and a deadline on it
	// would cancel the request.
	if b.ended {
		return 0, io.EOF
	}
	if b.err != nil {
		return 0, b.err
	}
	start := time.Now()
	if b.setDeadline(b.stall - b.waited); b.shutdown.Err() != nil {
		b.setDeadline(0)
	}
	n, err := b.src.Read(p)
	b.bytes += int64(n)
	b.waited += time.Since(start)
	if b.sent += n; b.sent >= b.step {
		b.sent, b.waited = 0, 0
	}
	switch {
	case err == nil || err == io.EOF:
		b.ended = err != nil
		return n, err
	case b.shutdown.Err() != nil:
		b.err = errcode.New(problem.Overloaded, "the service shut down before the body's end, so none of it was kept; send it again")
	case errors.Is(err, os.ErrDeadlineExceeded):
		b.err = errcode.New(problem.ClientTooSlow, "the body made no progress for %v, so none of it was kept; send it again", b.stall)
	default:
		b.err = errcode.Wrap(problem.BadRequest, err, "the body broke off before its end, so none of it was kept; send it again")
	}
	return n, b.err
}

// Bytes returns the number of bytes read so far.
func (b *Body) Bytes() int64 { return b.bytes }

// Ended reports whether the whole body has been read.
func (b *Body) Ended() bool { return b.ended }

// lingerTime bounds how long a refused body is read.
const lingerTime = 5 * time.Second

// Discard reads what is left of a refused body. Many clients read no reply
// until they have sent everything, and would otherwise see only a reset.
func (b *Body) Discard() {
	if b.err == nil {
		b.setDeadline(min(lingerTime, b.stall))
		_, _ = io.Copy(io.Discard, b.src)
	}
}
