package objects

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// These bound the jobs that run at once, and those that wait their turn. Any more
// are left for the content's next use.
const (
	maxWorkers = 32
	maxQueued  = 30_000
)

// A queue runs jobs in the background, one at a time for each name. Its zero value is
// empty, and it has goroutines only while it has jobs.
type queue struct {
	mu      sync.Mutex
	pending map[string]*job // waiting or running
	waiting []*job
	workers int
	slow    bool // a caller's wait has timed out, and the queue has not been empty since
}

type job struct {
	name string
	run  func()
	done chan struct{}
}

// add queues a job. It returns nil if one of that name is pending, or the queue is full.
func (q *queue) add(name string, run func()) *job {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.pending[name] != nil || len(q.waiting) >= maxQueued {
		return nil
	}
	if q.pending == nil {
		q.pending = make(map[string]*job)
	}
	j := &job{name, run, make(chan struct{})}
	q.pending[name], q.waiting = j, append(q.waiting, j)
	if q.workers < maxWorkers {
		q.workers++
		go q.work()
	}
	return j
}

// work runs waiting jobs, and ends when there are none.
func (q *queue) work() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		j := q.waiting[0]
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		q.mu.Unlock()
		j.run()
		q.mu.Lock()
		delete(q.pending, j.name)
		q.slow = q.slow && len(q.pending) > 0
		close(j.done)
	}
	q.workers--
}

// waitBriefly waits up to maxWait for some jobs. Once such a wait has timed out, no
// caller waits until the queue has been empty.
func (q *queue) waitBriefly(ctx context.Context, jobs []*job) {
	q.mu.Lock()
	slow := q.slow
	q.mu.Unlock()
	if slow || len(jobs) == 0 {
		return
	}
	patience, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if await(patience, jobs) != nil && ctx.Err() == nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.slow = len(q.pending) > 0
	}
}

// finish waits for the jobs that are pending now. Its only error is ctx's.
func (q *queue) finish(ctx context.Context) error {
	q.mu.Lock()
	jobs := slices.Collect(maps.Values(q.pending))
	q.mu.Unlock()
	return await(ctx, jobs)
}

func await(ctx context.Context, jobs []*job) error {
	for _, j := range jobs {
		select {
		case <-j.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
