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

const probeTimeout = 3 * time.Second

var errDraining = errcode.New(problem.Overloaded, "this replica is shutting down; use another")

type health struct {
	Status string `json:"status"`
}

func live(c *call) error { return sendJSON(c, health{"ok"}, nil) }

// ready reads from the store. The route needs no token, so probes that overlap
// share one request.
func ready(c *call) error {
	if c.draining.Load() {
		return errDraining
	}
	if _, err := c.probes.Do(c.ctx, "", func() (struct{}, error) { return struct{}{}, c.probe(c.ctx) }); err != nil {
		return err
	}
	return live(c)
}

// probe uses a GET, as a HEAD cannot tell a missing bucket from a missing key.
func (s *Server) probe(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	policy, _, err := s.config.Backend.Get(bounded, layout.PolicyKey, store.Range{})
	switch {
	case err == nil:
		return policy.Close()
	case errors.Is(err, store.ErrNotFound):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return errcode.Wrap(errcode.StoreUnavailable, err, "the store cannot be read; the service's log has the cause")
}

func serveMetrics(c *call) error {
	c.metrics.ServeHTTP(c.reply, c.request)
	return nil
}
