package objects

import (
	"context"
	"errors"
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

// renew writes a copy for each owner that a user of the content relies on, and that
// has no young object. It never makes anyone an owner. It differs from Publish in
// three more ways: it promises nothing, it believes the listing and reads nothing
// back, and it takes its copy back if an Erase raced with it.
func (r *Renewer) renew(ctx context.Context, c Content) error {
	s := r.store
	// A read has usually just shown the age, and only the policy is still to be learned.
	if live, seen := s.live.recent(c.Base); seen {
		if ok, err := young(ctx, s.policy.Recent, live.Info, s.now()); ok || err != nil {
			return err
		}
	}
	start := s.presence.begin()
	l, err := s.listOwn(ctx, c.Base)
	if err == nil && l.partial && len(l.of(c.Base).entries) == 0 {
		l, err = s.list(ctx, c.Base)
	}
	if err != nil {
		return err
	}
	s.learn(start, c.Base, l)
	var errs []error
	for _, h := range l.reliedOn(c.Base) {
		errs = append(errs, r.renewIn(ctx, c, h))
	}
	return errors.Join(errs...)
}

func (r *Renewer) renewIn(ctx context.Context, c Content, h holding) error {
	s := r.store
	if newest, found := h.newest(); found {
		if ok, err := young(ctx, s.policy.Recent, newest, s.now()); ok || err != nil {
			return err
		}
	}
	if err := r.copying.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.copying.Release(1)
	source := h.entries[0]
	if source.Size > probeAbove {
		// Writing a marker tests the right to write, and does no harm: it only says not
		// to rely on the base key, which is too old for that anyway.
		if err := r.noteWrite(h.base, Mark(ctx, s.Backend, layout.NewMarker(h.base))); err != nil {
			return err
		}
	}
	return s.write(ctx, c, source.Size, func(body store.Body) error {
		return r.noteWrite(h.base, s.copyUnlessErased(ctx, source.Key, body))
	})
}

// copyUnlessErased writes a renewal, and withdraws it unless the object that it
// renews is still there afterwards. An Erase that deletes that object later than
// this check also finds the renewal, because it lists again when it is done.
func (s *Store) copyUnlessErased(ctx context.Context, source string, body store.Body) error {
	base := layout.BaseOf(source)
	key := layout.NewRenewal(base)
	err := s.create(ctx, key, body)
	// The name is new, so "exists" means that a retry met its own first attempt.
	if err == nil || errors.Is(err, store.ErrExists) {
		if _, err = s.Backend.Stat(ctx, source); err == nil {
			return nil
		}
	} else if IsRefusal(err) {
		return err
	}
	// A PUT that failed may yet land, so it is withdrawn too. For a node that may
	// not delete, the marker is enough to hide the copy from readers.
	ctx, cancel := context.WithTimeout(store.WithPatience(context.WithoutCancel(ctx), 0), withdrawTimeout)
	defer cancel()
	_ = s.remove(ctx, key) // the hook sees a failure, and nothing more can be done
	s.live.drop(base, key)
	return err
}
