package lifecycle

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/pannier/pannier/errcode"
)

// Loop sweeps at once, and then again after each pause, until ctx ends; it
// returns ctx's error. Each pause is cut by up to a tenth, at random, so that
// nodes started together drift apart.
//
// No failure ends the loop. Each sweep's outcome goes to report, unless that is nil.
func (m *Manager) Loop(ctx context.Context, pause time.Duration, o SweepOptions, report func(Summary, error)) error {
	if pause <= 0 {
		return errcode.New(errcode.StoreMisconfigured, "the pause between sweeps must be positive, such as 6h")
	}
	for {
		summary, err := m.Sweep(ctx, o)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if report != nil {
			report(summary, err)
		}
		if err := sleep(ctx, pause-rand.N(pause/10+1)); err != nil {
			return err
		}
	}
}

// sleep waits for d, or returns ctx's error sooner.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
