package remote

import (
	"context"
	"net/http"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
)

// A session is what the initialize request agreed. Revisions from 2026-07-28 on
// have no such request, and use the zero session.
type session struct {
	id, version   string // the server need not give an id
	initialize    wire.Line
	stopListening context.CancelFunc
}

func (c session) header() http.Header {
	header := http.Header{}
	if c.id != "" {
		header.Set(sessionHeader, c.id)
	}
	if c.version != "" {
		header.Set(versionHeader, c.version)
	}
	return header
}

func (s *Server) currentSession() session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.session
}

// sessionFor returns the session that a line belongs to.
func (s *Server) sessionFor(line wire.Line) session {
	if len(line.Messages) == 1 && line.Messages[0].Method() == "initialize" {
		return session{}
	}
	return s.currentSession()
}

// startSession takes up the session that an initialize request has opened, and
// listens for the messages that belong to no request. The caller holds the mutex.
func (s *Server) startSession(initialize *call, version string) {
	if s.session.stopListening != nil {
		s.session.stopListening()
	}
	ctx, cancel := context.WithCancel(s.ctx)
	s.session = session{initialize.exchange.sessionID, version, initialize.exchange.line, cancel}
	events := stream{server: s, session: s.session}
	go events.listen(ctx)
}

// renew replaces a session that the server has forgotten, by repeating the client's
// handshake, and returns the current one. A client on stdio cannot do this itself,
// as it knows of no session.
func (s *Server) renew(expired session) session {
	s.renewing.Lock()
	defer s.renewing.Unlock()
	if current := s.currentSession(); current.id != expired.id {
		return current // another request was first
	}
	s.log.Warn("the server has ended the session, so a new one is started")
	// The client may have used its own id again since.
	initialize := wire.With(expired.initialize.Messages[0].Value, wire.Members{"id": `"pannier-initialize"`})
	x := s.newExchange(wire.Parse([]byte(initialize)), true)
	x.run()
	current := s.currentSession()
	if current.id != expired.id {
		s.newExchange(wire.Parse([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)), true).run()
	}
	return current
}
