// Package memstore is a [store.Backend] in memory, for tests. It counts calls,
// and lets a test damage, age and inspect what it holds. Of Pannier it imports
// only store.
package memstore

import (
	"bytes"
	"context"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pannier/pannier/store"
)

// Counts are the calls that a [Backend] has received.
type Counts struct {
	Create, Get, Stat, List, Delete int
	BytesRead                       int64 // asked for by Get
}

// A Backend holds objects in a map. Its zero value is empty, and on the real clock.
type Backend struct {
	// Now stamps new objects, if it is set.
	Now func() time.Time
	// Before, if it is set, runs ahead of each call, whose name is "create",
	// "get", "stat", "list" or "delete". Its error fails the call.
	Before func(ctx context.Context, call, key string) error

	mu      sync.Mutex
	objects map[string]object
	counts  Counts
}

type object struct {
	data     []byte
	modified time.Time
}

func (o object) info(key string) store.Info {
	return store.Info{Key: key, Size: int64(len(o.data)), Modified: o.modified}
}

// begin locks b, unless it returns an error.
func (b *Backend) begin(ctx context.Context, call, key string, check func(string) error) error {
	if err := check(key); err != nil {
		return err
	}
	if b.Before != nil {
		if err := b.Before(ctx, call, key); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	b.mu.Lock()
	return nil
}

// Create implements [store.Backend].
func (b *Backend) Create(ctx context.Context, key string, body store.Body) error {
	return b.write(ctx, key, body, false)
}

// Replace implements [store.Backend]. It counts as a "create".
func (b *Backend) Replace(ctx context.Context, key string, body store.Body) error {
	return b.write(ctx, key, body, true)
}

func (b *Backend) write(ctx context.Context, key string, body store.Body, replace bool) error {
	data := make([]byte, body.Size())
	if _, err := io.ReadFull(body.Reader(), data); err != nil {
		return err
	}
	if err := b.begin(ctx, "create", key, store.CheckKey); err != nil {
		return err
	}
	defer b.mu.Unlock()
	b.counts.Create++
	if _, taken := b.objects[key]; taken && !replace {
		return store.ErrExists
	}
	b.put(key, data)
	return nil
}

func (b *Backend) put(key string, data []byte) {
	if b.objects == nil {
		b.objects = make(map[string]object)
	}
	now := time.Now
	if b.Now != nil {
		now = b.Now
	}
	b.objects[key] = object{data, now()}
}

// Get implements [store.Backend].
func (b *Backend) Get(ctx context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	if err := b.begin(ctx, "get", key, store.CheckKey); err != nil {
		return nil, store.Info{}, err
	}
	defer b.mu.Unlock()
	b.counts.Get++
	o, ok := b.objects[key]
	if !ok {
		return nil, store.Info{}, store.ErrNotFound
	}
	offset, length := r.Within(int64(len(o.data)))
	b.counts.BytesRead += length
	return io.NopCloser(bytes.NewReader(o.data[offset : offset+length])), o.info(key), nil
}

// Stat implements [store.Backend].
func (b *Backend) Stat(ctx context.Context, key string) (store.Info, error) {
	if err := b.begin(ctx, "stat", key, store.CheckKey); err != nil {
		return store.Info{}, err
	}
	defer b.mu.Unlock()
	b.counts.Stat++
	o, ok := b.objects[key]
	if !ok {
		return store.Info{}, store.ErrNotFound
	}
	return o.info(key), nil
}

// List implements [store.Backend]. It lists one instant, in key order.
func (b *Backend) List(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		if err := b.begin(ctx, "list", prefix, store.CheckPrefix); err != nil {
			yield(store.Info{}, err)
			return
		}
		b.counts.List++
		var infos []store.Info
		for key, o := range b.objects {
			if strings.HasPrefix(key, prefix) {
				infos = append(infos, o.info(key))
			}
		}
		b.mu.Unlock()
		slices.SortFunc(infos, func(a, b store.Info) int { return strings.Compare(a.Key, b.Key) })
		for _, info := range infos {
			if !yield(info, nil) {
				return
			}
		}
	}
}

// Delete implements [store.Backend].
func (b *Backend) Delete(ctx context.Context, key string) error {
	if err := b.begin(ctx, "delete", key, store.CheckKey); err != nil {
		return err
	}
	defer b.mu.Unlock()
	b.counts.Delete++
	delete(b.objects, key)
	return nil
}

// TakeCounts returns the calls since it was last called.
func (b *Backend) TakeCounts() Counts {
	b.mu.Lock()
	defer b.mu.Unlock()
	counts := b.counts
	b.counts = Counts{}
	return counts
}

// Keys returns all keys, in order.
func (b *Backend) Keys() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(b.objects))
}

// Data returns a copy of an object's bytes.
func (b *Backend) Data(key string) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return bytes.Clone(b.objects[key].data)
}

// Set stores data under any key. An object that is there keeps its age, as it
// would if it were damaged.
func (b *Backend) Set(key string, data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if o, ok := b.objects[key]; ok {
		b.objects[key] = object{data, o.modified}
		return
	}
	b.put(key, data)
}

// Age makes every object older by d.
func (b *Backend) Age(d time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, o := range b.objects {
		b.objects[key] = object{o.data, o.modified.Add(-d)}
	}
}
