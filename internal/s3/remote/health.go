package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pannier/pannier/errcode"
)

const (
	pingPause   = 250 * time.Millisecond
	pingTimeout = 5 * time.Second
	// pingFor is how long pings go on after the last call that wanted the answer.
	pingFor = time.Minute
)

const downAdvice = "the store does not answer; check that it is up, and try again"

var errDown = errcode.New(errcode.StoreUnavailable, downAdvice)

// health is a circuit breaker for the calls that have a [store.Patience]. A call
// that hears nothing cannot tell a slow request from a dead store, so it has the
// store pinged. If neither a ping nor any other request is answered in time, the
// store counts as down until one is.
type health struct {
	ping func(context.Context) error

	mu     sync.Mutex
	alive  chan struct{} // closed at the next sign of life; nil unless pings are being sent
	down   bool
	wanted time.Time // when a call last asked
}

// answered reports whether the outcome of a request shows the store to be up. A
// permanent refusal does. A 5xx does not, because a proxy may have sent it.
func answered(err error) bool {
	if err == nil {
		return true
	}
	final := permanentError(err)
	return final != nil && !errors.Is(final, errcode.StoreUnavailable) || refusal(err).full()
}

// sawLife wakes the calls that wait for the store, and lets new ones through.
func (h *health) sawLife() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.alive != nil {
		close(h.alive)
	}
	h.alive, h.down = nil, false
}

// isDown reports whether a call should fail without a request.
func (h *health) isDown() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wanted = time.Now()
	return h.down
}

// silentFor waits for a sign of life. If there is none within d, it marks the
// store as down and returns true. It returns false early if ctx ends, or if the
// caller's own transfer has moved.
func (h *health) silentFor(ctx context.Context, d time.Duration, moved <-chan struct{}) bool {
	if h.isDown() {
		return true
	}
	h.mu.Lock()
	if h.alive == nil {
		h.alive = make(chan struct{})
		go h.pingUntil(h.alive)
	}
	alive := h.alive
	h.mu.Unlock()

	select {
	case <-alive:
	case <-moved:
	case <-ctx.Done():
	case <-time.After(d):
		h.mu.Lock()
		defer h.mu.Unlock()
		h.down = h.down || h.alive == alive
		return h.down
	}
	return false
}

// pingUntil pings the store until it is seen again. Pings overlap, so that one on
// a dead connection does not decide the matter. Once no call cares any more, it
// stops and forgets the outage, so that an old verdict never fails a new call.
func (h *health) pingUntil(alive <-chan struct{}) {
	for {
		go func() {
			ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
			defer cancel()
			if answered(h.ping(ctx)) {
				h.sawLife()
			}
		}()
		select {
		case <-alive:
			return
		case <-time.After(pingPause):
		}
		h.mu.Lock()
		unwanted := time.Since(h.wanted) > pingFor
		h.mu.Unlock()
		if unwanted {
			h.sawLife()
			return
		}
	}
}
