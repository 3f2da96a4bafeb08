// Package wrap stands between an MCP client and a server. It adds Pannier's tools
// to the server's, and has package shrink make the results of the server's tools
// small. Every other message passes through as it was written, so the client and
// the server agree on the protocol's version and features between themselves.
//
// The server is a child process (package process) or a URL (package remote). This
// package imports neither.
package wrap

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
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
	Stores *pannier.Pannier
	Scope  spill.Scope
	Tools  tools.Options // the relay sets Rename
	Log    *slog.Logger
}

// lastCallsTimeout is how long calls may go on after the client's input has ended.
const lastCallsTimeout = 10 * time.Second

type relay struct {
	server  Server
	client  *wire.Writer
	log     *slog.Logger
	own     *ownTools
	pending pending
	fail    context.CancelCauseFunc

	// work counts the goroutines that still have something to write to the client.
	work   sync.WaitGroup
	workMu sync.Mutex
	ended  bool // no more work may start
}

// Relay carries messages between a client on in and out and a server, until the
// server has ended. It stops the server when in or ctx ends. A read from in may
// still be blocked when it returns.
func Relay(ctx context.Context, in io.Reader, out io.Writer, server Server, o Options) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer server.Stop()
	defer context.AfterFunc(ctx, server.Stop)()
	r := &relay{server: server, client: wire.NewWriter(out), log: o.Log, own: newOwnTools(o), fail: fail}

	go r.readClient(ctx, wire.NewReader(in))
	r.readServer(ctx)
	r.workMu.Lock()
	r.ended = true
	r.workMu.Unlock()
	r.work.Wait()
	return context.Cause(ctx)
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

func (r *relay) readClient(ctx context.Context, in wire.Reader) {
	for {
		text, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			r.fail(err)
			return
		}
		r.fromClient(ctx, wire.Parse(text))
	}
	// A script that pipes its calls in still gets their results.
	r.server.CloseInput()
	r.pending.wait(ctx, lastCallsTimeout)
	r.server.Stop()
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
		r.server.Send(line)
	case 0:
	default: // what is left of a batch
		var rest []string
		for _, m := range forServer {
			rest = append(rest, string(m.Raw()))
		}
		r.server.Send(wire.Parse([]byte(wire.Array(rest))))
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
	id, req := m.ID(), request{method: m.Method(), stateless: m.StatelessVersion() != ""}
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
		if r.pending.take(id); ctx.Err() == nil { // a cancelled request gets no response
			r.toClient(wire.Response(id, "result", result))
		}
	})
	return true
}

func (r *relay) readServer(ctx context.Context) {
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
	var large []jsonindex.Value
	shrinker := r.own.shrinker()
	for _, m := range line.Messages {
		var req request
		if m.Method() == "" {
			req = r.pending.take(m.ID())
		}
		edits = append(edits, r.own.advertise(req, m)...)
		if result := toolResult(req, m); shrinker.Applies(result) {
			large = append(large, result)
		}
	}
	if len(large) == 0 {
		r.toClient(line.Edited(edits))
		return
	}
	r.inBackground(func() {
		for _, result := range large {
			edits = append(edits, shrinker.Shrink(ctx, result)...)
		}
		r.toClient(line.Edited(edits))
	})
}

// toolResult returns the tool's result that a message from the server carries, if
// any. A call that runs as a task delivers it in a later message.
func toolResult(req request, m wire.Message) jsonindex.Value {
	switch {
	case req.method == "tools/call", req.method == "tasks/result":
		return m.Get("result")
	case req.method == "tasks/get":
		return m.Get("result").Get("result")
	case strings.HasPrefix(m.Method(), "notifications/tasks"):
		return m.Params().Get("result")
	}
	return jsonindex.Value{}
}
