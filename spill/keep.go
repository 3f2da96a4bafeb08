package spill

import (
	"cmp"
	"context"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/text/spillfile"
)

// Keep renews spills for a session that is resumed or forked, with the same
// promise as saving them again. Each stays in the session that holds it.
// One that this node has saved or kept within the cache's age is not read back.
//
// It keeps all that it can. If some are gone or fail, the error is an
// [*errcode.Partial] that lists them.
func (s *Store) Keep(ctx context.Context, as Scope, locs ...Locator) error {
	return objects.Each(ctx, locs, func(loc Locator) error {
		at, err := as.resolve(loc)
		if err != nil {
			return err
		}
		return at.inTurn(func(ns string) error { return s.publish(ctx, ns, at.id, s.stored(ns, at.id)) })
	})
}

// Adopt gives a session its own copy of spills that the scope may read, with the
// same promise as saving them. Their locators then work for that session,
// whatever becomes of the sessions that they name. Its errors are those of [Store.Keep].
func (s *Store) Adopt(ctx context.Context, from Scope, ns string, locs ...Locator) error {
	from, err := from.Fork(ns)
	if err != nil {
		return err
	}
	return objects.Each(ctx, locs, func(loc Locator) error {
		at, err := from.resolve(loc)
		if err != nil {
			return err
		}
		return s.publish(ctx, ns, at.id, s.copied(at, ns))
	})
}

// stored describes a spill that a session holds already, so that it can be renewed or repaired.
func (s *Store) stored(ns string, id layout.Digest) objects.Content {
	return s.copied(address{id: id, sessions: []string{ns}}, ns)
}

// copied describes a session's object that is made of a text's stored chunks, each
// verified and none compressed again. Several copies that are each damaged
// somewhere make one sound copy.
func (s *Store) copied(from address, ns string) objects.Content {
	write := func(ctx context.Context, put objects.Put) error {
		t, err := s.load(ctx, from)
		if err != nil {
			return err
		}
		sp := s.newSpool()
		defer sp.Close()
		object := spillfile.NewBuilder(sp, ns)
		if err := cmp.Or(t.fetch(0, t.object.Chunks(), nil, object.Add), object.Finish()); err != nil {
			return err
		}
		return put(bodyOf(sp))
	}
	return objects.Content{Base: s.tenant.Spill(ns, from.id), Check: spillfile.Check, TrustFor: s.trustFor, Write: write}
}
