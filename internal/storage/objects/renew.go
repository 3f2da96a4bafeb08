package objects

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

const (
	// probeAbove is the size from which a renewal makes sure that it may write
	// before it downloads anything.
	probeAbove = 4 << 20
	// withdrawTimeout bounds the requests that withdraw a renewal.
	withdrawTimeout = time.Minute
)

// renew writes a copy of content that has no young object. It differs from
// Publish in three ways: it promises nothing, it believes the listing and reads
// nothing back, and it takes its copy back if an Erase raced with it.
//
// It returns [store.ErrNotFound] if the content is gone.
func (s *Store) renew(ctx context.Context, c Content) error {
	// A read has usually just shown the age, and only the policy is still to be learned.
	if live, seen := s.live.recent(c.Base); seen {
		if ok, err := young(ctx, s.policy.Recent, live.Modified, s.now()); ok || err != nil {
			return err
		}
	}
	l, err := s.list(ctx, c.Base)
	if err != nil {
		return err
	}
	if len(l.entries) == 0 {
		return store.ErrNotFound
	}
	if i := slices.IndexFunc(l.entries, func(e store.Info) bool { return !l.doomed(e) }); i >= 0 {
		s.live.note(l.entries[i], time.Time{})
		if ok, err := young(ctx, s.policy.Recent, l.entries[i].Modified, s.now()); ok || err != nil {
			return err
		}
	}

	source := l.entries[0]
	if source.Size > probeAbove {
		// A marker is the one harmless thing to write: it only says not to rely on
		// the base key, which is too old for that anyway.
		if err := Mark(ctx, s.Backend, layout.NewMarker(c.Base)); err != nil {
			return err
		}
	}
	return c.Write(ctx, func(body store.Body) error { return s.copyUnlessErased(ctx, source.Key, body) })
}

// copyUnlessErased writes a renewal, and withdraws it unless the object that it
// renews is still there afterwards. An Erase that deletes that object later than
// this check also finds the renewal, because it lists again when it is done.
func (s *Store) copyUnlessErased(ctx context.Context, source string, body store.Body) error {
	base, _ := layout.Split(source)
	key := layout.NewRenewal(base)
	err := s.create(ctx, key, body)
	// The name is new, so "exists" means that a retry met its own first attempt.
	if err == nil || errors.Is(err, store.ErrExists) {
		if _, err = s.Backend.Stat(ctx, source); err == nil {
			return nil
		}
	} else if isRefusal(err) {
		return err
	}
	// A PUT that failed may yet land, so it is withdrawn too. For a node that may
	// not delete, the marker is enough to hide the copy from readers.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	_ = s.remove(ctx, key) // the hook sees a failure, and nothing more can be done
	s.live.drop(key)
	return err
}
