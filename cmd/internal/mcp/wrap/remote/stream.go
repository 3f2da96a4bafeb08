package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/text/bom"
)

const (
	eventStream = "text/event-stream"

	defaultRetry = time.Second
	maxRetry     = 30 * time.Second
	// maxResumeFailures is how often in a row a call's stream may fail to reopen.
	maxResumeFailures = 3
)

// errNoStream says that asking for a stream again would be of no use.
var errNoStream = errors.New("the server offers no stream to reconnect to")

// A stream is a sequence of server-sent events, which may span several connections.
type stream struct {
	server  *Server
	session session
	lastID  string        // of the last whole event
	retry   time.Duration // how long the server wants a client to wait before it reconnects
}

// read delivers the messages of one connection.
func (s *stream) read(body io.Reader) error {
	paced := &pacedReader{Reader: body, server: s.server}
	defer paced.endMessage()
	lines := wire.NewReader(paced)
	var data []byte
	id, kind := s.lastID, ""
	for {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line = bytes.TrimSuffix(bom.Trim(line), []byte("\r"))
		if len(line) == 0 { // the end of an event
			if s.lastID = id; len(data) > 0 && (kind == "" || kind == "message") {
				s.server.deliver(data)
			}
			data, kind = nil, ""
			paced.endMessage()
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			if len(data)+len(value) > jsonindex.MaxBytes {
				return wire.ErrTooLong
			}
			if data == nil {
				data = value // a large message is nearly always one line, and is not copied
			} else {
				data = append(append(data, '\n'), value...)
			}
		case "event":
			kind = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				s.retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}

// connect asks for the events after the last one, and reads until the connection
// ends. Its error says why there was no connection.
func (s *stream) connect(ctx context.Context) error {
	header := s.session.header()
	if s.lastID != "" {
		header.Set("Last-Event-ID", s.lastID)
	}
	response, err := s.server.do(ctx, http.MethodGet, header, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status >= 500, status == http.StatusConflict, status == http.StatusTooManyRequests:
		return refusal{status: status}
	case status != http.StatusOK || mediaTypeOf(response) != eventStream:
		return errNoStream
	}
	if err := s.read(response.Body); errors.Is(err, wire.ErrTooLong) {
		return errors.Join(errNoStream, err)
	}
	return nil
}

// pause waits before a reconnection, and longer after failures. It reports false
// if done or ctx ends first.
func (s *stream) pause(ctx context.Context, done <-chan struct{}, failures int) bool {
	delay := cmp.Or(s.retry, defaultRetry)
	select {
	case <-time.After(max(delay, min(delay<<min(failures, 10), maxRetry))):
		return true
	case <-done:
	case <-ctx.Done():
	}
	return false
}

// resume reconnects until done or ctx ends, or so many attempts in a row have failed. A
// server may close a stream at any time, so as not to hold a connection during long work.
func (s *stream) resume(ctx context.Context, done <-chan struct{}, maxFailures int) error {
	for failures := 0; s.pause(ctx, done, failures); {
		err := s.connect(ctx)
		if err == nil {
			failures = 0
		} else if failures++; failures == maxFailures || errors.Is(err, errNoStream) {
			return fmt.Errorf("the connection ended before the response, and %w", err)
		}
	}
	return nil
}

// listen keeps the server's own stream open until ctx ends, if there is one.
func (s *stream) listen(ctx context.Context) {
	if !errors.Is(s.connect(ctx), errNoStream) {
		_ = s.resume(ctx, nil, math.MaxInt) // no call waits for this stream
	}
}
