package spill

import (
	"context"
	"sync"

	"github.com/pannier/pannier/internal/storage/layout"
)

// An inventory is the texts that this node has lately seen a session hold. It lets
// a turn that names hundreds of spills make one request for them all, or none.
type inventory struct {
	listed bool // it began with a listing, so what it lacks is absent or newer than that

	mu  sync.Mutex
	ids map[layout.Digest]bool
}

func (v *inventory) has(id layout.Digest) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.ids[id]
}

func (v *inventory) add(id layout.Digest) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.ids[id] = true
}

func (v *inventory) len() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(v.ids)
}

// inventoryOf returns what is known of a session without a request, which may be nothing.
func (s *Store) inventoryOf(ns string) *inventory {
	key := s.tenant.Session(ns)
	v, known := s.inventories.Lookup(key)
	if !known {
		v = &inventory{ids: make(map[layout.Digest]bool)}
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
	v := &inventory{listed: true, ids: make(map[layout.Digest]bool, len(newest))}
	for base := range newest {
		v.ids[idOf(base)] = true
	}
	s.inventories.Put(key, v)
	return v, nil
}
