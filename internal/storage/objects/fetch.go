package objects

import (
	"context"
	"errors"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// Fetch calls try with one object of a content after another, until a call
// returns nil. It starts with the key that this node last saw, or else the base
// key, and lists the copies only if that is missing or damaged.
//
// It returns [store.ErrNotFound] if nothing is stored, [ErrDamaged] if nothing
// stored is sound, and otherwise the first other error from try or the store.
func (s *Store) Fetch(ctx context.Context, base string, try func(key string) error) error {
	keys := []store.Info{{Key: base}}
	if live, ok := s.live.get(base); ok {
		keys[0] = live.Info
	}
	outcome := store.ErrNotFound
	damaged := make(map[string]bool)
	for listings := range 5 {
		if listings > 0 {
			l, err := s.list(ctx, base)
			if err != nil {
				return err
			}
			keys = l.entries
		}
		vanished := false
		for _, entry := range keys {
			if damaged[entry.Key] {
				continue
			}
			if listings > 0 {
				s.live.note(entry, time.Time{})
			}
			switch err := try(entry.Key); {
			case !s.tryAnother(entry.Key, err):
				return err
			case errors.Is(err, ErrDamaged):
				outcome, damaged[entry.Key] = err, true
			default:
				vanished = true
			}
		}
		// If a listed object has expired since, a newer copy may have taken its place.
		if listings > 0 && !vanished {
			return outcome
		}
	}
	return errcode.New(errcode.StoreUnavailable, "the content's copies keep changing while they are read; try again")
}
