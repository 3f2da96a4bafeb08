package simulation

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
)

// This file makes a host's calls, and keeps track of what each is owed.

// believedFor is how long a node that renews goes by what it last saw.
const believedFor = time.Hour

// A content is a sample in one run.
type content struct {
	sample
	calls map[*call]bool

	promised time.Time // a write or a Keep promised that it can be read until then
	renewed  time.Time // it was used, so it must not expire before then

	damaged   time.Time // when one of its objects last was
	disturbed time.Time // when one last went, or was damaged, other than by expiring

	erasing int  // calls of Erase under way
	writes  int  // objects stored other than by a renewal that arrived in time
	erased  bool // Erase has succeeded, and there has been no such write since it began
}

// A call is one that is under way.
type call struct {
	node, what string
	began      time.Time
	owed       time.Time // what was promised when it began
	until      time.Time // how long the content must last if it succeeds
	excused    bool      // the content was damaged or erased meanwhile
}

// A node is a host's process.
type node struct {
	*pannier.Pannier
	name       string
	clockError time.Duration
	cacheAge   time.Duration // 0 without caches
}

func (c *content) disturb() { c.renewed, c.disturbed = time.Time{}, time.Now() }

func (c *content) excuseCalls() {
	for call := range c.calls {
		call.excused = true
	}
}

func (w *world) contentOf(base string) *content {
	if i := slices.IndexFunc(w.contents, func(c *content) bool { return c.base == base }); i >= 0 {
		return w.contents[i]
	}
	return nil
}

func expires(by string) bool { return by == "bucket" || strings.HasPrefix(by, "sweeper") }

// sent notes a PUT that may or may not arrive.
func (w *world) sent(by, key string) {
	if k, _ := layout.Parse(key); k.Role == layout.Marker && !expires(by) {
		w.markersSent[key] = true
		w.contentOf(k.Base).disturb()
		if strings.HasPrefix(by, "user") {
			w.seen["renewals withdrawn"]++
		}
	}
}

func (w *world) created(c *content, o *object, late bool) {
	if o.Role == layout.Marker {
		return
	}
	if layout.IsRenewal(o.name) {
		w.seen["renewals"]++
	} else if o.Role == layout.Copy {
		w.seen["copies"]++
	}
	if late || !layout.IsRenewal(o.name) {
		c.writes++
		c.erased = false
	}
}

func (w *world) deleted(c *content, o *object, by string) {
	if o.Role == layout.Base && strings.HasPrefix(by, "sweeper") {
		w.seen["base keys swept"]++
	}
	if !expires(by) || time.Since(o.written) < w.firstAge {
		c.disturb()
	}
	w.audit(c)
}

// audit looks into the server, so that a loss counts even if no reader meets it.
func (w *world) audit(c *content) {
	switch now := time.Now(); {
	case len(w.readable(c)) > 0:
	case now.Before(c.promised):
		w.lose("%s is promised, and has no sound object", label(c.base))
	case now.Before(c.renewed):
		w.lose("%s is in use, and has no sound object", label(c.base))
	}
}

// auditErasure checks that no renewal has brought erased content back. A node
// that tried to withdraw its copy, and could not reach the store, is excused.
func (w *world) auditErasure(c *content) {
	for _, o := range w.readable(c) {
		c.erased = c.erased && !w.markersSent[layout.MarkerFor(o.name)]
	}
	for call := range c.calls {
		if call.what == "use" {
			return
		}
	}
	if c.erased && len(w.readable(c)) > 0 {
		w.lose("%s was erased, and is back", label(c.base))
	}
}

func (w *world) begin(n node, what string, c *content) *call {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	started := &call{
		node: n.name, what: what, began: now, owed: c.promised, excused: c.erasing > 0,
		until: now.Add(w.maxAge/4*3 + min(n.clockError, 0)),
	}
	c.calls[started] = true
	return started
}

// end judges a call's error.
func (w *world) end(done *call, c *content, err error) {
	delete(c.calls, done)
	w.log("%s: %s %s: %q", done.node, done.what, c, string(errcode.Of(err)))
	gone := slices.Contains([]errcode.Code{
		errcode.AttachmentNotFound, errcode.AttachmentDigestMismatch, errcode.SpillNotFound, errcode.SpillDigestMismatch,
	}, errcode.Of(err))
	owed := !done.excused && time.Now().Before(done.owed)
	switch {
	case gone && owed:
		w.lose("%s is promised, and %s got %v", c, done.node, err)
	case gone && done.what != "write":
		w.seen["calls on expired content"]++
	case err == nil && owed && done.what == "read":
		w.seen["reads of promised content"]++
	default:
		w.expect(done.node, err)
	}
}

func (c *content) String() string { return label(c.base) }

// expect notes any error but an outage.
func (w *world) expect(node string, err error) {
	if err != nil && !errors.Is(err, errcode.StoreUnavailable) {
		w.fault("%s got %v", node, err)
	}
}

func (w *world) publish(n node, c *content, keep bool) {
	what, do := "write", c.write
	if keep {
		what, do = "keep", c.keep
	}
	call := w.begin(n, what, c)
	err := do(context.Background(), n.Pannier)
	w.locked(func() {
		w.end(call, c, err)
		// Keep does not read back a spill that its node has checked within the cache's age.
		unchecked := keep && strings.HasPrefix(c.base, layout.Spills.Prefix()) && call.began.Sub(c.damaged) < n.cacheAge
		if err == nil && !call.excused && !unchecked {
			w.seen["promises"]++
			c.promised = later(c.promised, call.until)
			w.audit(c)
		}
	})
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (w *world) read(n node, c *content) {
	call := w.begin(n, "read", c)
	data, err := c.read(context.Background(), n.Pannier, false)
	w.locked(func() {
		if w.end(call, c, err); err == nil && !bytes.Equal(data, c.data) {
			w.fault("%s read wrong bytes", n.name)
		}
	})
}

// use reads content as a model's tool does, or renews it unread as a prompt does.
// Renewal is best effort, so it is owed only if nothing has lately gone wrong.
func (w *world) use(n node, c *content, read bool) {
	ctx, call := context.Background(), w.begin(n, "use", c)
	var err error
	if read {
		_, err = c.read(ctx, n.Pannier, true)
	} else {
		c.renew(ctx, n.Pannier)
	}
	w.must(n.FinishRenewals(ctx))
	w.locked(func() {
		w.end(call, c, err)
		w.auditErasure(c)
		calm := call.began.Sub(later(w.lastFailure[n.name], c.disturbed)) > believedFor
		stored := w.under(c.base)
		// Renewal believes a listing, so it does not notice damage.
		sound := !slices.ContainsFunc(stored, func(o *object) bool { return o.damaged })
		// Content that was missing may have been stored since by a PUT that came late.
		old := slices.ContainsFunc(w.readable(c), func(o *object) bool { return call.began.Sub(o.written) > believedFor })
		if err == nil && calm && sound && old {
			w.seen["uses that must renew"]++
			c.renewed = later(c.renewed, call.until)
		}
	})
}

// erase ends every promise made before it returns, whether or not it succeeds.
func (w *world) erase(n node, c *content, e erasure) {
	var writes int
	w.locked(func() {
		c.erasing++
		c.promised, writes = time.Time{}, c.writes
		c.excuseCalls()
		c.disturb()
	})
	_, err := c.erase(context.WithValue(context.Background(), erasureKey{}, e), n.Pannier)
	w.locked(func() {
		c.erasing--
		w.log("%s: erase %s: %q", n.name, c, string(errcode.Of(err)))
		if w.expect(n.name, err); err == nil && writes == c.writes {
			w.seen["erasures"]++
			c.erased = true
			w.auditErasure(c)
		}
	})
}
