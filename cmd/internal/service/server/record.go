package server

import (
	"cmp"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/lifecycle"
)

const requestIDHeader = "X-Request-Id"

// A client's headers reach the log only in these forms.
var (
	requestIDPattern   = lazy.Regexp(`^[\w.:=+/-]{1,128}$`)
	traceparentPattern = lazy.Regexp(`^[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}$`)
)

// requestID returns the id that a client or proxy gave the request, or a new one.
func requestID(r *http.Request) string {
	if id := r.Header.Get(requestIDHeader); requestIDPattern().MatchString(id) {
		return id
	}
	return rand.Text()
}

// log writes a line about the call.
func (c *call) log(level slog.Level, message string, attrs ...slog.Attr) {
	attrs = append(attrs, slog.String("tenant", c.grant.Tenant), slog.String("session", c.grant.Scope.Session()), slog.String("request_id", c.id))
	if trace := c.request.Header.Get("Traceparent"); traceparentPattern().MatchString(trace) {
		attrs = append(attrs, slog.String("traceparent", trace))
	}
	c.config.Log.LogAttrs(c.ctx, level, message, attrs...)
}

// audit logs who erased or exported an item, and whether that was done to the end.
func (c *call) audit(message, item string, err error, attrs ...slog.Attr) {
	c.log(slog.LevelInfo, message, slices.Concat([]slog.Attr{slog.String("item", item), slog.Bool("complete", err == nil)}, attrs,
		[]slog.Attr{slog.String("subject", c.grant.Subject), slog.String("issuer", c.grant.Issuer)})...)
}

// describe returns how a failure is logged. The message of a client's error can
// quote content, so only a failure of the service or its store has its text logged.
func describe(err error) (problem.Problem, slog.Level, []slog.Attr) {
	p := problem.New(err)
	code := slog.String("code", string(p.Code))
	if p.Status < http.StatusInternalServerError {
		return p, slog.LevelInfo, []slog.Attr{code}
	}
	return p, slog.LevelWarn, []slog.Attr{code, slog.String("error", err.Error())}
}

// statusClientGone stands, in logs and metrics, for a client that left.
const statusClientGone = 499

// record logs and counts a call. Its path and query can hold content or a signed
// link, so only the route's pattern is recorded.
func (c *call) record(err error, begun bool, took time.Duration) {
	outcome, level := problem.Problem{Status: cmp.Or(c.reply.Status(), http.StatusOK)}, slog.LevelInfo
	var attrs []slog.Attr
	switch {
	case err == nil && c.grant.Tenant == "":
		level = slog.LevelDebug // probes and scrapes
	case err == nil:
	case errcode.Of(err) == "" && (c.ctx.Err() != nil || c.reply.Broken()):
		outcome.Status = statusClientGone
	case errors.Is(err, errDraining):
		outcome, level = problem.New(err), slog.LevelDebug // a probe is meant to fail during a rollout
	default:
		outcome, level, attrs = describe(err)
	}
	if err != nil && begun {
		attrs = append(attrs, slog.Bool("aborted", true))
	}
	c.metrics.requests.WithLabelValues(c.route, strconv.Itoa(outcome.Status), string(outcome.Code)).Inc()
	c.metrics.bytes.WithLabelValues(c.route, "received").Add(float64(c.body.Bytes()))
	c.metrics.bytes.WithLabelValues(c.route, "sent").Add(float64(c.reply.Bytes()))
	c.metrics.seconds.WithLabelValues(c.route).Observe(took.Seconds())
	c.log(level, "request", append([]slog.Attr{
		slog.String("route", c.route), slog.Int("status", outcome.Status),
		slog.Int64("received", c.body.Bytes()), slog.Int64("sent", c.reply.Bytes()), slog.Duration("took", took),
	}, attrs...)...)
}

// recordTool counts a tool's call, and logs one that failed, since its request is
// answered with 200 either way.
func (c *call) recordTool(tool string, err error) {
	if err == nil {
		c.metrics.toolCalls.WithLabelValues(tool, "").Inc()
		return
	}
	p, level, attrs := describe(err)
	c.metrics.toolCalls.WithLabelValues(tool, string(p.Code)).Inc()
	c.log(level, "tool failed", append([]slog.Attr{slog.String("tool", tool)}, attrs...)...)
}

func (s *Server) recordSweep(done lifecycle.Summary, err error) {
	s.metrics.sweeps.WithLabelValues(string(errcode.Of(err))).Inc()
	s.metrics.sweptObjects.WithLabelValues("attachments").Add(float64(done.Attachments.Objects))
	s.metrics.sweptObjects.WithLabelValues("spills").Add(float64(done.Spills.Objects))
	log := s.config.Log.With("attachments", done.Attachments.Objects, "spills", done.Spills.Objects)
	switch {
	case err != nil:
		log.Warn("sweep failed", "error", err)
	case done.NoPolicy:
		log.Warn(`nothing expires, since the store has no retention policy; give it one with "pannier retention set"`)
	default:
		log.Info("swept")
	}
}
