// Package ordered runs a stream's pieces on several cores and hands the results
// back in order, holding only a few at a time. It imports only the standard
// library.
package ordered

import "runtime"

// A Queue is used by one goroutine. Its zero value is empty.
type Queue[T any] struct{ pending []chan T }

// Full reports whether enough work is queued to keep the cores busy. The bound
// is low because each queued piece holds about half a megabyte, and a node may
// run many streams at once.
func (q *Queue[T]) Full() bool { return len(q.pending) >= min(2*Cores(), 8) }

// Cores returns how many goroutines can compute at once. The service sets
// GOMAXPROCS above that.
func Cores() int { return min(runtime.GOMAXPROCS(0), runtime.NumCPU()) }

// Len returns the number of results not yet taken.
func (q *Queue[T]) Len() int { return len(q.pending) }

// Go starts work, which must end by itself.
func (q *Queue[T]) Go(work func() T) {
	result := make(chan T, 1)
	q.pending = append(q.pending, result)
	go func() { result <- work() }()
}

// Next waits for the oldest result.
func (q *Queue[T]) Next() T {
	result := q.pending[0]
	q.pending = q.pending[1:]
	return <-result
}

// Drain waits for all work and drops the results.
func (q *Queue[T]) Drain() {
	for q.Len() > 0 {
		q.Next()
	}
}
