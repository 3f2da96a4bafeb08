// Package lifecycle keeps a store bounded: it holds the retention policy, keeps
// the bucket's rules in step with it, and sweeps what has expired. It imports
// store, errcode and observe, and neither attachment nor spill.
//
// Nothing here deletes content before it reaches the maximum age, so whatever
// Admit, Save or Keep has promised stays readable, however many nodes sweep.
package lifecycle

import (
	"cmp"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/store"
)

// Options set up a [Manager]. The zero value gives the defaults.
type Options struct {
	Parallel int // objects that a sweep deletes at once; 16 by default

	// Now is time.Now by default. Setting it ahead does not age a store: a sweep
	// goes by the store's own clock whenever that is the earlier of the two.
	Now  func() time.Time
	Hook observe.Hook
}

// A Manager looks after retention for all the tenants of a store. It is safe
// for concurrent use, and starts nothing in the background.
type Manager struct {
	backend  store.Backend
	bucket   store.RuleKeeper  // nil if the backend is not one
	temp     store.TempCleaner // likewise
	parallel int
	now      func() time.Time
}

// New returns the manager of a backend. It makes no request.
func New(backend store.Backend, o Options) (*Manager, error) {
	if backend == nil {
		return nil, errcode.New(errcode.StoreMisconfigured, "no backend was given")
	}
	if o.Parallel < 0 {
		return nil, errcode.New(errcode.StoreMisconfigured, "the number of parallel deletes must not be negative")
	}
	m := &Manager{backend: objects.Observed(backend, o.Hook), parallel: cmp.Or(o.Parallel, 16), now: o.Now}
	m.bucket, _ = backend.(store.RuleKeeper)
	m.temp, _ = backend.(store.TempCleaner)
	if m.now == nil {
		m.now = time.Now
	}
	return m, nil
}

// since returns the time that has passed, erring on the long side: the
// monotonic clock stops while a machine sleeps, and the wall clock can be set back.
func (m *Manager) since(t time.Time) time.Duration {
	now := m.now()
	return max(now.Sub(t), now.Round(0).Sub(t))
}
