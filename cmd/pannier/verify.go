package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/admin"
	"github.com/pannier/pannier/internal/storage/layout"
)

func (a *app) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "verify",
		Short: "Read everything back and name what is damaged",
		Long: `Read back every attachment and spill, copies included, and check it against its
id. All tenants are covered unless --tenant or PANNIER_TENANT names one.

An object that fails is read again. Each that is still not sound gets a line:
  damaged    a sound copy remains, and readers use it
  lost       no sound copy remains
  unchecked  it, or a folder, could not be read

The exit status is 1 if anything is lost or unchecked. Nothing is changed.`,
		Example: "  pannier verify --store 's3://agents?region=eu-west-1'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o := admin.VerifyOptions{Tenant: layout.Tenant(a.namedTenant)}
			backend, err := a.backend(cmd.Context())
			if err != nil {
				return err
			}
			out := &verifyOutput{w: a.stdout, json: a.json}
			bar := a.countProgress("verifying", -1)
			o.Progress = func() { bar.add(1) }
			o.Problem = func(p admin.Problem) {
				if !isTerminal(a.stdout) {
					out.problem(p)
					return
				}
				// The bar would be drawn over the line, so a new one starts below it.
				bar.finish()
				out.problem(p)
				done := bar.count.Load()
				bar = a.countProgress("verifying", -1)
				bar.add(done)
			}
			summary, err := admin.Verify(cmd.Context(), backend, o)
			bar.finish()
			// A store that could not even be listed gets its error and no zeros.
			if summary != (admin.Summary{}) {
				out.finish(summary, o.Tenant)
			}
			return cmp.Or(err, out.err)
		},
	}
}

// verifyOutput prints problems as they come, in JSON too, because a store can
// have more of them than fit in memory.
type verifyOutput struct {
	w       io.Writer
	json    bool
	started bool
	err     error
}

func (o *verifyOutput) printf(format string, args ...any) {
	_, err := fmt.Fprintf(o.w, format, args...)
	o.err = cmp.Or(o.err, err)
}

const openProblems = `{"problems":[`

func (o *verifyOutput) problem(p admin.Problem) {
	if o.json {
		before := openProblems
		if o.started {
			before = ","
		}
		o.started = true
		o.printf("%s", before)
		o.err = cmp.Or(o.err, printJSON(o.w, p))
		return
	}
	line := fmt.Sprintf("%s  %s", p.Verdict, p.Key)
	if name := cmp.Or(p.ID, p.Locator); name != "" {
		line += " (" + name + ")"
	}
	line += ": " + p.Reason
	switch p.Verdict {
	case admin.Damaged:
		line += "; a sound copy remains"
	case admin.Lost:
		line += "; no sound copy remains"
	}
	o.printf("%s\n", oneLine(line))
}

func (o *verifyOutput) finish(s admin.Summary, tenant layout.Tenant) {
	if o.json {
		if !o.started {
			o.printf(openProblems)
		}
		var summary strings.Builder
		o.err = cmp.Or(o.err, printJSON(&summary, s))
		o.printf("],\"summary\":%s}\n", strings.TrimSpace(summary.String()))
		return
	}
	scope := "all tenants"
	if tenant != "" {
		scope = "tenant " + string(tenant)
	}
	if !s.Complete {
		scope += ", stopped early"
	}
	o.printf("%s: %d sound (%d bytes), %d damaged, %d lost, %d unchecked", scope, s.Sound.Objects, s.Sound.Bytes, s.Damaged, s.Lost, s.Unchecked)
	if s.Expired > 0 {
		o.printf(", %d expired meanwhile", s.Expired)
	}
	if s.Foreign > 0 {
		o.printf(", %d not Pannier's", s.Foreign)
	}
	o.printf("\n")
	if s != (admin.Summary{Complete: true, Foreign: s.Foreign}) {
		return
	}
	// A mistyped folder or prefix would otherwise pass for a healthy store.
	if tenant == "" {
		o.printf("The store is empty: it holds no attachment or spill. If it should, check --store.\n")
	} else {
		o.printf("The tenant %s is empty: it holds no attachment or spill. If it should, check --store and --tenant.\n", tenant)
	}
}
