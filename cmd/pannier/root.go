package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/storeurl"
)

// An app is one run's streams and shared flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	store, tenant string
	namedTenant   string // the tenant, or "" if no flag or variable names one
	json, noRenew bool
	ns            string   // the id in --ns, or ""
	as            []string // the ids in --as, or nil

	stores *pannier.Pannier // nil until the command has opened them
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "pannier",
		Short: "Keep an AI agent's images and long tool output out of its context and its log",
		Long: `Pannier keeps an AI agent's images and long tool output in an S3 bucket or a
local folder. The model gets a short notice, and the event log a reference.

The store is a folder (by default in your data folder), or a URL:
  s3://bucket/prefix?region=eu-west-1
  s3://bucket/prefix?endpoint=http://127.0.0.1:9000
  minio://bucket/prefix?endpoint=http://127.0.0.1:9000
Credentials come from the usual AWS_* variables, profiles and roles.`,
		Example: `  pannier init claude
  pannier run -- make test
  pannier grep -n -i 'error|warning' spill://local/9f2c…
  pannier attach screenshot.png`,
		Version:       fmt.Sprintf("%s, commit %s", version(), commit()),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Attachments", a.attachCommand(), a.openCommand(), a.promptCommand())
	group("Coding agents", a.initCommand(), a.runCommand(), a.mcpCommand(), a.hookCommand())
	group("Spills", a.spillCommand(), a.catCommand(), a.readCommand(), a.grepCommand(), a.queryCommand(), a.lsCommand())
	group("Histories", a.stowCommand(), a.restoreCommand())
	group("Retention", a.retentionCommand(), a.sweepCommand())
	group("Conversations", a.adoptCommand(), a.keepCommand(), a.exportCommand(), a.eraseCommand())
	group("Operations", a.doctorCommand(), a.verifyCommand(), a.usageCommand())
	group("Services", a.serveCommand(), a.tokenCommand(), a.tenantCommand())
	a.addSharedFlags(root)
	return root
}

// backend opens the store that the flags name.
func (a *app) backend(ctx context.Context) (store.Backend, error) { return storeurl.Open(ctx, a.store) }

// open sets a.stores to the tenant's stores, set up with o.
func (a *app) open(ctx context.Context, o pannier.Options) error {
	backend, err := a.backend(ctx)
	if err != nil {
		return err
	}
	return a.openIn(backend, o)
}

// openIn is [app.open] for a backend that is already open.
func (a *app) openIn(backend store.Backend, o pannier.Options) (err error) {
	o.Tenant, o.NoRenew = a.tenant, a.noRenew
	a.stores, err = pannier.New(backend, o)
	return err
}

// withStores returns the RunE of a command that starts by opening a.stores with the default options.
func (a *app) withStores(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.open(cmd.Context(), pannier.Options{}); err != nil {
			return err
		}
		return run(cmd.Context(), args)
	}
}

// finishRenewals waits for the renewals that a command's reads have started. A
// slow one does not change the exit status, since the read itself succeeded.
func (a *app) finishRenewals(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if a.stores != nil && a.stores.FinishRenewals(limited) != nil && ctx.Err() == nil {
		a.note("a renewal did not finish; run 'pannier keep' on large content that is still in use")
	}
}
