package lifecycle_test

import (
	"context"
	"iter"
	"runtime"
	"testing"
	"time"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
)

// A hugeStore lists any number of attachments, and holds only the policy. A third
// are expired base keys, a third young copies and a third young markers.
type hugeStore struct {
	*memstore.Backend
	objects int
}

func (hugeStore) Create(context.Context, string, store.Body) error { return nil }
func (hugeStore) Delete(context.Context, string) error             { return nil }

func (hugeStore) Stat(_ context.Context, key string) (store.Info, error) {
	if key[len(key)-65] == '/' {
		return store.Info{Key: key, Modified: time.Now().Add(-31 * day)}, nil
	}
	return store.Info{Key: key, Modified: time.Now()}, nil
}

func (b hugeStore) List(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		for n := 0; n < b.objects && prefix == attachments; n++ {
			base := attachmentKey("default", n)
			if !yield(b.Stat(ctx, [...]string{base, layout.NewCopy(base), layout.NewMarker(base)}[n%3])) {
				return
			}
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // a pool takes two collections to empty
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestSweepMemoryIsFlat(t *testing.T) {
	peak := func(objects int) (most int64) {
		m, err := lifecycle.New(hugeStore{newFixture(t, days(30, 0)).Backend, objects}, lifecycle.Options{})
		must(t, err)
		before, calls := liveHeap(), 0
		s, err := m.Sweep(t.Context(), lifecycle.SweepOptions{Progress: func(lifecycle.Summary) {
			if calls++; calls%1000 == 0 {
				most = max(most, liveHeap()-before)
			}
		}})
		must(t, err)
		if want := int64(objects+2) / 3; s.Attachments.Objects != want {
			t.Fatalf("%d deleted, want %d", s.Attachments.Objects, want)
		}
		t.Logf("%d objects: at most %d KiB live", objects, most>>10)
		return most
	}
	many := 100_000
	if testing.Short() {
		many = 30_000
	}
	if small, large := peak(10_000), peak(many); large > small*3/2 {
		t.Errorf("%d objects took %d bytes, against %d for 10,000", many, large, small)
	}
}
