// Package spill keeps long tool output out of an agent's event log. The output
// is saved whole, and the log gets a short notice with a locator that the model
// can page and search. It imports store, and neither attachment nor lifecycle.
//
// Text is stored exactly, but for the exceptions at [Store.Save]. Every piece is verified
// against the locator before it is released, and reading a page fetches only that page.
// After a save or Keep succeeds, the spill is readable on every node for at
// least three quarters of the store's maximum age. Every read renews it,
// so it stays for as long as it is used.
package spill

import (
	"cmp"
	"time"

	"github.com/pannier/pannier/internal/base/cache"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/text/spillfile"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/store"
)

// Options set up a [Store]. The zero value gives the defaults.
type Options struct {
	Tenant string // "default" if empty
	Limits Limits

	// TempDir holds a large spill, compressed, until it is uploaded. It is the
	// system's by default.
	TempDir string

	CacheBytes int64         // of indexes and listings; 32 MiB by default, negative for no cache
	CacheAge   time.Duration // 15 minutes by default

	// NoRenew stops reads from renewing a spill, for hosts that must delete by a deadline.
	// Only saving and Keep then extend a spill's life.
	NoRenew bool

	Now  func() time.Time // time.Now by default
	Hook observe.Hook     // gets events for metrics; it may be nil
}

// A Store holds one tenant's spills. It is safe for concurrent use.
type Store struct {
	tenant      layout.Tenant
	limits      Limits
	tempDir     string
	toolNames   ToolNames
	objects     *objects.Store
	indexes     *cache.Cache[*spillfile.Object]
	inventories *cache.Cache[*inventory] // by session

	renewer  *objects.Renewer
	trustFor time.Duration // how long Keep relies on this node's last write or check of a spill
}

// New returns a store in a backend.
func New(backend store.Backend, o Options) (*Store, error) {
	limits, err := o.Limits.withDefaults()
	if err != nil {
		return nil, err
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	eachCache, cacheAge := cmp.Or(o.CacheBytes, 32<<20)/2, cmp.Or(o.CacheAge, cache.DefaultAge)
	s := Store{
		limits:    limits,
		tempDir:   o.TempDir,
		toolNames: ToolNames{}.withDefaults(),
		objects:   objects.New(backend, layout.Spills, o.Now, o.Hook),
		indexes: cache.New(cache.Config[*spillfile.Object]{
			Name: "indexes", MaxBytes: eachCache, MaxAge: cacheAge,
			Size: (*spillfile.Object).Memory, Now: o.Now, Hook: o.Hook,
		}),
		inventories: cache.New(cache.Config[*inventory]{
			MaxBytes: eachCache, MaxAge: min(cacheAge, cache.DefaultAge), // an old one would hide that a spill is gone
			Size: func(v *inventory) int64 { return 160 * int64(v.size) }, Now: o.Now,
		}),
	}
	s.renewer = objects.NewRenewer(s.objects, o.NoRenew)
	if o.CacheBytes >= 0 {
		s.trustFor = cacheAge
	}
	return s.ForTenant(cmp.Or(o.Tenant, layout.DefaultTenant))
}

// ForTenant returns another tenant's store in the same backend. It is cheap.
// The two draw on the same memory bounds, and never see each other's spills,
// stored or cached.
func (s *Store) ForTenant(name string) (*Store, error) {
	tenant, err := layout.ParseTenant(name)
	if err != nil {
		return nil, err
	}
	view := *s
	view.tenant = tenant
	return &view, nil
}

// WithRedaction returns the same store with [Limits.Redact] set. It is cheap.
func (s *Store) WithRedaction() *Store {
	view := *s
	view.limits.Redact = true
	return &view
}

// Limits returns the limits in force, with defaults filled in.
func (s *Store) Limits() Limits { return s.limits }
