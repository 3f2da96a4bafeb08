package objects

import (
	"sync"
	"time"

	"github.com/pannier/pannier/internal/base/cache"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
)

// presence remembers what the store last said of each content, whoever owns it: that
// it is there, or that it is gone. Its methods take any key of the content.
type presence struct {
	now     func() time.Time
	answers *cache.Cache[answer]

	mu         sync.Mutex
	erasures   int       // counts this node's own
	unanswered time.Time // when the store last failed to answer; zero if it has answered since
}

// An answer is what the store said of one content.
type answer struct {
	asked time.Time
	key   string // of an object that was there, or "" if none was
}

func (a answer) gone() bool { return a.key == "" }

// An inquiry records the moment before a request is sent. The answer is dated then, since
// the store may have changed while the reply was on its way.
type inquiry struct {
	at       time.Time
	erasures int
}

func newPresence(now func() time.Time) *presence {
	return &presence{now: now, answers: cache.New(cache.Config[answer]{MaxBytes: 16 << 20, MaxAge: policy.Day, Now: now})}
}

func (p *presence) begin() inquiry {
	p.mu.Lock()
	defer p.mu.Unlock()
	return inquiry{p.now(), p.erasures}
}

func (p *presence) get(key string) (answer, bool) { return p.answers.Lookup(layout.ContentOf(key)) }

// found records that an object was there.
func (p *presence) found(q inquiry, key string) { p.record(q, key, answer{q.at, key}) }

// missed records that a content had no object.
func (p *presence) missed(q inquiry, key string) { p.record(q, key, answer{asked: q.at}) }

func (p *presence) record(q inquiry, key string, a answer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unanswered = time.Time{}
	// If this node has erased something meanwhile, the object may be gone already. The
	// answer is then kept as an old one, which serves only while the store is down.
	if q.erasures != p.erasures && !a.gone() {
		a.asked = time.Time{}
	}
	p.answers.Put(layout.ContentOf(key), a)
}

// forget drops the answer for a content, after this node has erased one of its objects.
func (p *presence) forget(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erasures++
	p.answers.Remove(layout.ContentOf(key))
}

// noteOutage records that the store failed to answer.
func (p *presence) noteOutage() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unanswered = p.now()
}

// inOutage reports whether the store failed to answer so lately that no caller should wait for it.
func (p *presence) inOutage() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.now().Sub(p.unanswered) < refreshAfter
}
