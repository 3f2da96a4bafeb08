package wrap

import (
	"context"
	"sync"
	"time"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
)

// A request is what is remembered of a client's request until its response.
type request struct {
	method    string
	stateless bool               // it is of revision 2026-07-28 or later
	stop      context.CancelFunc // set only if Pannier answers it
	audience  audience
	cancelled bool
}

// pending holds the client's requests that have no response yet.
type pending struct {
	mu       sync.Mutex
	requests map[wire.ID]request
}

func (p *pending) add(id wire.ID, req request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests[id] = req
}

// take removes a request. It returns the zero request if the id is unknown.
func (p *pending) take(id wire.ID) request {
	p.mu.Lock()
	defer p.mu.Unlock()
	req, _ := wire.Take(p.requests, id)
	return req
}

// cancel reports whether a request is Pannier's own, and if so stops it. One for
// the server is still remembered, since its response may already be on the way.
func (p *pending) cancel(id wire.ID) (own bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	req, known := p.requests[id]
	if known {
		req.cancelled = true
		p.requests[id] = req
	}
	if req.stop != nil {
		req.stop()
	}
	return req.stop != nil
}

// wait returns when no response is expected, or when ctx ends.
func (p *pending) wait(ctx context.Context) {
	for p.expectsResponse() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}

func (p *pending) expectsResponse() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, req := range p.requests {
		// A subscription stays open for as long as the client does.
		if !req.cancelled && req.method != "subscriptions/listen" {
			return true
		}
	}
	return false
}
