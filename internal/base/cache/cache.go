// Package cache keeps values in memory, bounded in bytes and in age, and loads
// each key once at a time. Values are shared, so they must not be changed. Of
// Pannier it imports only flight and observe.
package cache

import (
	"context"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pannier/pannier/internal/base/flight"
	"github.com/pannier/pannier/observe"
)

const (
	// DefaultAge is how long an entry is served if the host sets no age.
	DefaultAge = 15 * time.Minute

	// overhead is charged for each entry, so that tiny values are bounded too.
	overhead = 512
)

// Config sets up a [Cache].
type Config[V any] struct {
	Name     string // for events
	MaxBytes int64  // negative holds nothing
	MaxAge   time.Duration
	Size     func(V) int64 // may be nil if the values are small

	// WhileUsed counts MaxAge from an entry's last use, not from its loading.
	WhileUsed bool
	// EvictAtRandom makes room by dropping any entry, not the least recently
	// used. Every turn of a conversation asks for the same keys in the same
	// order, and if they do not all fit, the least recently used is the next wanted.
	EvictAtRandom bool

	// Patience, if it is set, tells how long a caller will wait for its load. Only
	// callers for whom it is the same share one.
	Patience func(context.Context) time.Duration

	Now  func() time.Time
	Hook observe.Hook
}

// A Cache is safe for concurrent use. It starts no goroutine.
type Cache[V any] struct {
	config Config[V]
	loads  flight.Group[V]

	mu      sync.Mutex
	entries map[string]*entry[V]
	byUse   *simplelru.LRU[string, *entry[V]] // the same entries, in the order of their use
	bytes   int64
	forgets int // counts calls of Forget, so that a load can tell that one ran meanwhile
}

type entry[V any] struct {
	value   V
	size    int64
	expires time.Time
}

// New returns an empty cache.
func New[V any](config Config[V]) *Cache[V] {
	c := &Cache[V]{config: config, entries: make(map[string]*entry[V])}
	// NewLRU fails only for a size below one.
	c.byUse, _ = simplelru.NewLRU(math.MaxInt, func(key string, e *entry[V]) {
		c.bytes -= e.size
		delete(c.entries, key)
	})
	return c
}

// Get returns the key's value, calling load if there is none. Errors are not cached.
func (c *Cache[V]) Get(ctx context.Context, key string, load func() (V, error)) (V, error) {
	c.mu.Lock()
	forgets := c.forgets
	c.mu.Unlock()
	kind := observe.CacheHit
	var patience time.Duration
	if c.config.Patience != nil {
		patience = c.config.Patience(ctx)
	}
	// A load that began before the last Forget may return what was forgotten,
	// so this call does not share it.
	value, err := c.loads.Do(ctx, strconv.Itoa(forgets)+" "+patience.String()+" "+key, func() (V, error) {
		if value, ok := c.Lookup(key); ok {
			return value, nil
		}
		kind = observe.CacheMiss
		value, err := load()
		c.mu.Lock()
		defer c.mu.Unlock()
		if err == nil && forgets == c.forgets {
			c.put(key, value)
		}
		return value, err
	})
	if err == nil || kind == observe.CacheMiss {
		c.config.Hook.Emit(observe.Event{Kind: kind, Name: c.config.Name})
	}
	return value, err
}

// Lookup returns the key's value, if there is one. It reports no event.
func (c *Cache[V]) Lookup(key string) (value V, ok bool) {
	now := c.config.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if _, oldest, ok := c.byUse.GetOldest(); !ok || now.Before(oldest.expires) {
			break
		}
		c.byUse.RemoveOldest()
	}
	e, ok := c.byUse.Get(key)
	if !ok || !now.Before(e.expires) {
		c.byUse.Remove(key)
		return value, false
	}
	if c.config.WhileUsed {
		e.expires = now.Add(c.config.MaxAge)
	}
	return e.value, true
}

// Put sets the key's value.
func (c *Cache[V]) Put(key string, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.put(key, value)
}

func (c *Cache[V]) put(key string, value V) {
	c.byUse.Remove(key)
	e := &entry[V]{value: value, size: overhead, expires: c.config.Now().Add(c.config.MaxAge)}
	if c.config.Size != nil {
		e.size += c.config.Size(value)
	}
	if e.size > c.config.MaxBytes {
		return
	}
	for c.bytes+e.size > c.config.MaxBytes {
		c.byUse.Remove(c.victim())
	}
	c.byUse.Add(key, e)
	c.entries[key] = e
	c.bytes += e.size
}

// victim returns the key to drop when there is no room.
func (c *Cache[V]) victim() string {
	if c.config.EvictAtRandom {
		for key := range c.entries { // Go starts each walk of a map at a random place
			return key
		}
	}
	key, _, _ := c.byUse.GetOldest()
	return key
}

// Remove drops one key.
func (c *Cache[V]) Remove(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byUse.Remove(key)
}

// Forget drops every key that starts with prefix, and keeps loads that are
// running from putting one back.
func (c *Cache[V]) Forget(prefix string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forgets++
	for key := range c.entries {
		if strings.HasPrefix(key, prefix) {
			c.byUse.Remove(key)
		}
	}
}
