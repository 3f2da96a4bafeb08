package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pannier/pannier/store"
)

var errStalled = errors.New("the server went silent")

// A watchdog cancels one attempt if it makes no progress. A deadline would not
// do: a slow link needs any amount of time for a large object.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	stall   time.Duration
	stalled *time.Timer
	resting atomic.Bool

	// The rest is for a call with a [store.Patience]. After a quarter of that time without
	// progress, doubt fires, and the store has the other three quarters to show that it is up.
	health   *health
	patience time.Duration
	doubt    *time.Timer
	moved    chan struct{} // tells checkHealth that the attempt is no longer waiting
}

func (r Retry) watch(ctx context.Context) *watchdog {
	w := &watchdog{stall: cmp.Or(r.Stall, 15*time.Second), health: r.health, patience: store.Patience(ctx)}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.stalled = time.AfterFunc(w.stall, func() { w.cancel(errStalled) })
	if w.patience > 0 {
		w.moved = make(chan struct{}, 1)
		w.doubt = time.AfterFunc(w.stall, w.checkHealth)
		w.doubt.Reset(w.patience / 4) // only now, because checkHealth reads the field
	}
	return w
}

// checkHealth cancels the attempt if the store is down, and otherwise checks again later.
func (w *watchdog) checkHealth() {
	select {
	case <-w.moved: // drop a signal that was sent before the silence began
	default:
	}
	if w.health.silentFor(w.ctx, w.patience*3/4, w.moved) {
		w.cancel(errDown)
	} else if w.ctx.Err() == nil && !w.resting.Load() {
		w.doubt.Reset(w.patience / 4)
	}
}

// wait starts the watchdog anew, and allows so much more time before a stall.
func (w *watchdog) wait(extra time.Duration) {
	w.rest()
	w.resting.Store(false)
	w.stalled.Reset(w.stall + extra)
	if w.doubt != nil {
		w.doubt.Reset(w.patience / 4)
	}
}

// rest stops the watchdog while the attempt is not waiting for the server.
func (w *watchdog) rest() {
	w.resting.Store(true)
	w.stalled.Stop()
	if w.doubt != nil {
		w.doubt.Stop()
	}
	select {
	case w.moved <- struct{}{}:
	default:
	}
}

// outcome returns the result of an attempt, with the watchdog's reason in place of
// a cancellation that it caused. It also notes a sign of life.
func (w *watchdog) outcome(err error) error {
	if cause := context.Cause(w.ctx); err != nil && cause != nil {
		return cause
	}
	if answered(err) {
		w.health.sawLife()
	}
	return err
}

func (w *watchdog) release() {
	w.rest()
	w.cancel(nil)
}

// upload is a request body that resets a watchdog each time it is read.
type upload struct {
	mu       sync.Mutex
	src      *io.SectionReader
	watchdog *watchdog
	finished bool
}

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.finished {
		return 0, io.ErrClosedPipe
	}
	// Megabytes that count as sent may still wait in socket buffers, where their
	// progress cannot be seen. Allow up to twice the time again for them.
	const buffered = 4 << 20
	sent, _ := u.src.Seek(0, io.SeekCurrent)
	u.watchdog.wait(2 * u.watchdog.stall / buffered * time.Duration(min(sent, buffered)))
	return u.src.Read(p)
}

func (u *upload) Seek(offset int64, whence int) (int64, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.src.Seek(offset, whence)
}

// finish makes further reads fail. After an early reply net/http may still be
// sending, while the caller is already free to reuse the body's memory.
func (u *upload) finish() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.finished = true
}
