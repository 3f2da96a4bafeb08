package lifecycle

import (
	"context"
	"time"

	"github.com/pannier/pannier/internal/storage/policy"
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

	policy policy.Policy
	stored bool
	asked  time.Time
	uses   int // left before the policy is read again
}

func newPolicyWatch(m *Manager) *policyWatch {
	return &policyWatch{manager: m, lock: make(chan struct{}, 1)}
}

// current returns the policy, and reads it again if the last reading is stale.
func (w *policyWatch) current(ctx context.Context) (policy.Policy, error) {
	select {
	case w.lock <- struct{}{}:
		defer func() { <-w.lock }()
	case <-ctx.Done():
		return policy.Policy{}, ctx.Err()
	}
	if w.uses == 0 || w.manager.since(w.asked) >= policyFreshFor {
		p, stored, err := w.manager.load(ctx)
		if err != nil {
			return p, err
		}
		w.policy, w.stored, w.asked, w.uses = p, stored, w.manager.now(), policyFreshUses
	}
	w.uses--
	return w.policy, nil
}
