package objects

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/cache"
	"github.com/pannier/pannier/internal/storage/layout"
)

const (
	// maxWait is the longest that a caller waits for its renewals.
	maxWait = 2 * time.Second
	// renewTimeout ends a renewal. It is long enough for the largest spill.
	renewTimeout = 30 * time.Minute
	// maxCopying bounds the renewals that transfer content at once.
	maxCopying = 8

	// recheckAfter is how long a renewer believes what it has seen of an object.
	// It is well under a quarter of the shortest maximum age.
	recheckAfter = time.Hour
	// retryAfter keeps a renewal that fails from being tried at every use.
	retryAfter = 5 * time.Minute
	// A use within steadyUse of the last does not wait for its renewal, because a
	// process that uses content again and again is not about to exit.
	steadyUse = 5 * time.Minute
)

// A Renewer keeps content from expiring while it is in use. It decides when a
// renewal is worth a request, and keeps callers from waiting long for one.
type Renewer struct {
	store   *Store
	off     bool
	paused  *cache.Cache[time.Time] // by base key or tenant: the time before which no renewal is tried
	inUse   *cache.Cache[struct{}]  // the base keys that are in steady use
	copying *semaphore.Weighted
}

// NewRenewer returns a renewer of a store's content. If off is set, it does nothing.
func NewRenewer(s *Store, off bool) *Renewer {
	return &Renewer{
		store: s, off: off, copying: semaphore.NewWeighted(maxCopying),
		paused: cache.New(cache.Config[time.Time]{MaxBytes: 16 << 20, MaxAge: recheckAfter, Now: s.now}),
		inUse:  cache.New(cache.Config[struct{}]{MaxBytes: 16 << 20, MaxAge: steadyUse, WhileUsed: true, Now: s.now}),
	}
}

type withoutRenewalKey struct{}

// WithoutRenewal returns a context for reads that are no use of the content, such as an export's.
func WithoutRenewal(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutRenewalKey{}, true)
}

// Renew renews those of a tenant's contents that are not known to be young, or gone.
// It waits a short time for that, and any renewal that takes longer goes on in the
// background. Its only error is ctx's.
func (r *Renewer) Renew(ctx context.Context, tenant layout.Tenant, contents ...Content) error {
	if r.off || ctx.Err() != nil || ctx.Value(withoutRenewalKey{}) != nil || r.isPaused(string(tenant)) {
		return ctx.Err()
	}
	type dueContent struct {
		Content
		inUse bool
	}
	var due []dueContent
	var unseen []string
	for _, c := range contents {
		_, inUse := r.inUse.Lookup(c.Base)
		if !inUse {
			r.inUse.Put(c.Base, struct{}{})
		}
		if r.isDue(c.Base) {
			due = append(due, dueContent{c, inUse})
			if _, seen := r.store.live.recent(c.Base); !seen {
				unseen = append(unseen, c.Base)
			}
		}
	}
	if len(due) == 0 {
		return nil
	}
	background := context.WithoutCancel(ctx)
	lookUp := once(func() error {
		ctx, cancel := context.WithTimeout(background, renewTimeout)
		defer cancel()
		_, err := r.store.lookUp(ctx, unseen, func() {})
		return err
	})
	var awaited []*job
	for _, c := range due {
		j := r.store.background.add(c.Base, func() { r.run(background, tenant, c.Content, lookUp) })
		if j != nil && !c.inUse {
			awaited = append(awaited, j)
		}
	}
	if !r.store.presence.inOutage() {
		r.store.background.waitBriefly(ctx, awaited)
	}
	return ctx.Err()
}

// Finish waits for the work that is going on in the background. Its only error is ctx's.
func (r *Renewer) Finish(ctx context.Context) error { return r.store.background.finish(ctx) }

// isDue reports whether a use of content is worth a request. A history may go on
// naming content that is gone, which is then not looked for at every turn.
func (r *Renewer) isDue(base string) bool {
	return !r.store.knownYoung(base) && !r.store.knownGone(base) && !r.isPaused(base)
}

// run is one renewal. It starts with the bulk lookup that all renewals of one call share.
func (r *Renewer) run(ctx context.Context, tenant layout.Tenant, c Content, lookUp func() error) {
	err := lookUp()
	if err == nil && r.isDue(c.Base) && !r.isPaused(string(tenant)) {
		ctx, cancel := context.WithTimeout(ctx, renewTimeout)
		defer cancel()
		err = r.renew(ctx, c)
	}
	if now := r.store.now(); IsRefusal(err) {
		r.paused.Put(c.Base, now.Add(recheckAfter))
	} else if err != nil {
		r.paused.Put(c.Base, now.Add(retryAfter))
	}
}

// noteWrite returns the outcome of a write under a base key. If it was denied, the
// credentials are read-only, so all the tenant's renewals are paused. Any other refusal
// may concern one object, such as an archived one, and must not let the rest expire.
func (r *Renewer) noteWrite(base string, err error) error {
	if errors.Is(err, errcode.StoreDenied) {
		key, _ := layout.Parse(base)
		r.paused.Put(string(key.Tenant), r.store.now().Add(recheckAfter))
	}
	return err
}

// once is [sync.OnceValue] for a function that makes requests. Its callers wait on a
// channel, because the fake clock of a test stands still while anyone waits on a lock.
func once(f func() error) func() error {
	var started atomic.Bool
	var err error
	done := make(chan struct{})
	return func() error {
		if !started.Swap(true) {
			err = f()
			close(done)
		}
		<-done
		return err
	}
}

func (r *Renewer) isPaused(name string) bool {
	until, _ := r.paused.Lookup(name)
	return r.store.now().Before(until)
}

// IsRefusal reports whether the store turned a request down, and would do so again.
func IsRefusal(err error) bool {
	return errors.Is(err, errcode.StoreDenied) || errors.Is(err, errcode.StoreMisconfigured)
}
