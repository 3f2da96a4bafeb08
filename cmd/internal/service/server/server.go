// Package server offers the library over HTTP and MCP. It keeps no state but
// caches, so any number of replicas can serve one store. It adds access control
// and bounds on memory and time; what is admitted, stored and sent is decided by
// the packages that it calls.
//
// routes.go lists the routes, call.go is the path of every request, and bounds.go
// is all that limits load. The package may import any other of Pannier's.
package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/internal/base/flight"
	"github.com/pannier/pannier/lifecycle"
)

const (
	// Connections and headers cost memory before any token is checked. Beyond
	// connectionsPerRequest times MaxRequests, clients wait in the kernel's backlog.
	connectionsPerRequest = 8
	minConnections        = 1024
	headerTimeout         = 10 * time.Second
	idleTimeout           = 2 * time.Minute

	// farewellTime is how long requests that were cut off get to send their errors.
	farewellTime = 2 * time.Second
)

// A Server is one replica of the service. It serves once.
type Server struct {
	config  Config
	library *pannier.Pannier // handlers use their call's stores instead
	bounds  bounds
	metrics *metrics
	handler http.Handler
	origins *http.CrossOriginProtection
	probes  flight.Group[struct{}]

	reachedStore atomic.Bool     // a probe has succeeded since the start
	draining     atomic.Bool     // shutdown has begun
	running      context.Context // ends when the requests still in flight are cut off
	cutOff       context.CancelFunc
}

// New returns a server. It makes no request. Its error is STORE_MISCONFIGURED.
func New(c Config) (_ *Server, err error) {
	c = c.WithDefaults()
	if err := c.check(); err != nil {
		return nil, err
	}
	s := &Server{config: c, bounds: newBounds(c)}
	s.metrics = newMetrics(c, s.bounds)
	if s.library, err = pannier.New(c.Backend, libraryOptions(c, s.metrics.observe)); err != nil {
		return nil, err
	}
	if s.handler, err = s.allowOrigins(newMux()); err != nil {
		return nil, err
	}
	s.running, s.cutOff = context.WithCancel(context.Background())
	return s, nil
}

// Serve answers requests until ctx ends. It then shuts down as [Config]
// describes, and returns nil once all its work has stopped.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	var work sync.WaitGroup
	defer work.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	if s.config.SweepEvery > 0 {
		sweeper, err := lifecycle.New(s.config.Backend, lifecycle.Options{Hook: s.metrics.observe})
		if err != nil {
			l.Close()
			return err
		}
		work.Go(func() {
			_ = sweeper.Loop(ctx, s.config.SweepEvery, lifecycle.SweepOptions{}, s.recordSweep) // ends only with ctx
		})
	}

	// Probing at once lets the replica count as ready even if the store goes down
	// before a load balancer first asks.
	work.Go(func() { _ = s.probe(ctx) })

	l = netutil.LimitListener(l, max(minConnections, connectionsPerRequest*s.config.MaxRequests))
	if s.config.Certificate != nil {
		// HTTP/2 is not offered, as it buffers a megabyte for each connection.
		l = tls.NewListener(l, &tls.Config{GetCertificate: s.config.Certificate, MinVersion: tls.VersionTLS12})
	}
	server := &http.Server{
		Handler:           http.HandlerFunc(s.serveHTTP),
		MaxHeaderBytes:    token.MaxHeaderBytes,
		ReadHeaderTimeout: min(headerTimeout, s.config.StallTimeout),
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return s.running },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				work.Add(1)
			case http.StateClosed:
				work.Done()
			}
		},
	}
	work.Go(func() {
		<-ctx.Done()
		s.shutDown(server)
	})
	s.config.Log.Info("listening", "address", l.Addr().String(), "url", s.URL(l))
	if err := server.Serve(l); ctx.Err() == nil {
		return err
	}
	return nil
}

// URL returns the address at which the server answers on a listener.
func (s *Server) URL(l net.Listener) string {
	if s.config.Certificate != nil {
		return "https://" + l.Addr().String()
	}
	return "http://" + l.Addr().String()
}

func (s *Server) shutDown(server *http.Server) {
	// A load balancer goes on sending requests until it has noticed.
	s.draining.Store(true)
	s.config.Log.Info("shutting down", "requests", s.bounds.requests.Used())
	time.Sleep(s.config.ShutdownDelay)

	grace, cancel := context.WithTimeout(context.Background(), s.config.Grace)
	defer cancel()
	if server.Shutdown(grace) == nil && s.library.FinishRenewals(grace) != nil {
		s.config.Log.Warn("a renewal did not finish")
	}
	s.cutOff()
	farewell, cancel := context.WithTimeout(context.Background(), farewellTime)
	defer cancel()
	if server.Shutdown(farewell) != nil {
		server.Close() // this is what ends a handler that is blocked on writing to its client
	}
}
