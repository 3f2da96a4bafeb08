package lifecycle

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
)

// A change of policy reads and then rewrites both policy.json and the bucket's rules.
// Many servers cannot write an object on a condition, and none can write rules on one.
// So changes take turns under a lock, which needs only that a listing shows every
// finished write: a caller writes a marker, and holds the lock if a listing then
// shows no other. Of two callers, the one that lists later sees both markers.
const (
	// lockHold is how long a caller may work under the lock.
	lockHold = time.Minute
	// lockLease is the age from which a marker is ignored, because its writer must have
	// died. It leaves that writer's last request time to land.
	lockLease = 2 * lockHold
	// lockWait is how long a caller goes on trying to get the lock.
	lockWait = 10 * time.Minute
)

var errBusy = errors.New("another caller holds the lock, or wants it")

// withLock calls change while no other caller does, on any node.
func (m *Manager) withLock(ctx context.Context, change func(context.Context) error) error {
	// Credentials that could write a marker but not remove it must not hold others up.
	if err := m.backend.Delete(ctx, layout.NewMarker(layout.PolicyLock)); err != nil {
		return explainLockDenial(err)
	}
	began := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 30*time.Second) {
		if err := m.tryWithLock(ctx, change); !errors.Is(err, errBusy) {
			return err
		}
		if time.Since(began) > lockWait {
			return errcode.New(errcode.StoreUnavailable, "others keep changing the retention policy; try again later")
		}
		if err := sleep(ctx, rand.N(pause)); err != nil {
			return err
		}
	}
}

// tryWithLock is one attempt of [Manager.withLock]. It returns errBusy if it did not call change.
func (m *Manager) tryWithLock(ctx context.Context, change func(context.Context) error) error {
	held, cancel := context.WithTimeout(ctx, lockHold)
	defer cancel()
	marker := layout.NewMarker(layout.PolicyLock)
	err := m.claim(held, marker)
	mayStillLand := false
	if err == nil {
		err = change(held)
		mayStillLand = err != nil && !objects.IsRefusal(err)
	}
	// A write that got no answer could yet overwrite the next caller's, so the
	// marker is then left to expire, as it is if this DELETE fails.
	if !mayStillLand {
		_ = m.backend.Delete(held, marker)
	}
	if err != nil && held.Err() != nil && ctx.Err() == nil {
		return errcode.New(errcode.StoreUnavailable, "the store took over a minute to change the retention policy, and may not have finished; set it again")
	}
	return err
}

// claim writes a marker, and returns errBusy unless it is the only one in force.
// Ages are judged by the marker's own time, so this node's clock does not matter.
func (m *Manager) claim(ctx context.Context, marker string) error {
	if err := objects.Mark(ctx, m.backend, marker); err != nil {
		return explainLockDenial(err)
	}
	var own, latestRival time.Time
	for info, err := range m.backend.List(ctx, layout.PolicyLock) {
		switch {
		case err != nil:
			return explainLockDenial(err)
		case info.Key == marker:
			own = info.Modified
		case info.Modified.After(latestRival):
			latestRival = info.Modified
		}
	}
	if own.IsZero() {
		return errMarkerNotShown
	}
	if own.Sub(latestRival) < lockLease {
		return errBusy
	}
	return nil
}

func explainLockDenial(err error) error {
	if errors.Is(err, errcode.StoreDenied) {
		return errcode.Wrap(errcode.StoreDenied, err, "changing the retention policy takes a lock, which needs the rights to list, put and delete %s.gone-*", layout.PolicyLock)
	}
	return err
}
