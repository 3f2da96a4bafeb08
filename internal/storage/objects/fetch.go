package objects

import (
	"context"
	"errors"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// Fetch calls try with one object of a content after another, until a call
// returns nil. Any owner's object will do. It starts with the key that this node
// last saw, or else the base key, and lists the rest only if that is missing or damaged.
//
// It returns [store.ErrNotFound] if nothing is stored, [ErrDamaged] if nothing
// stored is sound, and otherwise the first other error from try or the store.
func (s *Store) Fetch(ctx context.Context, base string, try func(key string) error) error {
	start := s.presence.begin()
	keys := []store.Info{{Key: s.likelyKey(base)}}
	outcome := store.ErrNotFound
	damaged := make(map[string]bool)
	var l listing
	for listings := range 5 {
		if listings > 0 {
			var err error
			if l, err = s.list(ctx, base); err != nil {
				return err
			}
			keys = l.readable(base)
		}
		vanished := false
		for _, entry := range keys {
			if damaged[entry.Key] {
				continue
			}
			if due, ok := l.nextDue(base); ok {
				// Renewal goes by the noted age, so note that of the object that is due first, if it is older.
				if due.Modified.Before(entry.Modified) {
					entry.Modified = due.Modified
				}
				s.live.note(base, entry, proof{})
			}
			switch err := try(entry.Key); {
			case err == nil:
				s.presence.found(start, entry.Key)
				return nil
			case !s.tryAnother(base, entry.Key, err):
				return err
			case errors.Is(err, ErrDamaged):
				outcome, damaged[entry.Key] = err, true
			default:
				vanished = true
			}
		}
		// If a listed object has expired since, a newer copy may have taken its place.
		if listings > 0 && !vanished {
			if len(keys) == 0 {
				s.presence.missed(start, base)
			}
			return outcome
		}
	}
	return errcode.New(errcode.StoreUnavailable, "the content's copies keep changing while they are read; try again")
}

// likelyKey returns the key to try before any listing.
func (s *Store) likelyKey(base string) string {
	last, known := s.presence.get(base)
	if known && last.gone() {
		return base
	}
	if live, ok := s.live.get(base); ok {
		return live.Key
	}
	if known {
		return last.key
	}
	return base
}

// Stat describes one of a content's objects, found as by [Store.Fetch].
func (s *Store) Stat(ctx context.Context, base string) (info store.Info, err error) {
	err = s.Fetch(ctx, base, func(key string) (err error) {
		info, err = s.Backend.Stat(ctx, key)
		return err
	})
	return info, err
}
