package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/cmd/internal/service/transfer"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// A call is one request on its way through the service.
type call struct {
	*Server
	ctx        context.Context
	id         string // for the log and the reply
	route      string
	request    *http.Request
	parameters parameters
	body       *transfer.Body
	reply      *transfer.Reply

	// These are set once the caller is known. Handlers reach content only through them.
	grant       token.Grant
	stores      *pannier.Pannier
	attachments *attachment.Store // the session's view of them

	cleanups []func()
	err      error // the handler's
}

type callKey struct{}

// atEnd has f run when the handler has returned.
func (c *call) atEnd(f func()) { c.cleanups = append(c.cleanups, f) }

func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	body, done := transfer.NewBody(s.running, w, r, s.config.StallTimeout)
	defer done()
	// Calls to the store give up soon. In an outage, requests that kept retrying would
	// fill the pool of memory, and shut out the turns that can go on without the store.
	ctx := store.WithPatience(r.Context(), store.TurnPatience)
	c := &call{Server: s, ctx: ctx, id: requestID(r), route: "unknown", request: r, body: body, reply: transfer.NewReply(w, s.config.StallTimeout)}

	h := w.Header()
	h.Set(requestIDHeader, c.id)
	// Whatever a reply holds, a browser is not to run it, guess its type or frame it.
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	h.Set("Cache-Control", "no-store")
	if s.draining.Load() {
		h.Set("Connection", "close") // so that the client's next request goes to another replica
	}

	// A base URL that ends in a slash makes a path such as //v1/stow.
	if strings.HasPrefix(r.URL.Path, "//") {
		r.URL.Path, r.URL.RawPath = r.URL.Path[1:], strings.TrimPrefix(r.URL.RawPath, "/")
	}
	s.handler.ServeHTTP(c.reply, r.WithContext(context.WithValue(c.ctx, callKey{}, c)))

	err, begun := cmp.Or(c.err, c.reply.Err()), c.reply.Status() != 0
	if err != nil && !begun {
		if !body.Ended() {
			h.Set("Connection", "close")
		}
		c.reply.SendProblem(problem.New(err))
	}
	c.record(err, begun, time.Since(start))
	c.reply.AllowTime()
	switch {
	case err != nil && begun:
		// Ending the reply properly would pass part of it off as the whole.
		panic(http.ErrAbortHandler)
	case err != nil && !body.Ended():
		c.reply.Flush()
		body.Discard()
	}
}

// run takes a call through its route's checks to the handler.
func (c *call) run(r route) (err error) {
	defer func() {
		for _, cleanup := range c.cleanups {
			cleanup()
		}
	}()
	if r.right == public {
		return r.handle(c)
	}
	if c.grant, err = c.authenticate(); err != nil {
		return errcode.New(problem.Unauthorized, "%v", err)
	}
	if err := c.require(r.right); err != nil {
		return err
	}
	if err := c.enter(); err != nil {
		return err
	}
	if coding := c.request.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return errcode.New(problem.UnsupportedBody, "the service decodes no Content-Encoding; send the body as it is")
	}
	if err := c.parameters.parse(c.request.URL.RawQuery, r.parameters); err != nil {
		return err
	}
	return r.handle(c)
}

func (c *call) authenticate() (token.Grant, error) {
	scheme, text, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
	switch text = strings.TrimSpace(text); {
	case !strings.EqualFold(scheme, "Bearer"):
		return token.Grant{}, errors.New(`the request has no "Authorization: Bearer" header; mint a token as "pannier token" does`)
	case c.config.Issuer == nil || c.config.Keys != nil && token.UsesSecret(text):
		return c.config.Keys.Verify(text)
	}
	return c.config.Issuer.Verify(c.ctx, text)
}

func (c *call) require(right token.Right) error {
	if !c.grant.May(right) {
		return errcode.New(problem.Forbidden, `the token's "rights" do not include %q; mint one that does`, right)
	}
	return nil
}

// enter counts the call among its tenant's requests, and gives it its grant's stores.
func (c *call) enter() (err error) {
	if err := c.take(c.bounds.requests, "", 1, 0); err != nil {
		return err
	}
	if c.stores, err = c.library.ForTenant(c.grant.Tenant); err != nil {
		return err
	}
	if c.attachments = c.stores.Attachments(); c.grant.Scope.Session() != "" {
		c.attachments, err = c.attachments.ForSession(c.grant.Scope.Session())
	}
	return err
}

// sendJSON answers with v, unless err is set.
func sendJSON[T any](c *call, v T, err error) error {
	if err != nil {
		return err
	}
	return transfer.SendJSON(c.reply, http.StatusOK, "application/json", v)
}
