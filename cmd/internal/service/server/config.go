package server

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

const defaultMemory = 512 << 20

// Config sets up a [Server]. A zero field means its default, which [Config.WithDefaults] gives.
type Config struct {
	Backend store.Backend
	Log     *slog.Logger // nothing is logged if it is nil

	Version, Commit string // of the build

	// Tokens are accepted from either of these that is set. Links need Keys.
	Keys   *token.Keys
	Issuer *token.Issuer

	AttachmentLimits admission.Limits
	SpillLimits      spill.Limits
	PromptBytes      int64 // the largest provider request, whatever the profile allows
	NoRenew          bool  // reading content does not renew it

	Memory        int64         // the size that the process is to stay under; see [bounds]
	MaxRequests   int           // in flight, whether they are arriving, waiting or being served
	QueueTimeout  time.Duration // of a wait for memory
	StallTimeout  time.Duration // of a client that makes no progress
	QuietTimeout  time.Duration // of a spill's upload that sends nothing
	SearchTimeout time.Duration

	// At shutdown, the server fails its readiness probe but goes on serving for
	// ShutdownDelay. Requests that are still in flight then get Grace.
	ShutdownDelay, Grace time.Duration

	SweepEvery  time.Duration // no sweep by default
	PublicURL   string        // at which browsers reach the service, for links
	CORSOrigins []string      // web pages that may call the service; none by default

	// Certificate is asked at each handshake. Without it the server speaks plain HTTP.
	Certificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// WithDefaults returns c with the default in each field that is zero.
func (c Config) WithDefaults() Config {
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	c.AttachmentLimits.MaxBatchBytes = cmp.Or(c.AttachmentLimits.MaxBatchBytes, 64<<20)
	c.PromptBytes = cmp.Or(c.PromptBytes, 32<<20)
	c.Memory = cmp.Or(c.Memory, defaultMemory)
	c.MaxRequests = cmp.Or(c.MaxRequests, 256)
	c.QueueTimeout = cmp.Or(c.QueueTimeout, 30*time.Second)
	c.StallTimeout = cmp.Or(c.StallTimeout, time.Minute)
	c.QuietTimeout = cmp.Or(c.QuietTimeout, 2*time.Hour)
	c.SearchTimeout = cmp.Or(c.SearchTimeout, tools.DefaultSearchTimeout)
	c.Grace = cmp.Or(c.Grace, 20*time.Second)
	return c
}

func (c Config) check() error {
	if min(c.Memory, c.PromptBytes, int64(c.MaxRequests)) < 0 ||
		min(c.QueueTimeout, c.StallTimeout, c.QuietTimeout, c.SearchTimeout, c.ShutdownDelay, c.Grace, c.SweepEvery) < 0 {
		return errcode.New(errcode.StoreMisconfigured, "the service's limits and times cannot be negative")
	}
	if u, err := url.Parse(c.PublicURL); c.PublicURL != "" &&
		(err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.ContainsAny(c.PublicURL, "?#")) {
		return errcode.New(errcode.StoreMisconfigured, "--public-url must be a scheme, a host and perhaps a path, such as https://app.example/files")
	}
	// One request of the largest size must leave room for the caches, the
	// conversions and other tenants.
	if needMiB := max(c.AttachmentLimits.MaxBatchBytes>>20*7/2, c.PromptBytes>>20*12); needMiB > c.Memory>>20 {
		return errcode.New(errcode.StoreMisconfigured,
			"the limits allow requests that do not fit in %d MiB; raise --memory-mib to %d, or lower --max-batch-bytes and --max-prompt-bytes", c.Memory>>20, needMiB)
	}
	return nil
}
