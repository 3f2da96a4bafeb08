package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

var errStalled = errors.New("the server went silent")

// A watchdog cancels one attempt if it makes no progress. A deadline would not
// do: a slow link needs any amount of time for a large object.
type watchdog struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
}

func (r Retry) watch(ctx context.Context) *watchdog {
	w := &watchdog{stall: cmp.Or(r.Stall, 15*time.Second)}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(w.stall, func() { w.cancel(errStalled) })
	return w
}

// explain replaces the cancellation that the watchdog caused with its reason.
func (w *watchdog) explain(err error) error {
	if err != nil && errors.Is(context.Cause(w.ctx), errStalled) {
		return errStalled
	}
	return err
}

func (w *watchdog) release() {
	w.timer.Stop()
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
	u.watchdog.timer.Reset(u.watchdog.stall + 2*u.watchdog.stall/buffered*time.Duration(min(sent, buffered)))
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
