package spill

import (
	"context"
	"sync"

	"github.com/pannier/pannier/internal/storage/layout"
)

// An inventory is the texts that this node has lately seen a session hold. It lets
// a turn that names hundreds of spills make one request for them all, or none.
type inventory struct {
	listed bool     // it began with a listing, so a text that it lacks is absent, or was saved since by another node
	size   int      // how many texts the listing had
	ids    sync.Map // a set of layout.Digest
}

func (v *inventory) has(id layout.Digest) bool {
	_, ok := v.ids.Load(id)
	return ok
}

func (v *inventory) add(id layout.Digest) { v.ids.Store(id, nil) }

// inventoryOf returns what is known of a session without a request, which may be nothing.
func (s *Store) inventoryOf(ns string) *inventory {
	key := s.tenant.Session(ns)
	v, known := s.inventories.Lookup(key)
	if !known {
		v = new(inventory)
		s.inventories.Put(key, v)
	}
	return v
}

// takeInventory lists a session.
func (s *Store) takeInventory(ctx context.Context, ns string) (*inventory, error) {
	key := s.tenant.Session(ns)
	newest, err := s.objects.Survey(ctx, key)
	if err != nil {
		return nil, err
	}
	v := &inventory{listed: true, size: len(newest)}
	for base := range newest {
		v.add(idOf(base))
	}
	s.inventories.Put(key, v)
	return v, nil
}
