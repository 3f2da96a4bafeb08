package remote

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// Retry bounds the attempts of one call. Zero fields mean the defaults.
type Retry struct {
	Attempts int           // 8
	Stall    time.Duration // 15 s without progress ends an attempt

	// These are set by [New].
	forgetCredentials func()
	health            *health
}

const (
	firstPause = 40 * time.Millisecond
	maxPause   = 2 * time.Second

	// maxRetryAfter caps the pause that a server asks for. MinIO asks for a
	// minute or more while it starts, which takes it seconds.
	maxRetryAfter = 5 * time.Second

	// A stall costs far more time than any other failure, so a call allows fewer.
	maxStalls = 2
)

// do calls request until it succeeds, fails for good or runs out of attempts.
// It returns nil, ctx's error, a store sentinel or a coded error.
func (r Retry) do(ctx context.Context, request func(*watchdog) error) error {
	w, err := (&attempts{Retry: r}).start(ctx, request)
	if err == nil {
		w.release()
	}
	return err
}

// attempts counts the failures of one call.
type attempts struct {
	Retry
	failed, stalled int
	firstFailure    time.Time
	refreshed       bool // the credentials have been fetched anew
}

// start is [Retry.do] for a request that goes on after it has succeeded, as a download
// does. The caller releases the watchdog of that attempt.
func (a *attempts) start(ctx context.Context, request func(*watchdog) error) (*watchdog, error) {
	for ctx.Err() == nil {
		if store.Patience(ctx) > 0 && a.health.isDown() {
			return nil, errDown
		}
		w := a.watch(ctx)
		err := w.outcome(request(w))
		if err == nil {
			w.rest()
			return w, nil
		}
		w.release()
		if err := a.pause(ctx, err); err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// pause waits until it is time for another attempt, or returns the error that
// ends the call.
func (a *attempts) pause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if a.failed++; a.failed == 1 {
		a.firstFailure = time.Now()
	}
	last := a.failed >= cmp.Or(a.Attempts, 8)
	if refusal(err).expiredToken() && !a.refreshed && !last {
		a.forgetCredentials()
		a.refreshed = true
		return nil
	}
	if err := permanentError(err); err != nil {
		return err
	}
	if errors.Is(err, errStalled) {
		a.stalled++
	}
	// Only the text is kept: a client's own timeout must not pass for the caller's.
	cause := errors.New(err.Error())
	patience := store.Patience(ctx)
	if patience > 0 && a.health.silentFor(ctx, patience, nil) {
		return errcode.Wrap(errcode.StoreUnavailable, cause, downAdvice)
	}
	longest := min(maxPause, firstPause<<min(a.failed-1, 10))
	// The random part keeps nodes that failed together from coming back together.
	wait := max(longest/2, min(refusal(err).RetryAfter, maxRetryAfter)) + rand.N(longest/2)
	// A store can be up and still fail every write, so a patience bounds the pauses too.
	if last || a.stalled >= maxStalls || patience > 0 && time.Since(a.firstFailure)+wait > patience {
		return cmp.Or[error](ctx.Err(), errcode.Wrap(errcode.StoreUnavailable, cause,
			"the store did not answer properly in %d attempts; check that it is up, and try again", a.failed))
	}
	return sleep(ctx, wait)
}

// sleep waits for d, or returns ctx's error sooner.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
