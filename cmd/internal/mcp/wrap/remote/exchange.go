package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// An exchange is one POST, and the streams that carry its responses.
type exchange struct {
	server *Server
	line   wire.Line
	ids    []wire.ID // of the requests in the line
	replay bool      // Pannier sent it, so the client must not see the response
	ctx    context.Context
	cancel context.CancelFunc

	open      atomic.Int64  // the requests that still need a response
	settled   chan struct{} // closed when there are none
	sessionID string        // what the server's reply named; guarded by the server's mutex
}

func (s *Server) newExchange(line wire.Line, replay bool) *exchange {
	x := &exchange{server: s, line: line, replay: replay, settled: make(chan struct{})}
	x.ctx, x.cancel = context.WithCancel(s.ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range line.Messages {
		if m.IsRequest() {
			x.ids = append(x.ids, m.ID())
			x.open.Add(1)
			s.calls[m.ID()] = &call{m, x}
		}
	}
	return x
}

// settle records that a request needs no response any more. After the last one,
// the server has a delay in which to end the stream itself.
func (x *exchange) settle(delay time.Duration) {
	if x.open.Add(-1) == 0 {
		close(x.settled)
		time.AfterFunc(delay, x.cancel)
	}
}

// run posts the line and delivers what comes back. A request that the server does
// not answer gets an error response, so that the client never waits in vain.
func (x *exchange) run() {
	defer x.cancel()
	if len(x.ids) == 0 {
		defer time.AfterFunc(acknowledgeTimeout, x.cancel).Stop()
	}
	err := x.post()
	succeeded := x.open.Load() == 0
	if len(x.ids) == 0 { // a notification or a response, which only has to be accepted
		succeeded = err == nil
	}
	if succeeded || x.server.ctx.Err() != nil {
		return
	}
	if err == nil {
		err = errors.New("the server's reply ended without a response")
	}
	x.server.log.Warn("a message to the server failed", "error", err)
	failure := fmt.Sprintf(`{"code":%d,"message":%s}`, internalError, wire.Quote("pannier: "+err.Error()))
	if refused, ok := errors.AsType[refusal](err); ok && refused.rpcError != "" {
		failure = refused.rpcError
	}
	for _, id := range x.ids {
		if x.server.awaits(id) {
			x.server.deliver(wire.Response(id, "error", failure))
		}
	}
}

func (s *Server) awaits(id wire.ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[id] != nil
}

func (x *exchange) post() error {
	s := x.server
	used := s.sessionFor(x.line)
	err := x.postIn(used)
	// The server did nothing with a message whose session it does not know.
	if refused, ok := errors.AsType[refusal](err); ok && refused.status == http.StatusNotFound && used.id != "" && len(x.ids) > 0 {
		if renewed := s.renew(used); renewed.id != used.id {
			return x.postIn(renewed)
		}
	}
	return err
}

func (x *exchange) postIn(current session) error {
	s, header := x.server, current.header()
	header.Set("Content-Type", "application/json")
	if len(x.line.Messages) == 1 {
		s.mirrorRequest(header, x.line.Messages[0])
	}
	response, err := s.do(x.ctx, http.MethodPost, header, x.line.Text)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return refusalOf(response)
	}
	if len(x.ids) == 0 {
		return nil
	}
	if id := response.Header.Get(sessionHeader); id != "" {
		current.id = id
		s.mu.Lock()
		x.sessionID = id
		s.mu.Unlock()
	}

	switch mediaTypeOf(response) {
	case "application/json":
		paced := &pacedReader{Reader: response.Body, server: s}
		defer paced.endMessage()
		body, err := readBody(paced, jsonindex.MaxBytes)
		if err == nil {
			s.deliver(body)
		}
		return err
	case eventStream:
		events := stream{server: s, session: current}
		err := events.read(response.Body)
		if events.lastID == "" || errors.Is(err, wire.ErrTooLong) {
			return err
		}
		return events.resume(x.ctx, x.settled, maxResumeFailures)
	}
	return errors.New("the server's reply is neither JSON nor a stream of events; check the URL")
}

func mediaTypeOf(response *http.Response) string {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return mediaType
}

func readBody(body io.Reader, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if len(text) > limit {
		return nil, wire.ErrTooLong
	}
	return text, err
}

// A refusal is a reply whose HTTP status is not a success.
type refusal struct {
	status   int
	rpcError string // the JSON-RPC error in its body, if there is one
}

// refusalOf keeps nothing of the body but a JSON-RPC error, by which a client
// finds a protocol version in common. A page of text, or a complaint about
// credentials, may repeat the headers.
func refusalOf(response *http.Response) refusal {
	r := refusal{status: response.StatusCode}
	body, _ := readBody(response.Body, 1<<20)
	if messages := wire.Parse(body).Messages; len(messages) == 1 && !r.isAboutCredentials() && messages[0].Get("error").Get("code").Exists() {
		r.rpcError = string(messages[0].Get("error").Raw())
	}
	return r
}

func (r refusal) isAboutCredentials() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden
}

func (r refusal) Error() string {
	text := fmt.Sprintf("the server answered HTTP %d %s", r.status, http.StatusText(r.status))
	switch {
	case r.isAboutCredentials():
		return text + "; check the credentials in --bearer-env or --header-env"
	case r.status/100 == 3:
		return text + "; give --url the address that it redirects to"
	}
	return text
}
