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
	"github.com/pannier/pannier/store"
)

// This file makes a host's calls, and keeps track of what each is owed.

// believedFor is how long a node that renews goes by what it last saw.
const believedFor = time.Hour

// A content is a sample in one run: what one owner has, or could have, of an image or a text.
type content struct {
	sample
	family []*content // every owner's of the same image or text, this one included
	calls  map[*call]bool

	held      bool      // it has an object that is not hidden, sound or not
	heldSince time.Time // when held last changed

	promised time.Time // a write or a Keep promised that it can be read until then
	renewed  time.Time // it was used, so it must not expire before then

	damaged   time.Time // when one of its objects last was
	disturbed time.Time // when one last went, or was damaged, other than by expiring

	erasing int  // calls of Erase under way
	writes  int  // objects stored other than by a renewal that arrived in time
	objects int  // objects stored in any way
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
	library    *pannier.Pannier
	name       string
	clockError time.Duration
	cacheAge   time.Duration // 0 without caches
}

// of returns the node's stores for a content's tenant.
func (n node) of(c *content) *pannier.Pannier { return ok(n.library.ForTenant(string(c.tenant))) }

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

// noteHeld is called after each change to a content's objects.
func (w *world) noteHeld(c *content) {
	if held := len(w.visible(c)) > 0; held != c.held {
		c.held, c.heldSince = held, time.Now()
	}
}

// reliedOn returns the contents that a use or a Keep for c's owner must extend, if
// that owner has had no object since the given time. It returns none if the answer has
// changed since then. For a spill it returns none, as the search among a scope's
// sessions has tests of its own.
func (c *content) reliedOn(since time.Time) (others []*content) {
	for _, other := range c.family {
		if c.isSpill() || c.held || other.heldSince.After(since) {
			return nil
		}
		if other.held {
			others = append(others, other)
		}
	}
	if i := slices.IndexFunc(others, func(o *content) bool { return o.session == "" }); i >= 0 {
		return others[i : i+1]
	}
	return others
}

func (w *world) created(c *content, o *object, by string, late bool) {
	w.noteHeld(c)
	if o.Role == layout.Marker {
		return
	}
	if c.objects++; layout.IsRenewal(o.name) {
		w.seen["renewals"]++
	} else if o.Role == layout.Copy {
		w.seen["copies"]++
	}
	if strings.HasPrefix(by, "user") && !layout.IsRenewal(o.name) {
		w.lose("%s made %s by using it", by, o)
	}
	if late || !layout.IsRenewal(o.name) {
		c.writes++
		c.erased = false
	}
}

func (w *world) deleted(c *content, o *object, by string) {
	w.noteHeld(c)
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
	for _, other := range c.family {
		for call := range other.calls {
			if call.what == "use" {
				return
			}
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
		until: now.Add(w.ageOf(c.tenant)/4*3 + min(n.clockError, 0)),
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

// publish makes a promise by a call of write, keep or adopt.
func (w *world) publish(n node, c *content, what string) {
	do := c.keep
	if what == "write" {
		do = c.write
	} else if what == "adopt" && c.adopt != nil {
		do = c.adopt
	}
	call := w.begin(n, what, c)
	err := do(context.Background(), n.of(c))
	w.locked(func() {
		w.end(call, c, err)
		// Keep does not read back a spill that its node has checked within the cache's age.
		unchecked := what != "write" && c.isSpill() && call.began.Sub(c.damaged) < n.cacheAge
		if err != nil || call.excused || unchecked {
			return
		}
		// With no session, Keep makes its promise on behalf of those who hold the attachment.
		owners := []*content{c}
		if what != "write" && c.session == "" && (!c.held || c.heldSince.After(call.began)) {
			owners = slices.DeleteFunc(c.reliedOn(call.began), func(o *content) bool { return o.erasing > 0 || o.disturbed.After(call.began) })
			w.seen["promises for other owners"] += len(owners)
		}
		for _, owner := range owners {
			w.seen["promises by "+what]++
			owner.promised = later(owner.promised, call.until)
			w.audit(owner)
		}
	})
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// read is for a node that does not renew. Any owner's promise is owed to it, and it
// must get nothing that every owner had erased before it began, whatever it has cached.
func (w *world) read(n node, c *content) {
	var witness *content
	var erased bool
	var writes int
	w.locked(func() {
		witness = slices.MaxFunc(c.family, func(a, b *content) int { return a.promised.Compare(b.promised) })
		erased, writes = w.allGone(c)
	})
	call := w.begin(n, "read", witness)
	data, err := c.read(context.Background(), n.of(c))
	w.locked(func() {
		if w.end(call, witness, err); err == nil && !bytes.Equal(data, c.data) {
			w.fault("%s read wrong bytes", n.name)
		}
		if _, writesNow := w.allGone(c); erased && writes == writesNow {
			if w.seen["reads of erased content"]++; err == nil {
				w.lose("%s read %s, which was erased", n.name, c)
			}
		}
	})
}

// allGone reports whether some owner has erased a content and none has an object left.
// It also counts the objects that were ever stored for it.
func (w *world) allGone(c *content) (gone bool, objects int) {
	gone = slices.ContainsFunc(c.family, func(o *content) bool { return o.erased })
	for _, other := range c.family {
		objects += other.objects
		gone = gone && !slices.ContainsFunc(w.objectsOf(other), func(o *object) bool { return o.Role != layout.Marker })
	}
	return gone, objects
}

// use reads content as a model's tool does, or renews it unread as a prompt does.
// Renewal is best effort, so it is owed only if nothing has lately gone wrong.
func (w *world) use(n node, c *content, read bool) {
	ctx, call := context.Background(), w.begin(n, "use", c)
	var err error
	if read {
		_, err = c.read(ctx, n.of(c))
	} else {
		c.renew(ctx, n.of(c))
	}
	w.must(n.library.FinishRenewals(ctx))
	w.locked(func() {
		w.end(call, c, err)
		for _, other := range c.family {
			w.auditErasure(other)
		}
		owners, lastTrouble := c.reliedOn(call.began.Add(-believedFor)), w.lastFailure[n.name]
		if owners == nil {
			owners = []*content{c}
		}
		for _, owner := range owners {
			lastTrouble = later(lastTrouble, owner.disturbed)
		}
		if err != nil || call.began.Sub(lastTrouble) <= believedFor {
			return
		}
		for _, owner := range owners {
			// Renewal believes a listing, so it does not notice damage.
			sound := !slices.ContainsFunc(w.objectsOf(owner), func(o *object) bool { return o.damaged })
			// Content that was missing may have been stored since by a PUT that came late.
			old := slices.ContainsFunc(w.readable(owner), func(o *object) bool { return call.began.Sub(o.written) > believedFor })
			if sound && old {
				if w.seen["uses that must renew"]++; owner != c {
					w.seen["uses that must renew for another owner"]++
				}
				owner.renewed = later(owner.renewed, call.until)
			}
		}
	})
}

// erase erases a content by its name, or else its whole session. That ends every
// promise made to those owners before it returns, whether or not it succeeds, and none
// that was made to any other.
func (w *world) erase(n node, c *content, e erasure) {
	targets, do := []*content{c}, c.erase
	if e.wholeSession && c.session != "" {
		targets = slices.DeleteFunc(slices.Clone(w.contents), func(o *content) bool { return o.tenant != c.tenant || o.session != c.session })
		do = func(ctx context.Context, p *pannier.Pannier) (store.Tally, error) {
			return p.EraseSession(ctx, c.session)
		}
	} else if e.wholeSession = false; !c.isSpill() {
		targets = c.family
	}
	writes := make(map[*content]int)
	w.locked(func() {
		for _, t := range targets {
			t.erasing++
			t.promised, writes[t] = time.Time{}, t.writes
			t.excuseCalls()
			t.disturb()
		}
	})
	_, err := do(context.WithValue(context.Background(), erasureKey{}, e), n.of(c))
	w.locked(func() {
		w.log("%s: erase %s, whole session %t: %q", n.name, c, e.wholeSession, string(errcode.Of(err)))
		w.expect(n.name, err)
		for _, t := range targets {
			if t.erasing--; err == nil && writes[t] == t.writes {
				w.seen["erasures"]++
				t.erased = true
				w.auditErasure(t)
			}
		}
		if err == nil && e.wholeSession && slices.ContainsFunc(c.family, func(o *content) bool { return time.Now().Before(o.promised) }) {
			w.seen["sessions erased while another held the same"]++
		}
	})
}
