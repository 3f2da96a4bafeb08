// Package flight collapses equal concurrent calls into one.
//
// It differs from x/sync/singleflight in that the work runs on a caller's own
// goroutine, context and memory, and never outlives that caller. If it fails
// for a reason of that caller's own, such as cancellation, another takes over.
// Of Pannier it imports only errcode.
package flight

import (
	"context"
	"sync"

	"github.com/pannier/pannier/errcode"
)

// A Group runs one call at a time for each key. Its zero value is ready to use.
type Group[V any] struct {
	mu    sync.Mutex
	calls map[string]*call[V]
}

type call[V any] struct {
	done   chan struct{}
	value  V
	err    error
	shared bool // the outcome holds for every caller
}

// Do returns the outcome of work, or of a call for the same key that was
// already running. Success and failures of the store are shared; after any
// other failure, those waiting try for themselves.
func (g *Group[V]) Do(ctx context.Context, key string, work func() (V, error)) (V, error) {
	for ctx.Err() == nil {
		c, running := g.join(key)
		if !running {
			return g.run(key, c, work)
		}
		select {
		case <-c.done:
			if c.shared {
				return c.value, c.err
			}
		case <-ctx.Done():
		}
	}
	var none V
	return none, ctx.Err()
}

func (g *Group[V]) join(key string) (c *call[V], running bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c, running = g.calls[key]; !running {
		if g.calls == nil {
			g.calls = make(map[string]*call[V])
		}
		c = &call[V]{done: make(chan struct{})}
		g.calls[key] = c
	}
	return c, running
}

func (g *Group[V]) run(key string, c *call[V], work func() (V, error)) (V, error) {
	defer func() {
		g.mu.Lock()
		delete(g.calls, key)
		g.mu.Unlock()
		close(c.done)
	}()
	c.value, c.err = work()
	code := errcode.Of(c.err)
	c.shared = c.err == nil || code == errcode.StoreUnavailable || code == errcode.StoreDenied || code == errcode.StoreMisconfigured
	return c.value, c.err
}
