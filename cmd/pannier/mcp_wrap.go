package main

import (
	"context"
	"io"
	"iter"
	"os/exec"
	"runtime/debug"
	"sync"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap"
	"github.com/pannier/pannier/cmd/internal/process"
	"github.com/pannier/pannier/store"
)

// A wrapper keeps its memory small, since an agent runs one for each of its servers.
const (
	wrapperCacheBytes = 64 << 20
	wrapperGCPercent  = 25
)

// wrapCommand wraps a server that it starts, and exits with that server's status.
func (a *app) wrapCommand(ctx context.Context, args []string, o mcpOptions) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr = a.stderr
	cmd.Env = o.env.forServer(a.store, o.log)
	var server *process.Server
	err := a.relay(ctx, o, func() (_ wrap.Server, err error) {
		server, err = process.StartServer(cmd)
		return wrap.Command(server), err
	})
	if server == nil || err != nil && ctx.Err() == nil {
		return err
	}
	return exitError{status: server.Wait().Status}
}

// relay opens the store, connects to a server, and carries messages until it ends.
func (a *app) relay(ctx context.Context, o mcpOptions, connect func() (wrap.Server, error)) error {
	backend, err := a.backend(ctx)
	if err != nil {
		o.log.Warn("the store cannot be opened, so long results will be cut and not saved", "error", err)
		backend = brokenBackend{err}
	}
	p, err := a.openIn(backend, pannier.Options{
		SpillLimits: o.limits, CacheBytes: wrapperCacheBytes,
		AttachmentLimits: admission.Limits{AllowTypes: []string{"*/*"}},
	})
	if err != nil {
		return err
	}
	server, err := connect()
	if err != nil {
		return err
	}
	// By default, the garbage of one large result could grow as large as the result.
	defer debug.SetGCPercent(debug.SetGCPercent(wrapperGCPercent))
	var sweeper sync.WaitGroup
	defer sweeper.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sweeper.Go(func() { sweepDaily(ctx, backend) })
	return wrap.Relay(ctx, a.stdin, a.stdout, server, wrap.Options{Stores: p, Scope: o.scope, Tools: o.tools, Log: o.log, KeepTools: o.keepTools})
}

// A brokenBackend stands for a store that could not be opened, so that the
// wrapped server can still be used. Every call fails with the reason.
type brokenBackend struct{ err error }

func (b brokenBackend) Create(context.Context, string, store.Body) error { return b.err }

func (b brokenBackend) Replace(context.Context, string, store.Body) error { return b.err }

func (b brokenBackend) Delete(context.Context, string) error { return b.err }

func (b brokenBackend) Stat(context.Context, string) (store.Info, error) { return store.Info{}, b.err }

func (b brokenBackend) Get(context.Context, string, store.Range) (io.ReadCloser, store.Info, error) {
	return nil, store.Info{}, b.err
}

func (b brokenBackend) List(context.Context, string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) { yield(store.Info{}, b.err) }
}
