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

// An inquiry is the moment before a request was sent. Its answer is no newer than that.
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

func (p *presence) get(key string) (answer, bool) {
	content, _ := layout.Split(key)
	return p.answers.Lookup(content)
}

// found records that an object was there.
func (p *presence) found(q inquiry, key string) { p.record(q, key, answer{q.at, key}) }

// missed records that a content had no object.
func (p *presence) missed(q inquiry, key string) { p.record(q, key, answer{asked: q.at}) }

func (p *presence) record(q inquiry, key string, a answer) {
	content, _ := layout.Split(key)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unanswered = time.Time{}
	// If this node has erased something meanwhile, the object may be gone already. The
	// answer is then kept as an old one, which serves only while the store is down.
	if q.erasures != p.erasures && !a.gone() {
		a.asked = time.Time{}
	}
	p.answers.Put(content, a)
}

// forget is for content of which this node has just erased an object.
func (p *presence) forget(key string) {
	content, _ := layout.Split(key)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erasures++
	p.answers.Remove(content)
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
