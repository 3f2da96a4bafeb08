package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/admin"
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
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "count what would be deleted, and write nothing")
	cmd.Flags().IntVar(&o.Parallel, "parallel", 16, "objects to delete at once")
	cmd.PreRunE = func(*cobra.Command, []string) error { return atLeast(1, cmd, "parallel") }
	return a.withManager(cmd, &o, func(ctx context.Context, m *lifecycle.Manager, tenants string) error {
		bar := a.countProgress("sweeping", -1)
		summary, err := m.Sweep(ctx, lifecycle.SweepOptions{
			Tenants:  tenants,
			DryRun:   dryRun,
			Progress: func(s lifecycle.Summary) { bar.count.Store(s.Scanned) },
		})
		bar.finish()
		if err != nil && summary.Scanned+summary.Markers+summary.TempFiles+summary.Failed == 0 {
			return err
		}
		return cmp.Or(err, a.printSweep(summary, tenants))
	})
}

// sweepReport is sweep's JSON.
type sweepReport struct {
	lifecycle.Summary
	Failures []itemFailure `json:"failures"`
}

func (a *app) printSweep(s lifecycle.Summary, tenants string) error {
	if s.NoPolicy {
		a.note("warning: the store has no retention policy, so no content expires; store one with `pannier retention set --days 30`")
	}
	report := sweepReport{Summary: s, Failures: []itemFailure{}}
	for _, f := range s.Failures {
		report.Failures = append(report.Failures, newItemFailure(f.Key, f.Err))
	}
	verb := "Deleted"
	if s.DryRun {
		verb = "Would delete"
	}
	lines := append(linesOf(report.Failures, itemFailure.String),
		fmt.Sprintf("%s, out of %d scanned in %s:", verb, s.Scanned, admin.DescribeTenants(tenants)),
		"  attachments: "+describeTally(s.Attachments),
		"  spills:      "+describeTally(s.Spills))
	count := func(format string, n int64) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf(format, n))
		}
	}
	count("  markers:     %d", s.Markers)
	count("  temp files:  %d", s.TempFiles)
	count("Left alone, as not Pannier's: %d", s.Foreign)
	count("Spared on a second look: %d (if this recurs, check this node's clock)", s.Spared)
	count("Could not be deleted or listed: %d", s.Failed)
	return a.print(report, lines...)
}
