package lifecycle

import (
	"context"
	"errors"
	"time"
)

// A sweep reads the policy again after this long, or this many uses.
const (
	policyFreshFor  = time.Second
	policyFreshUses = 128
)

// A policyWatch lets a running sweep see the policy change.
type policyWatch struct {
	manager *Manager
	lock    chan struct{} // a mutex whose wait can be cancelled, as it is held across a request

	policy Policy
	asked  time.Time
	uses   int // left before the policy is read again
}

func newPolicyWatch(m *Manager) *policyWatch {
	return &policyWatch{manager: m, lock: make(chan struct{}, 1)}
}

// current returns the policy, and reads it again if the last reading is stale.
func (w *policyWatch) current(ctx context.Context) (Policy, error) {
	select {
	case w.lock <- struct{}{}:
		defer func() { <-w.lock }()
	case <-ctx.Done():
		return Policy{}, ctx.Err()
	}
	if w.uses == 0 || w.manager.since(w.asked) >= policyFreshFor {
		p, err := w.read(ctx)
		if err != nil {
			return Policy{}, err
		}
		w.policy, w.asked, w.uses = p, w.manager.now(), policyFreshUses
	}
	w.uses--
	return w.policy, nil
}

// read loads the policy. If it has vanished since the last read, read retries for
// a moment, because a backend that is no store.Replacer changes it by deleting it first.
func (w *policyWatch) read(ctx context.Context) (Policy, error) {
	for pause := 50 * time.Millisecond; ; pause *= 2 {
		p, err := w.manager.Policy(ctx)
		if !errors.Is(err, ErrNoPolicy) || w.asked.IsZero() || pause > time.Second {
			return p, err
		}
		if err := sleep(ctx, pause); err != nil {
			return Policy{}, err
		}
	}
}
