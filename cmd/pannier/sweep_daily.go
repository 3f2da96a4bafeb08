package main

import (
	"context"
	"os"
	"os/exec"
	"time"

	"github.com/pannier/pannier/cmd/internal/process"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/fs"
)

// Nobody schedules a sweep on a laptop, so the commands that fill a folder store
// also sweep it. Failures are not reported: they are no concern of the command,
// and "pannier sweep" shows them.

// lastSweepKey names an empty file whose age is that of the last daily sweep.
// It lies outside the stored format.
const lastSweepKey = "last-sweep"

// claimDailySweep returns a manager if the backend is a folder that has a policy,
// and no process has claimed its sweep for a day. Otherwise it returns nil.
func claimDailySweep(ctx context.Context, backend store.Backend) *lifecycle.Manager {
	if _, ok := backend.(*fs.Backend); !ok {
		return nil
	}
	last, err := backend.Stat(ctx, lastSweepKey)
	if err == nil && time.Since(last.Modified).Abs() < 24*time.Hour {
		return nil
	}
	claimedBefore := err == nil
	m, err := lifecycle.New(backend, lifecycle.Options{Parallel: 2})
	if err == nil {
		_, err = m.Policy(ctx)
	}
	if err == nil && claimedBefore {
		err = backend.Delete(ctx, lastSweepKey)
	}
	// Two processes can both get this far and succeed. That is rare, and sweeps can safely overlap.
	if err != nil || backend.Create(ctx, lastSweepKey, store.BytesBody(nil)) != nil {
		return nil
	}
	return m
}

// startDailySweep starts the sweep, if one is due, in a process of its own. It is
// for a command that must exit as soon as its work is done.
func (a *app) startDailySweep(ctx context.Context, backend store.Backend) {
	if self, err := os.Executable(); err == nil && claimDailySweep(ctx, backend) != nil {
		sweep := exec.Command(self, "sweep", "--parallel=2")
		sweep.Env = append(os.Environ(), "PANNIER_STORE="+a.store, "PANNIER_TENANT=") // the claim is for all tenants
		process.StartDetached(sweep)
	}
}

// sweepDaily sweeps whenever a sweep is due, until ctx ends. It is for a goroutine
// of a command that runs for long, and may leave no process behind.
func sweepDaily(ctx context.Context, backend store.Backend) {
	for ctx.Err() == nil {
		if m := claimDailySweep(ctx, backend); m != nil {
			if _, err := m.Sweep(ctx, lifecycle.SweepOptions{}); err != nil && ctx.Err() != nil {
				_ = backend.Delete(context.WithoutCancel(ctx), lastSweepKey) // so that the next command finishes it
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Hour):
		}
	}
}
