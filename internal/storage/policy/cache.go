package policy

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pannier/pannier/internal/base/flight"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

const (
	// AlwaysYoung is the age below which an object is young under any policy.
	AlwaysYoung = Day / 4

	// cacheFor is how long a writer may go on using a policy that has changed,
	// and recentFor is the same for a renewal by use.
	cacheFor  = 5 * time.Minute
	recentFor = time.Hour

	// settleFor is how long after a change the policy before it may still delete
	// things: a sweep may be under way, and a bucket can take a day to drop an old rule.
	settleFor = 2 * Day
)

// Young reports whether an object can be relied on to last three quarters of
// its tenant's maximum age from now.
func (t Terms) Young(object store.Info, now time.Time) bool {
	age := now.Sub(object.Modified)
	if age < AlwaysYoung {
		return true
	}
	// Nothing records the policy before this one, so it may have been the shortest.
	if object.Modified.Before(t.Lengthened) && now.Sub(t.Lengthened) < settleFor {
		return false
	}
	key, _ := layout.Parse(object.Key)
	maxAge := t.MaxAge(key)
	return maxAge == 0 || age < maxAge/4
}

// A Cache holds the stored policy, so that a write need not read it each time.
type Cache struct {
	backend store.Backend
	now     func() time.Time
	loads   flight.Group[Terms]

	mu        sync.Mutex
	terms     Terms
	asked     time.Time
	confirmed bool // the last request found a policy, and read it twice
}

// NewCache returns an empty cache.
func NewCache(b store.Backend, now func() time.Time) *Cache { return &Cache{backend: b, now: now} }

// Current returns the terms that a promise must go by.
func (c *Cache) Current(ctx context.Context) (Terms, error) {
	c.mu.Lock()
	terms, fresh := c.terms, c.confirmed && c.now().Sub(c.asked) < cacheFor
	c.mu.Unlock()
	if fresh {
		return terms, nil
	}
	return c.load(ctx, true)
}

// Recent returns the terms for a renewal by use, which promises nothing. They
// may be an hour old, even if they say that there is no policy.
func (c *Cache) Recent(ctx context.Context) (Terms, error) {
	return c.loads.Do(ctx, "", func() (Terms, error) {
		if terms, ok := c.Remembered(); ok {
			return terms, nil
		}
		return c.load(ctx, false)
	})
}

// Remembered returns the cached terms, and whether [Cache.Recent] would still use them.
func (c *Cache) Remembered() (Terms, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.terms, c.now().Sub(c.asked) < recentFor
}

func (c *Cache) load(ctx context.Context, confirm bool) (Terms, error) {
	asked := c.now()
	terms, err := read(ctx, c.backend, confirm)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		c.terms = terms
	case errors.Is(err, store.ErrNotFound):
		// A bucket's rules outlast a policy that was deleted, so a shorter age that was
		// seen earlier still holds.
		p := &c.terms.Policy
		p.AttachmentDays, p.SpillDays = shortest(p.AttachmentDays, DefaultDays), shortest(p.SpillDays, DefaultDays)
	default:
		return Terms{}, err
	}
	c.asked, c.confirmed = asked, confirm && err == nil
	return c.terms, nil
}
