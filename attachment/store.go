// Package attachment stores users' images and files once, under their SHA-256,
// and verifies them at every read. It imports admission and store, and neither
// spill nor lifecycle.
//
// After Admit or Keep succeeds, the attachment is readable on every node for at
// least three quarters of the store's maximum age. Every read renews it, so it
// stays for as long as it is used.
//
// What is admitted through [Store.ForSession] belongs to that session, and goes when
// the last session that holds it is erased. Anything else belongs to the tenant.
package attachment

import (
	"cmp"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/cache"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/store"
)

// Options set up a [Store]. The zero value gives the defaults.
type Options struct {
	Tenant string // "default" if empty
	Limits admission.Limits

	// DecodeMemory bounds the memory that all validations together may use for
	// pixels. Those that do not fit wait their turn.
	DecodeMemory int64

	CacheBytes int64         // of verified attachments; 256 MiB by default, negative for no cache
	CacheAge   time.Duration // 15 minutes by default

	// NoRenew turns off renewal by use, for those who must delete by a deadline.
	// Only Admit and Keep then extend an attachment's life.
	NoRenew bool

	Now  func() time.Time // time.Now by default
	Hook observe.Hook
}

// A Store holds one tenant's attachments. It is safe for concurrent use.
type Store struct {
	tenant    layout.Tenant
	owner     layout.Owner // a session, or the zero value for the tenant itself
	objects   *objects.Store
	renewer   *objects.Renewer
	checker   *admission.Checker
	opened    *cache.Cache[*verified]
	validated *cache.Cache[struct{}] // by [Store.validatedKey]
}

// New returns a store in a backend.
func New(backend store.Backend, o Options) (*Store, error) {
	checker, err := admission.NewChecker(o.Limits, o.DecodeMemory)
	if err != nil {
		return nil, err
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	s := Store{
		objects: objects.New(backend, layout.Attachments, o.Now, o.Hook),
		checker: checker,
		opened: cache.New(cache.Config[*verified]{
			Name: "attachments", MaxBytes: cmp.Or(o.CacheBytes, 256<<20), MaxAge: cmp.Or(o.CacheAge, cache.DefaultAge),
			Size: func(v *verified) int64 { return int64(len(v.data)) }, EvictAtRandom: true, Patience: store.Patience, Now: o.Now, Hook: o.Hook,
		}),
		validated: cache.New(cache.Config[struct{}]{
			MaxBytes: min(cmp.Or(o.CacheBytes, validatedBytes), validatedBytes), MaxAge: validatedFor, WhileUsed: true, Now: o.Now,
		}),
	}
	s.renewer = objects.NewRenewer(s.objects, o.NoRenew)
	return s.ForTenant(cmp.Or(o.Tenant, layout.DefaultTenant))
}

// ForTenant returns another tenant's store in the same backend. It is cheap.
// The two draw on the same memory bounds, and never see each other's
// attachments, stored or cached. An empty name is an error.
func (s *Store) ForTenant(name string) (*Store, error) {
	tenant, err := layout.ParseTenant(name)
	if err != nil {
		return nil, err
	}
	view := *s
	view.tenant, view.owner = tenant, ""
	return &view, nil
}

// ForSession returns the store as one session of the tenant uses it. It is cheap. What
// the view admits or keeps belongs to the session, which has an object of its own for
// it. The view still reads all of the tenant's attachments.
//
// A namespace that is empty or malformed is SPILL_BAD_REQUEST, as it is for spills.
func (s *Store) ForSession(ns string) (*Store, error) {
	if !layout.IsNamespace(ns) {
		return nil, errcode.New(errcode.SpillBadRequest,
			`the session %.40q must be 1 to 128 letters, digits, ".", "_" and "-", starting with a letter or digit`, ns)
	}
	view := *s
	view.owner = layout.SessionOwner(ns)
	return &view, nil
}

// base returns the base key under which this view stores an attachment, and looks for it first.
func (s *Store) base(sum layout.Digest) string { return s.owner.Base(s.tenant.Attachment(sum)) }

// Tenant returns the name of the store's tenant.
func (s *Store) Tenant() string { return string(s.tenant) }

// Limits returns the limits in force, with defaults filled in.
func (s *Store) Limits() admission.Limits { return s.checker.Limits() }
