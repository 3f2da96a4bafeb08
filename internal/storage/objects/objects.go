// Package objects holds the rules that attachments and spills share: how
// content is published so that it lasts, found again among its copies, renewed
// by use, and erased. It imports store, layout and policy, and knows nothing of
// what an object holds.
//
// A call names content by a base key, which also says for which owner it is made.
// The glossary in docs/format.md defines "owner", "base key", "copy", "marker",
// "young" and "sound", and the rest of that page gives the reasons for the rules.
package objects

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pannier/pannier/internal/base/flight"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/store"
)

// ErrDamaged marks an object whose bytes are not those its key names.
var ErrDamaged = errors.New("damaged object")

const (
	// maxTried bounds the objects of one owner that a listing leads a call to read.
	// Content in constant use has four or five.
	maxTried = 8
	// parallel is the number of requests that one call keeps in flight.
	parallel = 16
	// copyingBytes bounds the objects that all keeps and renewals hold in memory at once.
	// An object that is larger takes it all.
	copyingBytes = 32 << 20
)

// A Store is one area of a backend, for all tenants.
type Store struct {
	// Backend reports its requests to the hook, and lets the store learn the age
	// of each base key that is read through it.
	Backend store.Backend

	area       layout.Area
	policy     *policy.Cache
	live       *liveKeys
	presence   *presence
	background queue
	memory     *semaphore.Weighted // of copyingBytes
	now        func() time.Time
	hook       observe.Hook
	writes     flight.Group[struct{}]
}

// New returns the store for an area.
func New(b store.Backend, area layout.Area, now func() time.Time, hook observe.Hook) *Store {
	b, live := Observed(b, hook), newLiveKeys(now)
	return &Store{
		Backend: noting{b, live}, area: area, policy: policy.NewCache(b, now),
		live: live, presence: newPresence(now), memory: semaphore.NewWeighted(copyingBytes), now: now, hook: hook,
	}
}

func (s *Store) emit(kind observe.Kind) { s.hook.Emit(observe.Event{Kind: kind, Name: string(s.area)}) }

// tryAnother reports whether the error of reading key concerns that object only,
// so that another copy may do. If so, the key is not tried first again.
func (s *Store) tryAnother(base, key string, err error) bool {
	if errors.Is(err, ErrDamaged) {
		s.emit(observe.Damage)
	} else if !errors.Is(err, store.ErrNotFound) {
		return false
	}
	s.live.drop(base, key)
	s.live.drop(layout.BaseOf(key), key)
	return true
}

// young reports whether an object is young. It asks for the policy's terms only
// if the answer depends on them.
func young(ctx context.Context, terms func(context.Context) (policy.Terms, error), object store.Info, now time.Time) (bool, error) {
	if now.Sub(object.Modified) < policy.AlwaysYoung {
		return true, nil
	}
	t, err := terms(ctx)
	return err == nil && t.Young(object, now), err
}

// knownYoung reports whether this node can tell, without a request, that content is young.
func (s *Store) knownYoung(base string) bool {
	live, seen := s.live.recent(base)
	terms, known := s.policy.Remembered()
	now := s.now()
	return seen && (now.Sub(live.Modified) < policy.AlwaysYoung || known && terms.Young(live.Info, now))
}
