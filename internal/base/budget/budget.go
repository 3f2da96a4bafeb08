// Package budget bounds the memory that concurrent work may hold. It imports
// no other package of Pannier.
package budget

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A Budget is a number of bytes, lent in order of arrival. It is safe for
// concurrent use.
type Budget struct {
	total int64
	free  *semaphore.Weighted
}

// New returns a budget of the given size, which is at least one byte.
func New(bytes int64) *Budget {
	bytes = max(bytes, 1)
	return &Budget{total: bytes, free: semaphore.NewWeighted(bytes)}
}

// Acquire waits until n bytes are free or ctx ends. A request above the whole
// budget takes all of it, so that the work runs alone instead of never.
// Calling release again does nothing.
//
// A holder must release before it acquires again, or two may wait on each other.
func (b *Budget) Acquire(ctx context.Context, n int64) (release func(), err error) {
	n = min(max(n, 0), b.total)
	if err := b.free.Acquire(ctx, n); err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() { b.free.Release(n) }), nil
}
