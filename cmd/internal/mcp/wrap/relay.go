// Package wrap stands between an MCP client and a server. It adds Pannier's tools
// to the server's, and has package shrink make the results of the server's tools
// small. Every other message passes through as it was written, so the client and
// the server agree on the protocol's version and features between themselves.
//
// The server is a child process ([Command]) or a URL (package remote).
package wrap

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/spill"
)

// A Server is the MCP server that is wrapped. One goroutine calls Send and then
// CloseInput, another calls Receive, and any may call Stop.
type Server interface {
	// Send passes on a line from the client. If the server cannot take it, Receive
	// tells: by an error response, or by the server's end.
	Send(wire.Line)
	// CloseInput says that the client will send no more.
	CloseInput()
	// Receive returns the server's next line, or io.EOF once it has ended.
	Receive() (wire.Line, error)
	// Stop makes the server end, and returns when it has. It may be called again.
	Stop()
}

// Options set up [Relay].
type Options struct {
	Scope spill.Scope
	Tools tools.Options // the relay sets Rename
	Log   *slog.Logger

	// KeepTools names the tools whose results pass unchanged. "*" stands for all.
	KeepTools []string
}

const (
	// lastCallsTimeout is how long calls may go on after the client's input has ended.
	lastCallsTimeout = 10 * time.Second
	// lastWordsTimeout is how long the client then has, at least, to read what the
	// server wrote as it ended.
	lastWordsTimeout = time.Second

	// queueBytes bounds the messages that wait in each direction. Past it, the relay
	// reads no more from that side. Each message counts as at least leastQueued.
	queueBytes  = 32 << 20
	leastQueued = 4 << 10
)

type relay struct {
	server    Server
	client    *wire.Writer
	log       *slog.Logger
	own       *ownTools
	audiences *audiences
	pending   pending
	fail      context.CancelCauseFunc

	// Lines wait in a queue for the server, so that the end of the client's input is
	// seen even if the server does not read.
	forServer        chan queuedLine
	unsent, unshrunk *budget.Budget

	// work counts the goroutines that still have something to write to the client.
	work   sync.WaitGroup
	workMu sync.Mutex
	ended  bool // no more work may start
}

type queuedLine struct {
	wire.Line
	release func()
}

// Relay carries messages between a client on in and out and a server, until the
// server has ended. It stops the server when in or ctx ends, and then returns in a
// bounded time. A read from in or a write to out may still be blocked by then.
func Relay(ctx context.Context, in io.Reader, out io.Writer, server Server, stores *pannier.Pannier, o Options) error {
	// By default, the garbage of one large result could grow as large as the result.
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r := &relay{
		server: server, client: wire.NewWriter(out), log: o.Log, own: newOwnTools(stores, o), audiences: newAudiences(o.KeepTools), fail: fail,
		pending:   pending{requests: map[wire.ID]request{}},
		forServer: make(chan queuedLine, queueBytes/leastQueued), unsent: budget.New(queueBytes), unshrunk: budget.New(queueBytes),
	}
	inputEnded := start(func() { r.readClient(ctx, wire.NewReader(in)) })
	allSent := start(func() { r.writeServer(ctx) })
	delivered := start(func() { r.readServer(ctx) })
	// await returns at an event, or once the client has all that the server wrote.
	await := func(ctx context.Context, event <-chan struct{}) {
		select {
		case <-event:
		case <-delivered:
		case <-ctx.Done():
		}
	}
	await(ctx, inputEnded)

	// A script that pipes its calls in still gets their results.
	lastCalls, cancel := context.WithTimeout(ctx, lastCallsTimeout)
	defer cancel()
	await(lastCalls, allSent)
	await(lastCalls, start(func() { r.pending.wait(lastCalls) }))
	server.Stop()
	select {
	case <-delivered:
	case <-time.After(lastWordsTimeout):
		await(lastCalls, nil)
	}
	return context.Cause(ctx)
}

// start runs f in a goroutine, and returns a channel that is closed when f returns.
func start(f func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	return done
}

// inBackground runs slow work aside, so that other messages do not wait for it.
func (r *relay) inBackground(work func()) {
	r.workMu.Lock()
	defer r.workMu.Unlock()
	if !r.ended {
		r.work.Go(work)
	}
}

func (r *relay) toClient(text []byte) {
	if err := r.client.Send(text); err != nil {
		r.fail(err)
	}
}

func (r *relay) toServer(ctx context.Context, line wire.Line) {
	if release, err := r.unsent.Acquire(ctx, max(int64(len(line.Text)), leastQueued)); err == nil {
		r.forServer <- queuedLine{line, release}
	}
}

func (r *relay) writeServer(ctx context.Context) {
	for {
		select {
		case queued, open := <-r.forServer:
			if !open {
				r.server.CloseInput()
				return
			}
			r.server.Send(queued.Line)
			queued.release()
		case <-ctx.Done():
			return
		}
	}
}

func (r *relay) readClient(ctx context.Context, in wire.Reader) {
	defer close(r.forServer)
	for {
		text, err := in.Next()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				r.fail(err)
			}
			return
		}
		r.fromClient(ctx, wire.Parse(text))
	}
}

func (r *relay) fromClient(ctx context.Context, line wire.Line) {
	var forServer []wire.Message
	for _, m := range line.Messages {
		if !r.intercept(ctx, m) {
			forServer = append(forServer, m)
		}
	}
	switch len(forServer) {
	case len(line.Messages):
		r.toServer(ctx, line)
	case 0:
	default: // what is left of a batch
		var rest []string
		for _, m := range forServer {
			rest = append(rest, string(m.Raw()))
		}
		r.toServer(ctx, wire.Parse([]byte(wire.Array(rest))))
	}
}

// intercept handles a message that is meant for Pannier, and reports whether it
// was. Of a request for the server, it records what the response will need.
func (r *relay) intercept(ctx context.Context, m wire.Message) bool {
	if id := m.Cancels(); id != "" {
		return r.pending.cancel(id)
	}
	if !m.IsRequest() {
		return false
	}
	id, req := m.ID(), request{method: m.Method(), stateless: m.StatelessVersion() != "", audience: r.audiences.of(m)}
	answer := r.own.answerer(m)
	if answer == nil {
		r.pending.add(id, req)
		return false
	}
	ctx, req.stop = context.WithCancel(ctx)
	r.pending.add(id, req)
	r.inBackground(func() {
		defer req.stop()
		result := answer(ctx)
		r.pending.take(id)
		if ctx.Err() == nil { // a cancelled request gets no response
			r.toClient(wire.Response(id, "result", result))
		}
	})
	return true
}

// readServer returns when the server has ended, and all that is due has been written to the client.
func (r *relay) readServer(ctx context.Context) {
	defer func() {
		r.workMu.Lock()
		r.ended = true
		r.workMu.Unlock()
		r.work.Wait()
	}()
	for {
		line, err := r.server.Receive()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				r.fail(err)
			}
			return
		}
		// A line that starts like a message goes on, since the client may accept more than Parse does.
		if text := bytes.TrimSpace(line.Text); len(line.Messages) > 0 || bytes.HasPrefix(text, []byte("{")) {
			r.fromServer(ctx, line)
		} else if len(text) > 0 {
			r.log.Warn("the server printed a line that is no message", "line", text[:min(len(text), 4<<10)])
		}
	}
}

func (r *relay) fromServer(ctx context.Context, line wire.Line) {
	var edits []jsonindex.Edit
	var slow []func() []jsonindex.Edit
	shrinker := r.own.shrinker()
	for _, m := range line.Messages {
		var req request
		if m.Method() == "" {
			req = r.pending.take(m.ID())
			r.audiences.learn(req, m.Get("result"))
		} else {
			req.audience = r.audiences.of(m)
		}
		edits = append(edits, r.own.advertise(req, m)...)
		switch result, failure := toolOutcome(req, m); {
		case req.audience == program:
		case shrinker.Applies(result):
			slow = append(slow, func() []jsonindex.Edit { return shrinker.Shrink(ctx, result, req.audience == modelAndWidget) })
		case shrinker.AppliesToError(failure):
			slow = append(slow, func() []jsonindex.Edit { return shrinker.ShrinkError(ctx, failure) })
		}
	}
	if len(slow) == 0 {
		r.toClient(line.Edited(edits))
		return
	}
	release, err := r.unshrunk.Acquire(ctx, max(int64(len(line.Text)), leastQueued))
	if err != nil {
		return
	}
	r.inBackground(func() {
		defer release()
		size := len(line.Text)
		for _, shrink := range slow {
			edits = append(edits, shrink()...)
		}
		r.toClient(line.Edited(edits))
		wire.Collect(size)
	})
}

// toolOutcome returns the tool's result or the JSON-RPC error that a message from
// the server carries, if any. A call that runs as a task delivers it in a later message.
func toolOutcome(req request, m wire.Message) (result, failure jsonindex.Value) {
	var holder jsonindex.Value
	switch {
	case req.method == "tools/call", req.method == "tasks/result":
		holder = m.Value
	case req.method == "tasks/get":
		holder = m.Get("result")
	case strings.HasPrefix(m.Method(), "notifications/tasks"):
		holder = m.Params()
	}
	return holder.Get("result"), holder.Get("error")
}
