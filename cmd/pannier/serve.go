package main

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/service/server"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
)

type serveFlags struct {
	config            server.Config
	issuer            token.IssuerConfig
	listen            string
	certFile, keyFile string
	memoryMiB         uint32
	logLevel          slog.Level
	private           bool
}

func (a *app) serveCommand() *cobra.Command {
	f := serveFlags{config: server.Config{}.WithDefaults()}
	cmd := &cobra.Command{
		Use:   "serve [--listen ADDR] [flags]",
		Short: "Serve the library over HTTP and MCP",
		Long: `Serve attachments, spills and histories over HTTP, and the model's tools over
MCP at /mcp. The service keeps no state, so any number of replicas can share a
store. /openapi.json describes it.

Clients send tokens signed with $PANNIER_SECRET, of at least 32 bytes; see
"pannier token". While a secret is being replaced, $PANNIER_SECRET_PREVIOUS is
accepted too. With --jwks-url, they can send tokens from your own issuer instead.
The log goes to stderr, as JSON with --json.`,
		Example: `  export PANNIER_SECRET=$(openssl rand -hex 32)
  pannier serve --store 's3://agents/prod?region=eu-west-1' --sweep-every 6h`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.serve(cmd.Context(), f, cmd.Flags().Changed)
		},
	}
	f.addAccessFlags(cmd)
	f.addLimitFlags(cmd)
	c, flags := &f.config, cmd.Flags()
	flags.BoolVar(&f.private, "private", false, `serve a parent process: take a free loopback port, print {"url":…} on stdout, and end when stdin does`)
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "least `level` to log: debug, info, warn or error")
	flags.DurationVar(&c.ShutdownDelay, "shutdown-delay", 0, "after SIGTERM, fail /readyz but go on serving for this long")
	flags.DurationVar(&c.Grace, "shutdown-timeout", c.Grace, "time that requests in flight get after that")
	flags.DurationVar(&c.SweepEvery, "sweep-every", 0, "delete what has expired at this interval, such as 6h (default: never)")
	return cmd
}

// addAccessFlags adds the flags that say who can reach the service, and how.
func (f *serveFlags) addAccessFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", cmp.Or(os.Getenv("PANNIER_LISTEN"), "127.0.0.1:8080"), "`host:port` to listen on; port 0 picks a free one ($PANNIER_LISTEN)")
	flags.StringVar(&f.certFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`, which may be replaced at any time")
	flags.StringVar(&f.keyFile, "tls-key", "", "PEM `file` of the certificate's private key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	flags.StringVar(&f.issuer.JWKSURL, "jwks-url", "", "accept tokens signed with the keys that an issuer publishes at this `URL`")
	flags.StringVar(&f.issuer.Issuer, "issuer", "", `what the "iss" of such a token must be`)
	flags.StringVar(&f.issuer.Audience, "audience", "", `what its "aud" must include`)
	cmd.MarkFlagsRequiredTogether("jwks-url", "issuer", "audience")
	flags.StringVar(&f.issuer.TenantClaim, "tenant-claim", "", "take such a token's tenant from the id in this `claim`, such as org_id or sub")
	flags.StringVar(&f.config.PublicURL, "public-url", "", "`URL` at which browsers reach the service, which makes links whole addresses")
	flags.StringSliceVar(&f.config.CORSOrigins, "cors-origin", nil, "let web pages of this `origin` call the service; may be repeated")
}

func (f *serveFlags) addLimitFlags(cmd *cobra.Command) {
	c, flags := &f.config, cmd.Flags()
	flags.Uint32Var(&f.memoryMiB, "memory-mib", uint32(c.Memory>>20), "memory to stay under, in MiB")
	flags.IntVar(&c.MaxRequests, "max-requests", c.MaxRequests, "most requests in flight; more are refused")
	flags.Int64Var(&c.PromptBytes, "max-prompt-bytes", c.PromptBytes, "largest request to build for a model")
	flags.DurationVar(&c.QueueTimeout, "queue-timeout", c.QueueTimeout, "longest wait for memory before a request is refused")
	flags.DurationVar(&c.StallTimeout, "stall-timeout", c.StallTimeout, "cut off a client that makes no progress for this long")
	flags.DurationVar(&c.QuietTimeout, "quiet-timeout", c.QuietTimeout, "longest silence in a spill's upload")
	flags.IntVar(&c.SpillLimits.Threshold, "threshold", 0, "longest tool output that is left unsaved, by stow and by POST /v1/spills?threshold (default 50000)")
	addToolFlags(cmd, &c.SpillLimits, &c.SearchTimeout)
	addSpillFlags(cmd, &c.SpillLimits)
	batchBytes := c.AttachmentLimits.MaxBatchBytes // the service's default is lower than the command's
	addAdmissionFlags(cmd, &c.AttachmentLimits)
	c.AttachmentLimits.MaxBatchBytes, flags.Lookup("max-batch-bytes").DefValue = batchBytes, strconv.FormatInt(batchBytes, 10)
}

// serve runs the service. given tells whether a flag was given at all, since an empty
// value, as from an unset variable, must be refused and not taken for the flag's absence.
func (a *app) serve(ctx context.Context, f serveFlags, given func(flag string) bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if f.private && !given("listen") {
		f.listen = "127.0.0.1:0"
	}
	// An empty address would mean every interface.
	if _, _, err := net.SplitHostPort(f.listen); err != nil {
		return usagef("--listen needs a host and a port, such as 127.0.0.1:8080, or :8080 for every interface")
	}
	// The issuer's keys are still needed while the server shuts down.
	keysCtx, dropKeys := context.WithCancel(context.WithoutCancel(ctx))
	defer dropKeys()
	config, err := a.serverConfig(keysCtx, f, given)
	if err != nil {
		return err
	}
	if config.Backend, err = a.backend(ctx); err != nil {
		return err
	}
	s, err := server.New(config)
	if err != nil {
		return err
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", f.listen)
	if err != nil {
		return errcode.Wrap(ioFailed, err, "the address cannot be listened on; choose another with --listen")
	}
	defer l.Close()
	if f.private {
		if err := printJSON(a.stdout, map[string]string{"url": s.URL(l)}); err != nil {
			return err
		}
		// The system closes the parent's end of the pipe however the parent dies.
		go func() {
			_, _ = io.Copy(io.Discard, a.stdin)
			stop()
		}()
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(server.HeapLimit(config.Memory)))
	}
	// Under a CPU quota, Go uses fewer threads than there are cores. More would
	// spend the quota early in each period, and then stall every request.
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == runtime.NumCPU() {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU() + server.SpareThreads))
	}
	return s.Serve(ctx, l)
}

// serverConfig completes the flags' settings with the log, keys and certificate.
func (a *app) serverConfig(ctx context.Context, f serveFlags, given func(string) bool) (c server.Config, err error) {
	c = f.config
	c.Version, c.Commit, c.NoRenew = version(), commit(), a.noRenew
	c.Memory = cmp.Or(int64(f.memoryMiB)<<20, c.Memory)
	options := &slog.HandlerOptions{Level: f.logLevel}
	if c.Log = slog.New(slog.NewTextHandler(a.stderr, options)); a.json {
		c.Log = slog.New(slog.NewJSONHandler(a.stderr, options))
	}
	wantsIssuer := given("jwks-url") || given("tenant-claim")
	if !wantsIssuer || os.Getenv("PANNIER_SECRET") != "" {
		c.Keys, err = keysFromEnvironment()
	}
	if err == nil && wantsIssuer {
		c.Issuer, err = token.NewIssuer(ctx, f.issuer, c.Log)
	}
	if err == nil && given("tls-cert") {
		c.Certificate, err = server.CertificateFiles(f.certFile, f.keyFile, c.Log)
	}
	return c, err
}
