package objects

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// maxPasses bounds the listings of one Erase. It seldom needs more than two.
const maxPasses = 8

// Erase deletes every owner's base keys and copies under prefix, and counts those
// it deleted, even if it then fails. It goes on past objects that it may not
// delete, and returns the first error.
//
// Markers hold no content and are left to expire: each stands for a DELETE that
// may still land, and keeps a later write from relying on the key.
func (s *Store) Erase(ctx context.Context, prefix string) (store.Tally, error) {
	defer s.live.sightings.Forget(prefix)
	e := eraser{Store: s, erased: func(string) {}}
	e.keys = func(ctx context.Context) iter.Seq2[store.Info, error] { return s.Backend.List(ctx, prefix) }
	return e.run(ctx)
}

// EraseOwned is [Store.Erase] for one owner's attachments. It calls erased, from several
// goroutines, with the tenant's base key for each object that it tried to delete.
func (s *Store) EraseOwned(ctx context.Context, tenant layout.Tenant, owner layout.Owner, erased func(content string)) (store.Tally, error) {
	e := eraser{Store: s, erased: erased}
	e.keys = func(ctx context.Context) iter.Seq2[store.Info, error] {
		return s.attachmentKeys(ctx, tenant, func(k layout.Key) bool { return k.Owner == owner })
	}
	return e.run(ctx)
}

func (e *eraser) run(ctx context.Context) (store.Tally, error) {
	// A renewal that landed after a listing, and found its source still there, has
	// no reason to withdraw its copy. The next listing shows that copy, which may
	// in turn be renewed before it is deleted. Anything else that is new comes from
	// a writer, and a busy one must not keep Erase from returning.
	for i := range maxPasses {
		foundRenewal, err := e.pass(ctx)
		if err != nil || e.removed.Objects == 0 || i > 0 && !foundRenewal {
			return e.removed, err
		}
	}
	return e.removed, errcode.New(errcode.StoreUnavailable, "the content keeps being renewed while it is erased; try again")
}

// An eraser is one call of [Store.Erase].
type eraser struct {
	*Store
	keys    func(context.Context) iter.Seq2[store.Info, error] // lists what is to be erased
	erased  func(content string)
	removed store.Tally

	// erase removes one object. It is nil until the first object is found.
	erase func(ctx context.Context, key string) error
}

// pass lists the keys once, and erases what it finds.
func (e *eraser) pass(ctx context.Context) (foundRenewal bool, err error) {
	var (
		mu              sync.Mutex
		denied, listErr error
	)
	g, listCtx := errgroup.WithContext(ctx)
	g.SetLimit(parallel)
	for info, err := range e.keys(listCtx) {
		if listErr = cmp.Or(err, listCtx.Err()); listErr != nil {
			break
		}
		key, ours := layout.Parse(info.Key)
		if !ours || key.Role == layout.Marker {
			continue
		}
		if err := e.chooseErase(ctx, key.Base); err != nil {
			return false, err // nothing has been started yet
		}
		foundRenewal = foundRenewal || layout.IsRenewal(info.Key)
		g.Go(func() error {
			err := e.erase(ctx, info.Key)
			e.live.drop(key.Base, info.Key)
			e.presence.forget(info.Key)
			e.erased(layout.ContentOf(info.Key))
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err == nil:
				e.removed.Objects++
				e.removed.Bytes += info.Size
			case errors.Is(err, errcode.StoreDenied): // it may concern one folder only
				denied = cmp.Or(denied, err)
			default:
				return err
			}
			return nil
		})
	}
	err = g.Wait()
	return foundRenewal, cmp.Or(err, denied, listErr)
}

// chooseErase decides, once, whether to write markers. A copy's marker hides it
// from readers, so credentials that may write but not delete must write none: an
// Erase that is refused has to leave the content readable. A DELETE for a key that
// does not exist shows which they are.
func (e *eraser) chooseErase(ctx context.Context, base string) error {
	if e.erase != nil {
		return nil
	}
	switch err := e.Backend.Delete(ctx, layout.NewMarker(base)); {
	case err == nil:
		e.erase = e.remove
	case errors.Is(err, errcode.StoreDenied):
		e.erase = e.Backend.Delete // the refusal may have concerned only that key
	default:
		return err
	}
	return nil
}

// remove marks an object and deletes it. The marker keeps writers from relying
// on the key if the DELETE lands late, or twice.
func (s *Store) remove(ctx context.Context, key string) error {
	marker := layout.MarkerFor(key)
	markErr := Mark(ctx, s.Backend, marker)
	// Erasing must work without the right to write, and in a store that is full.
	err := s.Backend.Delete(ctx, key)
	if markErr != nil && !errors.Is(markErr, errcode.StoreDenied) {
		_ = Mark(ctx, s.Backend, marker) // the DELETE may have made room
	}
	return err
}

// Mark writes an empty marker. It is no error if the marker exists.
func Mark(ctx context.Context, b store.Backend, marker string) error {
	if err := b.Create(ctx, marker, store.Body{}); !errors.Is(err, store.ErrExists) {
		return err
	}
	return nil
}
