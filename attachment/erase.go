package attachment

import (
	"context"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// Erase deletes an attachment and all its copies, for every session of the
// tenant whichever view it is called on, and counts what it removed, even if it
// then fails. Erasing what is not there is no error.
//
// It cannot reach old versions in a versioned bucket, or a write that races with it.
func (s *Store) Erase(ctx context.Context, id ID) (store.Tally, error) {
	sum, err := id.digest()
	if err != nil {
		return store.Tally{}, err
	}
	return s.erase(ctx, s.tenant.Attachment(sum))
}

// EraseSession is [Store.Erase] for a session's own objects. An attachment that another
// session or the tenant holds too stays readable. It lists all the tenant's attachments.
func (s *Store) EraseSession(ctx context.Context, ns string) (store.Tally, error) {
	session, err := s.ForSession(ns)
	if err != nil {
		return store.Tally{}, err
	}
	return s.objects.EraseOwned(ctx, s.tenant, session.owner, s.opened.Remove)
}

// EraseAll is [Store.Erase] for all the tenant's attachments.
func (s *Store) EraseAll(ctx context.Context) (store.Tally, error) {
	return s.erase(ctx, s.tenant.Prefix(layout.Attachments))
}

func (s *Store) erase(ctx context.Context, prefix string) (store.Tally, error) {
	defer s.opened.Forget(prefix)
	return s.objects.Erase(ctx, prefix)
}
