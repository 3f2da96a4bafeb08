package tools

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ServeStdio offers the tools to the MCP client at the other end of in and out,
// until in or ctx ends.
func (s Set) ServeStdio(ctx context.Context, version string, in io.Reader, out io.Writer) error {
	return s.Server(ctx, version).Run(ctx, &stdio{
		transport: &mcp.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}}, answered: make(chan struct{}, 1),
	})
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// lastCallsTimeout is how long calls may go on after the input has ended.
const lastCallsTimeout = 5 * time.Second

// stdio is a transport that holds back the end of the input until the calls before
// it are answered. The SDK would drop them, and a script that pipes calls in
// would get nothing.
type stdio struct {
	transport mcp.Transport
	mcp.Connection

	calls    atomic.Int64 // not yet answered
	answered chan struct{}
}

func (s *stdio) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	s.Connection, err = s.transport.Connect(ctx)
	return s, err
}

func (s *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	m, err := s.Connection.Read(ctx)
	if request, ok := m.(*jsonrpc.Request); ok && request.IsCall() {
		s.calls.Add(1)
	}
	if errors.Is(err, io.EOF) {
		for giveUp := time.After(lastCallsTimeout); s.calls.Load() > 0; {
			select {
			case <-s.answered:
			case <-giveUp:
				return m, err
			}
		}
	}
	return m, err
}

func (s *stdio) Write(ctx context.Context, m jsonrpc.Message) error {
	err := s.Connection.Write(ctx, m)
	if _, ok := m.(*jsonrpc.Response); ok {
		s.calls.Add(-1)
		select {
		case s.answered <- struct{}{}:
		default:
		}
	}
	return err
}
