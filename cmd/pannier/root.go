package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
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
	json, noRenew bool
	namedTenant   string // the tenant, unless it is the default for lack of a flag or variable

	opened []*pannier.Pannier // whose renewals must finish before the process exits
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "pannier",
		Short: "Keep an AI agent's images and long tool output out of its event log",
		Long: `Pannier keeps an AI agent's images and long tool output in an S3 bucket or a
local folder, so that the event log holds only references.

The store is a folder (by default in your data folder), or a URL:
  s3://bucket/prefix?region=eu-west-1
  s3://bucket/prefix?endpoint=http://127.0.0.1:9000
  minio://bucket/prefix?endpoint=http://127.0.0.1:9000
Credentials come from the usual AWS_* variables, profiles and roles.`,
		Example: `  pannier attach screenshot.png
  make 2>&1 | pannier spill --ns build-42
  pannier grep -n -i 'error|warning' spill://build-42/9f2c…`,
		Version:           fmt.Sprintf("%s, commit %s", version(), commit()),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.readSharedFlags,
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
	group("Coding agents", a.agentCommands()...)
	group("Spills", a.spillCommand(), a.catCommand(), a.readCommand(), a.grepCommand(), a.queryCommand(), a.lsCommand())
	group("Histories", a.stowCommand(), a.restoreCommand())
	group("Retention", a.retentionCommand(), a.sweepCommand())
	group("Conversations", a.sessionCommands()...)
	group("Operations", a.doctorCommand(), a.verifyCommand(), a.usageCommand())
	group("Services", a.serveCommand(), a.tokenCommand(), a.tenantCommand())
	a.addSharedFlags(root)
	return root
}

// defaultNamespace is the session of a command that is given no --ns or --as.
func defaultNamespace() string { return cmp.Or(os.Getenv("PANNIER_NS"), "local") }

// backend opens the store that the flags name.
func (a *app) backend(ctx context.Context) (store.Backend, error) { return storeurl.Open(ctx, a.store) }

// open returns the tenant's stores, set up with o.
func (a *app) open(ctx context.Context, o pannier.Options) (*pannier.Pannier, error) {
	backend, err := a.backend(ctx)
	if err != nil {
		return nil, err
	}
	return a.openIn(backend, o)
}

// openIn is [app.open] for a backend that is already open.
func (a *app) openIn(backend store.Backend, o pannier.Options) (*pannier.Pannier, error) {
	o.Tenant, o.NoRenew = a.tenant, a.noRenew
	p, err := pannier.New(backend, o)
	if err == nil {
		a.opened = append(a.opened, p)
	}
	return p, err
}

// finishRenewals waits for the renewals that a command's reads have started. A
// slow one does not change the exit status, since the read itself succeeded.
func (a *app) finishRenewals(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, p := range a.opened {
		if p.FinishRenewals(limited) != nil && ctx.Err() == nil {
			fmt.Fprintln(a.stderr, "pannier: a renewal did not finish; run 'pannier keep' on large content that is still in use")
			return
		}
	}
}

// printJSON writes v as one line.
func printJSON[T any](w io.Writer, v T) error {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	return e.Encode(v)
}
