package objects

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/cache"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/store"
)

const (
	// maxWait is the longest that a caller waits for its renewals.
	maxWait = 2 * time.Second
	// renewTimeout ends a renewal. It is long enough for the largest spill.
	renewTimeout = 30 * time.Minute
	// maxRenewing and maxQueued bound the renewals that run at once, and those
	// that wait their turn. Any more are left for the content's next use.
	maxRenewing = 8
	maxQueued   = 10_000

	// recheckAfter is how long a renewer believes what it has seen of an object.
	// It is well under a quarter of the shortest maximum age.
	recheckAfter = time.Hour
	// retryAfter keeps a renewal that fails from being tried at every use.
	retryAfter = 5 * time.Minute
)

// A Renewer keeps content from expiring while it is in use. It decides when a
// renewal is worth a request, and keeps callers from waiting long for one.
type Renewer struct {
	store  *Store
	off    bool
	paused *cache.Cache[time.Time] // by base key or tenant: the time before which no renewal is tried

	mu      sync.Mutex
	pending map[string]*renewal // queued or running, by base key
	queue   []*renewal
	workers int
	slow    bool // a caller's wait has timed out, so no caller waits until the queue is empty
}

type renewal struct {
	ctx     context.Context // the caller's values, without its deadline
	content Content
	done    chan struct{}
	err     error
}

// NewRenewer returns a renewer of a store's content. If off is set, it does nothing.
func NewRenewer(s *Store, off bool) *Renewer {
	return &Renewer{
		store: s, off: off, pending: make(map[string]*renewal),
		paused: cache.New(cache.Config[time.Time]{MaxBytes: 16 << 20, MaxAge: recheckAfter, Now: s.now}),
	}
}

// Renew renews those of a tenant's contents that are not known to be young. It
// waits a short time for that, and any renewal that takes longer goes on in the
// background. The error is that of the first renewal that was seen to fail.
func (r *Renewer) Renew(ctx context.Context, tenant layout.Tenant, contents ...Content) error {
	if r.off || r.isPaused(string(tenant)) {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	started, wait := r.start(context.WithoutCancel(ctx), contents)
	if !wait {
		return nil
	}
	patience, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if await(patience, started) != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.slow = r.slow || ctx.Err() == nil && len(r.pending) > 0
		return ctx.Err()
	}
	for _, job := range started {
		if job.err != nil {
			return job.err
		}
	}
	return nil
}

// Finish waits for the renewals that are under way. Its only error is ctx's.
func (r *Renewer) Finish(ctx context.Context) error {
	r.mu.Lock()
	jobs := make([]*renewal, 0, len(r.pending))
	for _, job := range r.pending {
		jobs = append(jobs, job)
	}
	r.mu.Unlock()
	return await(ctx, jobs)
}

func await(ctx context.Context, jobs []*renewal) error {
	for _, job := range jobs {
		select {
		case <-job.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// start queues the renewals that are due, and says whether to wait for them.
func (r *Renewer) start(ctx context.Context, contents []Content) (started []*renewal, wait bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range contents {
		if r.pending[c.Base] != nil || len(r.queue) >= maxQueued || r.isPaused(c.Base) || r.knownYoung(c.Base) {
			continue
		}
		job := &renewal{ctx: ctx, content: c, done: make(chan struct{})}
		r.pending[c.Base] = job
		r.queue = append(r.queue, job)
		started = append(started, job)
		if r.workers < maxRenewing {
			r.workers++
			go r.work()
		}
	}
	return started, len(started) > 0 && !r.slow
}

// work runs queued renewals, and ends when there are none.
func (r *Renewer) work() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.queue) > 0 {
		job := r.queue[0]
		r.queue[0], r.queue = nil, r.queue[1:]
		r.mu.Unlock()
		job.err = r.run(job.ctx, job.content)
		r.mu.Lock()
		delete(r.pending, job.content.Base)
		r.slow = r.slow && len(r.pending) > 0
		close(job.done)
	}
	r.workers--
}

func (r *Renewer) run(ctx context.Context, c Content) error {
	key, _ := layout.Parse(c.Base)
	if r.isPaused(string(key.Tenant)) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	err := r.store.renew(ctx, c)
	switch now := r.store.now(); {
	case isRefusal(err): // as with read-only credentials
		r.paused.Put(string(key.Tenant), now.Add(recheckAfter))
	case errors.Is(err, store.ErrNotFound): // a history can name expired content for ever
		r.paused.Put(c.Base, now.Add(recheckAfter))
	case err != nil:
		r.paused.Put(c.Base, now.Add(retryAfter))
	}
	return err
}

// knownYoung reports whether this node can tell, without a request, that content is young.
func (r *Renewer) knownYoung(base string) bool {
	live, seen := r.store.live.recent(base)
	if !seen {
		return false
	}
	now := r.store.now()
	terms, known := r.store.policy.Remembered()
	return now.Sub(live.Modified) < policy.AlwaysYoung || known && terms.Young(live.Modified, now)
}

func (r *Renewer) isPaused(name string) bool {
	until, _ := r.paused.Lookup(name)
	return r.store.now().Before(until)
}

// isRefusal reports whether the store turned a request down, and would again.
func isRefusal(err error) bool {
	return errors.Is(err, errcode.StoreDenied) || errors.Is(err, errcode.StoreMisconfigured)
}
