// Package remote reaches an MCP server over Streamable HTTP, for a client that
// speaks only stdio. It does what the transport asks of a client: sessions, the
// server's own stream and resumption up to revision 2025-11-25, and the headers
// that mirror a request from 2026-07-28 on. Messages pass through as they are.
//
// The MCP SDK's transport cannot do this job. Apart from the SDK's own client, it
// does not open the server's stream or send the version and argument headers. It
// also rounds large ids, refuses batches, and is closed for good by one HTTP 404.
//
// The URL and the headers may be secret, so no error or log line has them. Of
// Pannier's packages it may import only wire, jsonindex and bom.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
)

const (
	// acknowledgeTimeout bounds a POST that the server only has to acknowledge.
	acknowledgeTimeout = 30 * time.Second
	// closeTimeout bounds the request that ends a session, and the wait for an
	// answered stream to end, which lets its connection be used again.
	closeTimeout = 2 * time.Second

	internalError = -32603 // JSON-RPC's error code
)

// A Server is a connection to a server. It implements wrap.Server.
type Server struct {
	url     string
	header  http.Header
	client  *http.Client
	log     *slog.Logger
	ctx     context.Context // ends at Stop
	cancel  context.CancelFunc
	stop    sync.Once
	inbound chan wire.Line
	large   chan struct{} // holds a token for each large message that is being read

	// handshake is done when the last initialize request has its response. Only Send uses it.
	handshake <-chan struct{}
	renewing  sync.Mutex // held while an expired session is replaced

	mu      sync.Mutex
	session session
	calls   map[wire.ID]*call
	mirrors map[string][]mirror // by the tool's name
}

// A call is a request that has no response yet.
type call struct {
	request  wire.Message
	exchange *exchange
}

// New returns a connection that sends header with every request. It makes no request.
func New(endpoint *url.URL, header http.Header, log *slog.Logger) *Server {
	s := &Server{
		url: endpoint.String(), header: header, log: log, client: &http.Client{CheckRedirect: sameOrigin},
		inbound: make(chan wire.Line), large: make(chan struct{}, maxLargeMessages), calls: map[wire.ID]*call{}, mirrors: map[string][]mirror{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// sameOrigin follows only a redirect that repeats the request to the same server.
// Any other could hand the headers to a stranger.
func sameOrigin(next *http.Request, via []*http.Request) error {
	if first := via[0]; len(via) > 5 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// Send posts a line. Requests run concurrently. Anything else is posted before
// Send returns, so that what follows it cannot overtake it.
func (s *Server) Send(line wire.Line) {
	if len(bytes.TrimSpace(line.Text)) == 0 {
		return
	}
	var first wire.Message
	if len(line.Messages) > 0 {
		first = line.Messages[0]
	}
	// A response does not wait, as the server may ping before it answers initialize.
	if s.handshake != nil && first.Method() != "" {
		select {
		case <-s.handshake:
		case <-s.ctx.Done():
		}
	}
	if cancelled := s.take(first.Cancels()); cancelled != nil {
		cancelled.exchange.settle(0)
		if cancelled.request.StatelessVersion() != "" {
			return // closing the stream is the cancellation
		}
	}
	x := s.newExchange(line, false)
	if first.Method() == "initialize" {
		s.handshake = x.settled
	}
	if len(x.ids) > 0 {
		go x.run()
	} else {
		x.run()
	}
}

// CloseInput does nothing, since HTTP has no such signal.
func (s *Server) CloseInput() {}

// Receive returns the next line from any of the server's streams.
func (s *Server) Receive() (wire.Line, error) {
	select {
	case line := <-s.inbound:
		return line, nil
	case <-s.ctx.Done():
		return wire.Line{}, io.EOF
	}
}

// Stop closes every stream, and tells the server that the session is over.
func (s *Server) Stop() {
	s.stop.Do(func() {
		s.cancel()
		defer s.client.CloseIdleConnections()
		if current := s.currentSession(); current.id != "" {
			ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
			defer cancel()
			if response, err := s.do(ctx, http.MethodDelete, current.header(), nil); err == nil {
				response.Body.Close()
			}
		}
	})
}

// do makes one request, with the user's headers and the given ones.
func (s *Server) do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	request.Header = header
	header.Set("Accept", "application/json, text/event-stream")
	maps.Copy(header, s.header)
	response, err := s.client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = fmt.Errorf("the server cannot be reached: %w", withURL.Err)
	}
	return response, err
}

// deliver passes a message from the server to Receive.
func (s *Server) deliver(text []byte) {
	line := wire.Parse(oneLine(text))
	for _, m := range line.Messages {
		if m.Method() != "" {
			continue
		}
		if c := s.take(m.ID()); c != nil {
			s.learnFrom(c, m)
			c.exchange.settle(closeTimeout)
			if c.exchange.replay {
				return
			}
		}
	}
	select {
	case s.inbound <- line:
	case <-s.ctx.Done():
	}
}

// oneLine replaces line breaks in place. In JSON they can only be white space.
func oneLine(text []byte) []byte {
	for i, c := range text {
		if c == '\n' || c == '\r' {
			text[i] = ' '
		}
	}
	return text
}

// take removes a call, and returns nil if there is none.
func (s *Server) take(id wire.ID) *call {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, _ := wire.Take(s.calls, id)
	return c
}

// learnFrom keeps what later requests need to know of a response.
func (s *Server) learnFrom(c *call, response wire.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch result := response.Get("result"); {
	case c.request.Method() == "initialize" && result.Exists():
		s.startSession(c, result.Get("protocolVersion").String())
	case c.request.Method() == "tools/list":
		for tool := range result.Get("tools").Children() {
			s.mirrors[tool.Get("name").String()] = mirrorsIn(tool.Get("inputSchema"), nil)
		}
	}
}
