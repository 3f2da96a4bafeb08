// Package budget bounds the memory that concurrent work may hold. It imports
// no other package of Pannier.
package budget

import (
	"context"
	"math/bits"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// A Budget is a number of bytes, lent in order of arrival. It is safe for
// concurrent use.
type Budget struct {
	total int64
	free  *semaphore.Weighted

	// lanes limit what the jobs of each size may hold or queue for together. The
	// work of the jobs in one lane differs by less than a factor of four.
	lanes    [33]*semaphore.Weighted
	laneSize int64

	// Waited, if it is set before the budget is used, is told how long each call
	// of [Budget.AcquireFairly] waited.
	Waited func(time.Duration)
}

// New returns a budget of the given size, which is at least one byte.
func New(bytes int64) *Budget {
	bytes = max(bytes, 1)
	b := &Budget{total: bytes, free: semaphore.NewWeighted(bytes), laneSize: bytes - bytes/4}
	for i := range b.lanes {
		b.lanes[i] = semaphore.NewWeighted(b.laneSize)
	}
	return b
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

// AcquireFairly is [Budget.Acquire] for jobs that differ greatly in how long they
// run. Work measures that, in any unit, such as pixels.
//
// Jobs of about the same work wait among themselves for three quarters of the
// budget, and only then join the common queue. So however many large jobs have
// arrived, a small one finds room beside them, or waits for one that takes more
// than their share. No job is passed over for ever.
func (b *Budget) AcquireFairly(ctx context.Context, n, work int64) (release func(), err error) {
	if b.Waited != nil {
		defer func(start time.Time) { b.Waited(time.Since(start)) }(time.Now())
	}
	lane, share := b.lanes[bits.Len64(uint64(work))/2], min(max(n, 0), b.laneSize)
	if err := lane.Acquire(ctx, share); err != nil {
		return nil, err
	}
	releaseBytes, err := b.Acquire(ctx, n)
	if err != nil {
		lane.Release(share)
		return nil, err
	}
	return sync.OnceFunc(func() {
		releaseBytes()
		lane.Release(share)
	}), nil
}
