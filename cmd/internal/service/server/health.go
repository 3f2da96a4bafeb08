package server

import (
	"context"
	"errors"
	"time"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

const (
	firstProbeTimeout = 3 * time.Second
	// laterProbeTimeout is within the second for which Kubernetes waits by default.
	laterProbeTimeout = 750 * time.Millisecond
)

var errDraining = errcode.New(problem.Overloaded, "this replica is shutting down; use another")

type health struct {
	Status string `json:"status"`
}

func live(c *call) error { return sendJSON(c, health{"ok"}, nil) }

// ready says whether a load balancer should send requests here. An outage of the
// store is the same for every replica, and turns go on through one, so it leaves a
// replica in service. One that has never reached the store, or that the store
// refuses, may be set up wrongly, and must not take the place of one that works.
func ready(c *call) error {
	if c.draining.Load() {
		return errDraining
	}
	// The route needs no token, so probes that overlap share one request.
	_, err := c.probes.Do(c.ctx, "", func() (struct{}, error) { return struct{}{}, c.probe(c.ctx) })
	switch code := errcode.Of(err); {
	case err == nil:
		return live(c)
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case c.reachedStore.Load() && code != errcode.StoreDenied && code != errcode.StoreMisconfigured:
		return sendJSON(c, health{"degraded"}, nil)
	}
	return errcode.Wrap(errcode.StoreUnavailable, err, "the store cannot be read; the service's log has the cause")
}

// probe reads from the store. It uses a GET, as a HEAD cannot tell a missing bucket
// from a missing key.
func (s *Server) probe(ctx context.Context) error {
	timeout := firstProbeTimeout
	if s.reachedStore.Load() {
		timeout = laterProbeTimeout
	}
	ctx, cancel := context.WithTimeout(store.WithPatience(ctx, 0), timeout)
	defer cancel()
	policy, _, err := s.config.Backend.Get(ctx, layout.PolicyKey, store.Range{})
	if err == nil {
		policy.Close()
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	s.reachedStore.Store(true)
	return nil
}
