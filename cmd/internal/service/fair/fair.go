// Package fair divides something scarce, such as bytes or turns at some work,
// among tenants. It imports only the standard library.
//
// One rule keeps any tenant from shutting out the rest: the more a tenant holds,
// the more it must leave free. Alone it can reach the pool's share. Several busy
// tenants settle at equal parts, and together still leave room for a newcomer.
package fair

import (
	"context"
	"slices"
	"sync"
)

// A Pool is a number of units that tenants hold for a while. It is safe for
// concurrent use.
type Pool struct {
	size, share int64

	mu      sync.Mutex
	used    int64
	held    map[string]int64 // by tenant
	waiting []*claim         // in order of arrival
}

type claim struct {
	tenant  string
	units   int64
	granted chan struct{}
}

// New returns a pool of size units, of which one tenant alone may hold share.
// Both are raised to at least one.
func New(size, share int64) *Pool {
	return &Pool{size: max(size, 1), share: max(share, 1), held: make(map[string]int64)}
}

// Take waits until the tenant may hold n more units, or until ctx ends. Units
// that are free at once are granted even if ctx has ended. A claim above the
// share counts as the share, so that large work runs alone instead of never.
//
// Calling release again does nothing. A holder must not wait on the same pool a
// second time, or two holders may wait for each other.
func (p *Pool) Take(ctx context.Context, tenant string, n int64) (release func(), err error) {
	c := &claim{tenant: tenant, units: min(max(n, 1), p.share), granted: make(chan struct{})}
	p.change(func() { p.waiting = append(p.waiting, c) })
	select {
	case <-c.granted:
	case <-ctx.Done():
		p.change(func() {
			if i := slices.Index(p.waiting, c); i >= 0 {
				p.waiting, err = slices.Delete(p.waiting, i, i+1), ctx.Err()
			}
		})
	}
	if err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { p.change(func() { p.add(tenant, -c.units) }) }), nil
}

// change runs edit under the lock, and then grants every claim that it can.
func (p *Pool) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	for i := p.next(); i >= 0; i = p.next() {
		c := p.waiting[i]
		p.waiting = slices.Delete(p.waiting, i, i+1)
		p.add(c.tenant, c.units)
		close(c.granted)
	}
}

// next returns the index of the claim to grant, or -1. The tenant that holds
// least goes first. Each tenant's own claims go in order, so that its small
// ones cannot starve a large one.
func (p *Pool) next() int {
	best := -1
	seen := make(map[string]bool)
	for i, c := range p.waiting {
		if !seen[c.tenant] && p.allows(c) && (best < 0 || p.held[c.tenant] < p.held[p.waiting[best].tenant]) {
			best = i
		}
		seen[c.tenant] = true
	}
	return best
}

// allows applies the package's rule. A tenant that holds nothing may take
// whatever is free.
func (p *Pool) allows(c *claim) bool {
	held, left := p.held[c.tenant], p.size-p.used-c.units
	if left < 0 || held == 0 {
		return left >= 0
	}
	// The products are floats, since counts of bytes would overflow.
	return float64(held+c.units)*float64(p.size-p.share) <= float64(left)*float64(p.share)
}

func (p *Pool) add(tenant string, units int64) {
	p.used += units
	if p.held[tenant] += units; p.held[tenant] == 0 {
		delete(p.held, tenant)
	}
}

// Size returns the number of units in the pool.
func (p *Pool) Size() int64 { return p.size }

// Used returns the number of units that are held.
func (p *Pool) Used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// Waiting returns the number of claims that have not been granted yet.
func (p *Pool) Waiting() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int64(len(p.waiting))
}
