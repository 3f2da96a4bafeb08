package unattended

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/pannier/pannier/cmd/internal/process"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
)

// lastSweepKey names an empty file whose age is that of the last daily sweep.
// It lies outside the stored format.
const lastSweepKey = "last-sweep"

// SweepIfDue starts "pannier sweep" for all tenants, if the store is a folder that has
// a policy, and no process has started one for a day. The sweep may outlive this process.
// Its failures are not reported, since they are no concern of the caller's.
func (s Store) SweepIfDue(ctx context.Context, backend store.Backend) {
	if self, err := os.Executable(); err == nil && s.Folder() != "" && claimSweep(ctx, backend) {
		sweep := exec.Command(self, "sweep", "--parallel=2", "--store", s.Folder())
		sweep.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "PANNIER_") })
		process.StartDetached(sweep)
	}
}

// SweepDaily calls [Store.SweepIfDue] each hour, until ctx ends.
func (s Store) SweepDaily(ctx context.Context, backend store.Backend) {
	for ctx.Err() == nil {
		s.SweepIfDue(ctx, backend)
		select {
		case <-ctx.Done():
		case <-time.After(time.Hour):
		}
	}
}

// claimSweep reports whether a sweep is due, and if so records that it has been started.
func claimSweep(ctx context.Context, backend store.Backend) bool {
	last, err := backend.Stat(ctx, lastSweepKey)
	if err == nil && time.Since(last.Modified).Abs() < 24*time.Hour {
		return false
	}
	claimedBefore := err == nil
	m, err := lifecycle.New(backend, lifecycle.Options{})
	if err == nil {
		_, err = m.Policy(ctx)
	}
	if err == nil && claimedBefore {
		err = backend.Delete(ctx, lastSweepKey)
	}
	// Two processes can both get this far and succeed. That is rare, and sweeps can safely overlap.
	return err == nil && backend.Create(ctx, lastSweepKey, store.BytesBody(nil)) == nil
}
