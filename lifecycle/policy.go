package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/store"
)

// ErrNoPolicy is the STORE_MISCONFIGURED error of a store that has no policy.
var ErrNoPolicy = errcode.New(errcode.StoreMisconfigured,
	"the store has no retention policy; store one with `pannier retention set --days 30`")

var areas = [...]layout.Area{layout.Attachments, layout.Spills}

// A Policy holds the maximum ages of a store, or of some of its tenants, in days
// up to 36,500; 0 is for ever.
type Policy struct {
	AttachmentDays int `json:"attachmentDays"`
	SpillDays      int `json:"spillDays"`
}

// Policy returns the store's own ages, or [ErrNoPolicy]. [Manager.Status] has
// those of tenants too.
func (m *Manager) Policy(ctx context.Context) (Policy, error) {
	p, stored, err := m.load(ctx)
	if err == nil && !stored {
		err = ErrNoPolicy
	}
	return Policy(p.For(policy.Everyone)), err
}

// load reads the policy. If none is stored it returns the zero one, which keeps
// content for ever, as a sweep then does.
func (m *Manager) load(ctx context.Context) (p policy.Policy, stored bool, err error) {
	if p, err = policy.Load(ctx, m.backend); errors.Is(err, store.ErrNotFound) {
		return policy.Policy{}, false, nil
	}
	return p, err == nil, err
}

// parseGroup checks the tenants that an option names. None means all.
func parseGroup(tenants string) (policy.Group, error) {
	g := cmp.Or(policy.Group(tenants), policy.Everyone)
	return g, g.Check()
}

// longestMarkerLife bounds a marker's life where content is kept longer, or for ever.
// Its key names a tenant and a hash, which must not outlast an erasure by years.
const longestMarkerLife = policy.DefaultDays * policy.Day

// markerLife returns how long the markers of a key's content stay.
func markerLife(p policy.Policy, key layout.Key) time.Duration {
	return min(cmp.Or(p.MaxAge(key), longestMarkerLife), longestMarkerLife)
}

// expired reports whether an object has reached the end of its life. A sweep
// deletes by this test alone. An object of unknown age never expires.
func expired(p policy.Policy, key layout.Key, written, now time.Time) bool {
	life := p.MaxAge(key)
	if key.Role == layout.Marker {
		life = markerLife(p, key)
	}
	return life > 0 && !written.IsZero() && now.Sub(written) >= life
}
