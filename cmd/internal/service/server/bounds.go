package server

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/service/fair"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/query"
	"github.com/pannier/pannier/store"
)

// bounds keep a replica within its memory, and share it fairly among tenants.
// The library's caches and decode budgets, sized by [libraryOptions], do the rest.
//
// A body is received before its request waits for anything, so a slow sender
// holds only its place among the requests. To rule out deadlock, a request takes
// from these pools in the order listed, and from each at most once.
type bounds struct {
	requests *fair.Pool // in flight; more are refused at once

	// Turns at work on images, which the next pool or the library's budgets measure.
	images *fair.Pool
	// Bytes of bodies that are being worked on, and of the prompts built from them.
	bodies *fair.Pool

	// Turns at work whose memory is small and fixed, whatever the size of the content.
	small     *fair.Pool // a page, a short spill, renewing or erasing one item
	scans     *fair.Pool // saving a long spill, searching, listing
	downloads *fair.Pool // sending a spill, at its client's pace
	queries   *fair.Pool // running jq, in a child process

	// Bytes of attachments that were asked for by id.
	opened *fair.Pool
}

// scaled returns a figure for the default memory, in proportion to the actual one.
func (c Config) scaled(n int64) int64 { return n * (c.Memory >> 20) / (DefaultMemory >> 20) }

func newBounds(c Config) bounds {
	// One tenant may hold two thirds of a pool.
	pool := func(size int64) *fair.Pool {
		size = max(c.scaled(size), 2)
		return fair.New(size, size*2/3)
	}
	// A tenant's running builds each keep a request in flight, so here it may hold more.
	requests := int64(c.MaxRequests)
	return bounds{
		requests: fair.New(requests, requests-requests/8),
		images:   pool(18), bodies: pool(96 << 20), opened: pool(48 << 20),
		small: pool(48), scans: pool(9), downloads: pool(18), queries: fair.New(3, 2), // more memory makes each query larger instead
	}
}

func (b bounds) byName() map[string]*fair.Pool {
	return map[string]*fair.Pool{
		"requests": b.requests, "images": b.images, "bodies": b.bodies, "opened": b.opened,
		"small": b.small, "scans": b.scans, "downloads": b.downloads, "queries": b.queries,
	}
}

func libraryOptions(c Config) pannier.Options {
	return pannier.Options{
		AttachmentLimits: c.AttachmentLimits, SpillLimits: c.SpillLimits, NoRenew: c.NoRenew,
		CacheBytes: c.scaled(160 << 20), MessageCacheBytes: c.scaled(140 << 20), Base64CacheBytes: c.scaled(16 << 20),
		DecodeMemory: c.scaled(64 << 20), DecodeLimit: c.scaled(128 << 20), LoadMemory: c.scaled(48 << 20),
	}
}

// queryLimits bound each child process that runs jq. Decoded JSON takes about ten
// times the memory of its text.
func queryLimits(c Config) query.Limits {
	return query.Limits{Memory: c.scaled(96 << 20), MaxDocumentBytes: c.scaled(8 << 20)}
}

// HeapLimit returns the garbage collector's limit for a process that is to stay
// under memory. It is well below, since one large allocation can overshoot it.
func HeapLimit(memory int64) int64 { return memory / 16 * 11 }

// SpareThreads is how many more goroutines than it has cores a replica should run
// at once: about one for each turn at images and scans. Go makes a small request
// wait behind all busy goroutines after each read from the network, whereas the
// kernel soon runs a thread that has been waiting.
const SpareThreads = 32

// wait takes n units of a pool for the call's tenant, or fails with OVERLOADED
// once the timeout has passed.
func (c *call) wait(pool *fair.Pool, n int64, timeout time.Duration) (release func(), err error) {
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	if release, err = pool.Take(ctx, c.grant.Tenant, n); err != nil && c.ctx.Err() == nil {
		err = errcode.New(problem.Overloaded, "the service, or this tenant's share of it, is busy with other requests; try again")
	}
	return release, err
}

// hold takes n units of a pool until the call ends. A call in which a bad
// parameter has been read fails here instead, before it waits or does any work.
func (c *call) hold(pool *fair.Pool, n int64) error {
	if c.parameters.err != nil {
		return c.parameters.err
	}
	release, err := c.wait(pool, n, c.config.QueueTimeout)
	if err == nil {
		c.atEnd(release)
	}
	return err
}

// An opening holds room for one attachment that is opened by its id. Only the
// store knows the size, so the room is taken when the store answers, just before
// the library allocates it.
type opening struct {
	call *call

	once    sync.Once
	release func()
	err     error
}

type openingKey struct{}

// newOpening returns an opening, and the context in which to open its attachment.
// The caller closes the opening.
func (c *call) newOpening() (*opening, context.Context) {
	o := &opening{call: c}
	return o, context.WithValue(c.ctx, openingKey{}, o)
}

// reserve takes the room, unless it is taken already or the opening is closed.
// A renewal can outlive its request, and must take nothing that is never released.
func (o *opening) reserve(size int64) error {
	o.once.Do(func() { o.release, o.err = o.call.wait(o.call.bounds.opened, size, o.call.config.QueueTimeout) })
	return o.err
}

func (o *opening) close() {
	if o.once.Do(func() {}); o.release != nil {
		o.release()
	}
}

// reserving is a backend that reports an attachment's size to the context's
// [opening], if it has one.
type reserving struct{ store.Backend }

func (b reserving) Get(ctx context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	body, info, err := b.Backend.Get(ctx, key, r)
	if o, ok := ctx.Value(openingKey{}).(*opening); ok && err == nil && strings.HasPrefix(key, layout.Attachments.Prefix()) {
		if err := o.reserve(info.Size); err != nil {
			body.Close()
			return nil, info, err
		}
	}
	return body, info, err
}
