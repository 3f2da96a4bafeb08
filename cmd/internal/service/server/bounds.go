package server

import (
	"context"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/service/fair"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/query"
)

// bounds keep a replica within its memory, and share it fairly among tenants.
//
// A request first receives its body, into a temporary file, so a slow sender holds
// only its place among the requests. It then works out how much memory it needs,
// reserves that once, and gives it back when it has been answered. Each tenant has
// a queue for each [lane], and the more a tenant or a queue holds, the more it must
// leave free. Requests that need more than half the pool run one at a time. The
// library's caches and pixels have fixed shares of their own, in [libraryOptions].
type bounds struct {
	requests  *fair.Pool // in flight; more are refused at once
	memory    *fair.Pool // in bytes
	processes *fair.Pool // children that run jq, whose memory is not this process's
}

// A lane is a kind of work. A request waits only behind its own tenant's requests
// in the same lane, so a page is not held up by uploads, nor a turn by downloads.
type lane struct {
	name    string
	buffers int64 // what each request needs, whatever the size of its content
}

var (
	quickLane    = lane{"quick", 2 << 20}    // a page, a short spill, signing links, erasing
	scanLane     = lane{"scan", 12 << 20}    // saving, searching, copying or listing content of any size
	mediaLane    = lane{"media", 4 << 20}    // uploads, stows, restores and prompts
	downloadLane = lane{"download", 3 << 20} // replies that a browser or a user reads at their own pace
)

// scaled returns a figure for the default memory, in proportion to the actual one.
func (c Config) scaled(n int64) int64 { return n * (c.Memory >> 20) / (defaultMemory >> 20) }

func newBounds(c Config) bounds {
	requests, memory := int64(c.MaxRequests), c.scaled(176<<20)
	return bounds{
		// Each of a tenant's running builds keeps a request in flight, so it may have most of them.
		requests:  fair.New(requests, requests-requests/8),
		memory:    fair.New(memory, memory*3/4),
		processes: fair.New(3, 2),
	}
}

func libraryOptions(c Config, hook observe.Hook) pannier.Options {
	return pannier.Options{
		AttachmentLimits: c.AttachmentLimits, SpillLimits: c.SpillLimits, NoRenew: c.NoRenew, Hook: hook,
		// Each of these includes the next. The last holds the base64 of the largest default
		// request, so a host that has a replica to itself has none encoded twice.
		CacheBytes: c.scaled(160 << 20), MessageCacheBytes: c.scaled(140 << 20), Base64CacheBytes: c.scaled(32 << 20),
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

// SpareThreads is what a replica adds to its cores for GOMAXPROCS: about as many as can be
// converting and scanning at once. Without them, Go's scheduler puts a small request behind
// every busy goroutine after each read from the network. With them, the kernel does the
// scheduling, and it soon runs a thread that has been waiting.
const SpareThreads = 32

// take holds n units of a pool until the call ends, or fails with OVERLOADED once
// the timeout has passed.
func (c *call) take(pool *fair.Pool, lane string, n int64, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	release, err := pool.Take(ctx, fair.Queue{Tenant: c.grant.Tenant, Lane: lane}, n)
	if err == nil {
		c.atEnd(release)
	} else if c.ctx.Err() == nil {
		err = errcode.New(problem.Overloaded, "the service, or this tenant's share of it, is busy with other requests; try again")
	}
	return err
}

// reserve waits for a lane's buffers and so many bytes of content. A call reserves
// at most once. One that has read a bad parameter fails here, before any work.
func (c *call) reserve(l lane, content int64) error {
	if c.parameters.err != nil {
		return c.parameters.err
	}
	return c.take(c.bounds.memory, l.name, l.buffers+content, c.config.QueueTimeout)
}

// reserveQuery waits for a child process, and for the memory to feed it a spill.
func (c *call) reserveQuery() error {
	if err := c.take(c.bounds.processes, "", 1, c.config.QueueTimeout); err != nil {
		return err
	}
	return c.reserve(scanLane, 0)
}
