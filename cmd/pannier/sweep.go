package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/admin"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/lifecycle"
)

func (a *app) sweepCommand() *cobra.Command {
	var o lifecycle.Options
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "sweep [--tenant T | --tenant-prefix P] [--dry-run]",
		Short: "Delete what has expired",
		Long: `Delete the content that has reached its maximum age, markers that have done their
job, and Pannier's own temp files once they have lain untouched for a day. Run it
on a schedule, on any number of nodes at once. With no policy, no content expires.

All tenants are swept unless --tenant, PANNIER_TENANT or --tenant-prefix names some.

It goes on past objects that cannot be deleted and folders that cannot be read,
names them, and then exits 1.`,
		Example: "  pannier sweep --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Parallel < 1 {
				return usagef("--parallel must be at least 1")
			}
			tenants, err := a.chosenTenants(cmd)
			if err != nil {
				return err
			}
			m, err := a.retentionManager(cmd.Context(), o)
			if err != nil {
				return err
			}
			bar := a.countProgress("sweeping", -1)
			summary, err := m.Sweep(cmd.Context(), lifecycle.SweepOptions{
				Tenants:  tenants,
				DryRun:   dryRun,
				Progress: func(s lifecycle.Summary) { bar.count.Store(s.Scanned) },
			})
			bar.finish()
			if err != nil && summary.Scanned+summary.Markers+summary.TempFiles+summary.Failed == 0 {
				return err
			}
			return cmp.Or(err, a.printSweep(summary, tenants))
		},
	}
	addTenantPrefixFlag(cmd)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count what would be deleted, and write nothing")
	cmd.Flags().IntVar(&o.Parallel, "parallel", 16, "objects to delete at once")
	return cmd
}

// sweepReport is sweep's JSON.
type sweepReport struct {
	lifecycle.Summary
	Failures []itemFailure `json:"failures"`
}

// An itemFailure is an id, locator or key on which a command failed.
type itemFailure struct {
	Item  string       `json:"item"`
	Code  errcode.Code `json:"code"`
	Error string       `json:"error"`
}

func newItemFailure(item string, err error) itemFailure {
	return itemFailure{Item: item, Code: errcode.Of(err), Error: err.Error()}
}

func (f itemFailure) String() string { return fmt.Sprintf("failed  %s  %s", f.Item, oneLine(f.Error)) }

func (a *app) printSweep(s lifecycle.Summary, tenants string) error {
	if s.NoPolicy {
		fmt.Fprintln(a.stderr, "pannier: warning: the store has no retention policy, so no content expires; store one with `pannier retention set --days 30`")
	}
	report := sweepReport{Summary: s, Failures: []itemFailure{}}
	for _, f := range s.Failures {
		report.Failures = append(report.Failures, newItemFailure(f.Key, f.Err))
	}
	if a.json {
		return printJSON(a.stdout, report)
	}
	var b strings.Builder
	for _, f := range report.Failures {
		fmt.Fprintln(&b, f)
	}
	verb := "Deleted"
	if s.DryRun {
		verb = "Would delete"
	}
	fmt.Fprintf(&b, "%s, out of %d scanned in %s:\n  attachments: %s\n  spills:      %s\n",
		verb, s.Scanned, admin.DescribeTenants(tenants), describeTally(s.Attachments), describeTally(s.Spills))
	line := func(format string, n int64) {
		if n > 0 {
			fmt.Fprintf(&b, format+"\n", n)
		}
	}
	line("  markers:     %d", s.Markers)
	line("  temp files:  %d", s.TempFiles)
	line("Left alone, as not Pannier's: %d", s.Foreign)
	line("Spared on a second look: %d (if this recurs, check this node's clock)", s.Spared)
	line("Could not be deleted or listed: %d", s.Failed)
	_, err := fmt.Fprint(a.stdout, b.String())
	return err
}
