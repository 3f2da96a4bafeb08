package spill

import (
	"github.com/pannier/pannier/internal/base/spool"
	"github.com/pannier/pannier/store"
)

// newSpool returns a spool that holds an object until it is complete. A spill's key
// is known only at its end, and a server may lock a key for as long as its upload takes.
func (s *Store) newSpool() *spool.Spool {
	return spool.New(spool.Config{
		InMemory: 1 << 20, Dir: s.tempDir, Prefix: "pannier-spool-",
		Failure: "the spill could not be written to this node's temp folder; free some space there, or point TMPDIR elsewhere",
	})
}

func bodyOf(sp *spool.Spool) store.Body {
	if memory, ok := sp.Memory(); ok {
		return store.BytesBody(memory)
	}
	return store.NewBody(sp.Reader(), sp.Size())
}
