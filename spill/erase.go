package spill

import (
	"context"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// Erase deletes a spill and all its copies, and counts what it removed, even if
// it then fails. Erasing what is not there is no error. A session erases only
// its own spills: its ancestors' are SPILL_FORBIDDEN, as others depend on them.
//
// It cannot reach old versions in a versioned bucket, or a write that races with it.
func (s *Store) Erase(ctx context.Context, as Scope, loc Locator) (store.Tally, error) {
	ns, id, err := loc.split()
	if err != nil {
		return store.Tally{}, err
	}
	if as.Session() == "" || ns != as.Session() && ns != Own {
		return store.Tally{}, errcode.New(errcode.SpillForbidden, "only the session that saved a spill may erase it")
	}
	defer s.inventories.Forget(s.tenant.Session(as.Session()))
	return s.erase(ctx, s.tenant.Spill(as.Session(), id))
}

// EraseSession is [Store.Erase] for all the spills saved under a namespace.
func (s *Store) EraseSession(ctx context.Context, ns string) (store.Tally, error) {
	if err := checkNamespace(ns); err != nil {
		return store.Tally{}, err
	}
	return s.erase(ctx, s.tenant.Session(ns))
}

// EraseAll is [Store.Erase] for all the tenant's spills.
func (s *Store) EraseAll(ctx context.Context) (store.Tally, error) {
	return s.erase(ctx, s.tenant.Prefix(layout.Spills))
}

func (s *Store) erase(ctx context.Context, prefix string) (store.Tally, error) {
	defer s.indexes.Forget(s.tenant.Prefix(layout.Spills))
	defer s.inventories.Forget(prefix)
	return s.objects.Erase(ctx, prefix)
}
