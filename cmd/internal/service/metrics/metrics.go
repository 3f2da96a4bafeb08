// Package metrics counts what a replica does, for Prometheus. No label has values
// that a client chooses, so the number of series is bounded.
//
// Of Pannier's packages it imports those whose events it counts.
package metrics

import (
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/observe"
)

// Metrics are one replica's series, and the handler that serves them.
type Metrics struct {
	http.Handler
	with promauto.Factory

	requests, bytes              *prometheus.CounterVec
	storeRequests, storeBytes    *prometheus.CounterVec
	seconds, storeSeconds, waits *prometheus.HistogramVec
	events                       map[observe.Kind]*prometheus.CounterVec
	toolCalls                    *prometheus.CounterVec
	sweeps, sweptObjects         *prometheus.CounterVec
}

// New returns metrics in a registry of their own, for a build of the program.
func New(version, commit string) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	with.NewGauge(prometheus.GaugeOpts{
		Namespace: "pannier", Name: "build_info", Help: "Always 1. Its labels name the build.",
		ConstLabels: prometheus.Labels{"version": version, "commit": commit},
	}).Set(1)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Namespace: "pannier", Name: name, Help: help}, labels)
	}
	// Prometheus sees the first increase of a series only if the series was there
	// at zero before, and an alert on damage must not miss it.
	zeroed := func(name, help, label string, values ...string) *prometheus.CounterVec {
		c := counter(name, help, label)
		for _, value := range values {
			c.WithLabelValues(value)
		}
		return c
	}
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(0.001, 2.5, 13)
		return with.NewHistogramVec(prometheus.HistogramOpts{Namespace: "pannier", Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	areas, caches := []string{"attachments", "spills"}, []string{"attachments", "indexes", "fitted"}
	return &Metrics{
		with:          with,
		Handler:       promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}),
		requests:      counter("http_requests_total", "Requests that have ended.", "route", "status", "code"),
		bytes:         counter("http_bytes_total", "Bytes of bodies.", "route", "direction"),
		seconds:       histogram("http_request_duration_seconds", "Time from a request's header to its reply's end.", "route"),
		storeRequests: counter("store_requests_total", "Calls to the store, each with its retries.", "operation", "code"),
		storeBytes:    counter("store_bytes_total", "Bytes of objects sent or received.", "operation"),
		storeSeconds:  histogram("store_request_duration_seconds", "Time of a call to the store.", "operation"),
		waits:         histogram("wait_duration_seconds", "Time that a conversion waited for memory.", "queue"),
		toolCalls:     counter("tool_calls_total", "Calls of the model's tools.", "tool", "code"),
		sweeps:        counter("sweeps_total", "Built-in sweeps that have ended.", "code"),
		sweptObjects:  counter("swept_objects_total", "Objects that built-in sweeps deleted.", "area"),
		events: map[observe.Kind]*prometheus.CounterVec{
			observe.Duplicate: zeroed("duplicates_total", "Writes that uploaded nothing.", "area", areas...),
			observe.Copy:      zeroed("copies_total", "Writes that renewed or repaired content.", "area", areas...),
			observe.Damage:    zeroed("damage_total", "Objects that failed verification.", "area", areas...),
			observe.CacheHit:  zeroed("cache_hits_total", "Lookups served from memory.", "cache", caches...),
			observe.CacheMiss: zeroed("cache_misses_total", "Lookups that had to load.", "cache", caches...),
		},
	}
}

// Gauge adds a series whose value is read at each scrape. The labels may be nil.
func (m *Metrics) Gauge(name, help string, labels map[string]string, value func() int64) {
	options := prometheus.GaugeOpts{Namespace: "pannier", Name: name, Help: help, ConstLabels: labels}
	m.with.NewGaugeFunc(options, func() float64 { return float64(value()) })
}

// ToolCall counts a call of a tool. The code is empty if it succeeded.
func (m *Metrics) ToolCall(tool string, code errcode.Code) {
	m.toolCalls.WithLabelValues(tool, string(code)).Inc()
}

// Observe counts an event of the library. It is an [observe.Hook].
func (m *Metrics) Observe(e observe.Event) {
	switch counter := m.events[e.Kind]; {
	case counter != nil:
		counter.WithLabelValues(e.Name).Inc()
	case e.Kind == observe.Wait:
		m.waits.WithLabelValues(e.Name).Observe(e.Duration.Seconds())
	case e.Kind == observe.Request:
		m.storeRequests.WithLabelValues(e.Name, string(e.Code)).Inc()
		m.storeBytes.WithLabelValues(e.Name).Add(float64(e.Bytes))
		m.storeSeconds.WithLabelValues(e.Name).Observe(e.Duration.Seconds())
	}
}

// Request counts a request that has ended.
func (m *Metrics) Request(route string, status int, code errcode.Code, received, sent int64, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status), string(code)).Inc()
	m.bytes.WithLabelValues(route, "received").Add(float64(received))
	m.bytes.WithLabelValues(route, "sent").Add(float64(sent))
	m.seconds.WithLabelValues(route).Observe(took.Seconds())
}

// Sweep counts a sweep that has ended.
func (m *Metrics) Sweep(done lifecycle.Summary, err error) {
	m.sweeps.WithLabelValues(string(errcode.Of(err))).Inc()
	m.sweptObjects.WithLabelValues("attachments").Add(float64(done.Attachments.Objects))
	m.sweptObjects.WithLabelValues("spills").Add(float64(done.Spills.Objects))
}
