package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pannier/pannier/observe"
)

// metrics are one replica's series, and the handler that serves them to Prometheus.
// No label has values that a client chooses, so the number of series is bounded.
type metrics struct {
	http.Handler

	requests, bytes              *prometheus.CounterVec
	storeRequests, storeBytes    *prometheus.CounterVec
	seconds, storeSeconds, waits *prometheus.HistogramVec
	events                       map[observe.Kind]*prometheus.CounterVec
	toolCalls                    *prometheus.CounterVec
	sweeps, sweptObjects         *prometheus.CounterVec
}

func newMetrics(c Config, b bounds) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(prometheus.WrapRegistererWithPrefix("pannier_", registry))

	gauge := func(name, help string, labels prometheus.Labels, value func() int64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(value()) })
	}
	gauge("build_info", "Always 1. Its labels name the build.", prometheus.Labels{"version": c.Version, "commit": c.Commit}, func() int64 { return 1 })
	gauge("http_requests_in_flight", "Requests that are arriving, waiting or being served.", nil, b.requests.Used)
	gauge("request_memory_bytes", "Memory that requests have reserved.", nil, b.memory.Used)
	gauge("request_memory_limit_bytes", "Memory that requests may reserve.", nil, b.memory.Size)
	const waiting = "Requests that wait for memory, or for a process to run jq in."
	gauge("requests_waiting", waiting, prometheus.Labels{"pool": "memory"}, b.memory.Waiting)
	gauge("requests_waiting", waiting, prometheus.Labels{"pool": "queries"}, b.processes.Waiting)

	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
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
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2.5, 13)}, []string{label})
	}
	areas, caches := []string{"attachments", "spills"}, []string{"attachments", "indexes", "fitted"}
	return &metrics{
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

// observe counts an event of the library. It is an [observe.Hook].
func (m *metrics) observe(e observe.Event) {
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

func serveMetrics(c *call) error {
	c.metrics.ServeHTTP(c.reply, c.request)
	return nil
}
