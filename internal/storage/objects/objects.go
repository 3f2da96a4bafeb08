// Package objects holds the rules that attachments and spills share: how
// content is published so that it lasts, found again among its copies, renewed
// by use, and erased. It imports store, layout and policy, and knows nothing of
// what an object holds.
//
// The glossary in docs/format.md defines "base key", "copy", "marker", "young"
// and "sound", and the rest of that page gives the reasons for the rules.
package objects

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pannier/pannier/internal/base/flight"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/store"
)

// ErrDamaged marks an object whose bytes are not those its key names.
var ErrDamaged = errors.New("damaged object")

const (
	// maxTried bounds the entries that one listing leads a call to read.
	// Content in constant use has four or five.
	maxTried = 8
	// parallel is the number of requests that one call keeps in flight.
	parallel = 16
)

// A Store is one area of a backend, for all tenants.
type Store struct {
	// Backend reports its requests to the hook, and lets the store learn the age
	// of each base key that is read through it.
	Backend store.Backend

	area   layout.Area
	policy *policy.Cache
	live   *liveKeys
	now    func() time.Time
	hook   observe.Hook
	writes flight.Group[struct{}]
}

// New returns the store for an area.
func New(b store.Backend, area layout.Area, now func() time.Time, hook observe.Hook) *Store {
	b, live := Observed(b, hook), newLiveKeys(now)
	return &Store{Backend: noting{b, live}, area: area, policy: policy.NewCache(b, area, now), live: live, now: now, hook: hook}
}

func (s *Store) emit(kind observe.Kind) { s.hook.Emit(observe.Event{Kind: kind, Name: string(s.area)}) }

// tryAnother reports whether the error of reading key concerns that object only,
// so that another copy may do. If so, the key is not tried first again.
func (s *Store) tryAnother(key string, err error) bool {
	if errors.Is(err, ErrDamaged) {
		s.emit(observe.Damage)
	} else if !errors.Is(err, store.ErrNotFound) {
		return false
	}
	s.live.drop(key)
	return true
}

// A listing is what the store holds of one content.
type listing struct {
	entries []store.Info // the base key and the copies that have no marker, newest first
	marked  bool         // there is a marker, so a DELETE may be on its way to the base key
}

// list returns a content's listing, cut to the entries that are worth trying.
func (s *Store) list(ctx context.Context, base string) (listing, error) {
	var l listing
	markers := make(map[string]bool)
	for info, err := range s.Backend.List(ctx, base) {
		if err != nil {
			return listing{}, err
		}
		// A key that does not parse may be a marker that was garbled on its way.
		if key, ours := layout.Parse(info.Key); !ours || key.Role == layout.Marker {
			markers[info.Key], l.marked = true, true
		} else {
			l.entries = append(l.entries, info)
		}
	}
	l.entries = slices.DeleteFunc(l.entries, func(e store.Info) bool { return layout.IsHidden(e.Key, markers) })
	slices.SortStableFunc(l.entries, func(a, b store.Info) int { return b.Modified.Compare(a.Modified) })
	l.entries = l.entries[:min(len(l.entries), maxTried)]
	return l, nil
}

// doomed reports whether an entry may be deleted at any moment, whatever its age.
func (l listing) doomed(entry store.Info) bool {
	_, suffix := layout.Split(entry.Key)
	return l.marked && suffix == ""
}

// young reports whether an object is young. It asks for the policy's terms only
// if the answer depends on them.
func young(ctx context.Context, terms func(context.Context) (policy.Terms, error), written, now time.Time) (bool, error) {
	if now.Sub(written) < policy.AlwaysYoung {
		return true, nil
	}
	t, err := terms(ctx)
	return err == nil && t.Young(written, now), err
}
