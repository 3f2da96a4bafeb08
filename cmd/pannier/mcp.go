package main

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap"
	"github.com/pannier/pannier/spill"
)

// defaultWrapThreshold is under the sizes at which coding agents cut a result
// themselves. The least of those is 8,192 characters.
const defaultWrapThreshold = 8000

// mcpOptions are the flags of the mcp command.
type mcpOptions struct {
	wrap.Options
	limits           spill.Limits
	hideEnv, passEnv []string

	// No error repeats these, since a user may have put a secret there by mistake.
	url, bearerEnv string
	headerEnv      []string
}

func (a *app) mcpCommand() *cobra.Command {
	var o mcpOptions
	cmd := &cobra.Command{
		Use:   "mcp [flags] [--url URL | -- SERVER [ARG...]]",
		Short: "Offer the model's tools over MCP, alone or added to another server",
		Long: `Speak the Model Context Protocol on stdin and stdout, until stdin ends. The tools
are read_spill, grep_spill, query_spill, list_spills and view_attachment. They
reach only the tenant's attachments and the spills of the sessions in --as, and
change nothing, except that they renew what they read.

With a server's command or --url, be that server, with these tools added. A tool's
result over the threshold is saved and replaced by a notice, and its images are
stored and fitted. Everything else passes through, and so do the results of calls
that the client is known to make from a script. The server's command does not
inherit the bucket's credentials or Pannier's secrets.`,
		Example: `  pannier mcp
  pannier mcp --store 's3://agents/prod?region=eu-west-1' --tenant acme --as child,parent
  pannier mcp -- npx -y @modelcontextprotocol/server-filesystem .
  pannier mcp --url https://mcp.example.com/mcp --bearer-env EXAMPLE_TOKEN`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := o.check(cmd, args); err != nil {
				return err
			}
			if o.Scope, err = a.scope(""); err != nil {
				return err
			}
			// A page stays within the threshold, whichever of the two the user has set.
			if !cmd.Flag("threshold").Changed {
				o.limits.Threshold = max(o.limits.Threshold, o.limits.PageBytes)
			}
			o.limits.PageBytes = cmp.Or(o.limits.PageBytes, min(max(o.limits.Threshold/8*7, 1<<10), 16<<10))
			o.Log = slog.New(slog.NewTextHandler(a.stderr, nil))
			o.Tools.AfterCall = func(tool string, err error) {
				if err != nil {
					o.Log.Warn("tool failed", "tool", tool, "error", err)
				}
			}
			switch {
			case len(args) > 0:
				return a.wrapCommand(cmd.Context(), args, o)
			case cmd.Flag("url").Changed:
				return a.wrapURL(cmd, o)
			}
			if err := a.open(cmd.Context(), pannier.Options{SpillLimits: o.limits}); err != nil {
				return err
			}
			return tools.New(a.stores, o.Scope, o.Tools).ServeStdio(cmd.Context(), version(), a.stdin, a.stdout)
		},
	}
	flags := cmd.Flags()
	a.addScopeFlag(cmd, "$PANNIER_NS, or local")
	flags.IntVar(&o.limits.Threshold, "threshold", defaultWrapThreshold, "longest result of a server's tool to pass on as it is, in bytes")
	flags.BoolVar(&o.limits.Redact, "redact", false, "mask secrets in the saved text too, and not only in its notice")
	flags.StringSliceVar(&o.KeepTools, "keep-tools", nil, "`TOOL` whose results pass unchanged, as for a program that reads them; * is all")
	flags.StringSliceVar(&o.hideEnv, "hide-env", nil, "`VARIABLE` that the server's command must not inherit")
	flags.StringSliceVar(&o.passEnv, "pass-env", nil, "`VARIABLE` that the server's command inherits, though it holds the store's credentials")
	flags.StringVar(&o.url, "url", "", "address of a Streamable HTTP server to wrap")
	flags.StringVar(&o.bearerEnv, "bearer-env", "", "`VARIABLE` that holds a bearer token for --url")
	flags.StringArrayVar(&o.headerEnv, "header-env", nil, "a header for --url and the variable that holds its value, as `NAME=VARIABLE`")
	addToolFlags(cmd, &o.limits, &o.Tools.SearchTimeout)
	cmd.Flag("page-bytes").Usage = "longest reply of a spill tool (default 7/8 of the threshold, and at most 16384)"
	return cmd
}

func (o mcpOptions) check(cmd *cobra.Command, args []string) error {
	given := cmd.Flags().Changed
	switch hasCommand := len(args) > 0; {
	case hasCommand && cmd.ArgsLenAtDash() != 0:
		return usagef("put -- before the server's command")
	case hasCommand && given("url"):
		return usagef("give a server's command or --url, not both")
	case !hasCommand && (given("hide-env") || given("pass-env")):
		return usagef("--hide-env and --pass-env need a server's command after --")
	case !given("url") && (given("bearer-env") || given("header-env")):
		return usagef("--bearer-env and --header-env need --url")
	case !hasCommand && !given("url") && slices.ContainsFunc([]string{"threshold", "redact", "keep-tools"}, given):
		return usagef("--threshold, --redact and --keep-tools need a server to wrap: its command after --, or --url")
	case o.limits.Threshold < 1<<10:
		return usagef("--threshold must be at least 1024")
	case o.Tools.SearchTimeout < 0:
		return usagef("--search-timeout cannot be negative")
	}
	return nil
}

// addToolFlags adds the flags that serve and mcp share.
func addToolFlags(cmd *cobra.Command, limits *spill.Limits, searchTimeout *time.Duration) {
	cmd.Flags().IntVar(&limits.PageBytes, "page-bytes", 0, "size of a page, and the longest reply of a spill tool (default 16384)")
	cmd.Flags().DurationVar(searchTimeout, "search-timeout", tools.DefaultSearchTimeout, "longest search or query")
}
