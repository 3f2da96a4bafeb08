// Package fair divides something scarce, such as bytes of memory, among tenants.
// It imports only the standard library.
//
// One rule keeps any tenant from shutting out the rest: the more a tenant holds,
// the more it must leave free. Alone it can reach the pool's share. Several busy
// tenants settle at equal parts, and together still leave room for a newcomer.
// The same rule keeps one kind of a tenant's work from shutting out its others.
package fair

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// A Pool is a number of units that tenants hold for a while. It is safe for
// concurrent use.
type Pool struct {
	size, share int64

	mu       sync.Mutex
	used     int64
	byTenant map[string]int64
	byQueue  map[Queue]int64
	waiting  []*claim // in order of arrival
}

// A Queue is a tenant's claims for one kind of work, which are granted in order.
// One that names a lane may hold at most half the pool.
type Queue struct{ Tenant, Lane string }

type claim struct {
	Queue
	units   int64
	granted chan struct{}
}

// New returns a pool of size units, of which one tenant alone may hold share.
// Both are raised to at least one.
func New(size, share int64) *Pool {
	return &Pool{size: max(size, 1), share: max(share, 1), byTenant: map[string]int64{}, byQueue: map[Queue]int64{}}
}

// Take waits until the queue may hold n more units, or until ctx ends. Units that
// are free at once are granted even if ctx has ended. A claim counts as at most
// half the pool, so that the largest work runs one at a time instead of never.
//
// Calling release again does nothing. Work that holds units must not wait on the
// same pool a second time, or two may wait for each other.
func (p *Pool) Take(ctx context.Context, q Queue, n int64) (release func(), err error) {
	c := &claim{Queue: q, units: max(min(n, p.size/2), 1), granted: make(chan struct{})}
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
	return sync.OnceFunc(func() { p.change(func() { p.add(q, -c.units) }) }), nil
}

// change runs edit under the lock, and then grants every claim that it can.
func (p *Pool) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	for c := p.next(); c != nil; c = p.next() {
		p.waiting = slices.DeleteFunc(p.waiting, func(other *claim) bool { return other == c })
		p.add(c.Queue, c.units)
		close(c.granted)
	}
}

// next returns the claim to grant, or nil. Whoever holds least goes first.
func (p *Pool) next() *claim {
	var firsts []*claim
	seen := make(map[Queue]bool)
	for _, c := range p.waiting {
		if !seen[c.Queue] {
			firsts, seen[c.Queue] = append(firsts, c), true
		}
	}
	slices.SortStableFunc(firsts, func(a, b *claim) int {
		return cmp.Or(cmp.Compare(p.byTenant[a.Tenant], p.byTenant[b.Tenant]), cmp.Compare(p.byQueue[a.Queue], p.byQueue[b.Queue]))
	})
	// Busy queues would take back each unit as it came free, and a large claim would
	// never fit. So while a tenant that holds little is waiting in a queue that holds
	// nothing, a busy queue is granted more only up to an eighth of the pool.
	blocked := false
	for _, c := range firsts {
		held := p.byQueue[c.Queue]
		if p.allows(c) && (!blocked || held == 0 || held+c.units <= p.size/8) {
			return c
		}
		blocked = blocked || held == 0 && p.byTenant[c.Tenant] <= p.size/8
	}
	return nil
}

// allows reports whether granting a claim would leave enough free. A tenant must leave
// free an amount in proportion to what it holds, and a lane as much as it holds.
func (p *Pool) allows(c *claim) bool {
	tenant, queue, left := p.byTenant[c.Tenant], p.byQueue[c.Queue], p.size-p.used-c.units
	switch {
	case tenant == 0:
		return left >= c.units/8 // a tenant's first claim need only leave room for much smaller ones
	case c.Lane != "" && queue > 0 && left < queue+c.units:
		return false
	}
	// The products are floats, since counts of bytes would overflow.
	return left >= 0 && float64(tenant+c.units)*float64(p.size-p.share) <= float64(left)*float64(p.share)
}

func (p *Pool) add(q Queue, units int64) {
	p.used += units
	if p.byTenant[q.Tenant] += units; p.byTenant[q.Tenant] == 0 {
		delete(p.byTenant, q.Tenant)
	}
	if p.byQueue[q] += units; p.byQueue[q] == 0 {
		delete(p.byQueue, q)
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
