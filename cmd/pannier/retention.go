package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/pannier/pannier/internal/admin"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
)

func (a *app) retentionCommand() *cobra.Command {
	retention := &cobra.Command{
		Use:   "retention",
		Short: "Show or set how long content is kept",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef(`retention needs "show" or "set"`) },
	}
	retention.AddCommand(a.retentionShowCommand(), a.retentionSetCommand())
	return retention
}

// retentionManager opens the whole store, whatever the tenant.
func (a *app) retentionManager(ctx context.Context, o lifecycle.Options) (*lifecycle.Manager, error) {
	backend, err := a.backend(ctx)
	if err != nil {
		return nil, err
	}
	return lifecycle.New(backend, o)
}

func (a *app) retentionShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show",
		Short: "Say what the maximum ages are, and what enforces them",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			m, err := a.retentionManager(cmd.Context(), lifecycle.Options{})
			if err != nil {
				return err
			}
			status, err := m.Status(cmd.Context())
			if err != nil {
				return err
			}
			return a.printRetention(retentionReport{Status: status})
		},
	}
}

func (a *app) retentionSetCommand() *cobra.Command {
	var p lifecycle.Policy
	var o lifecycle.SetOptions
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "set --days N [--spill-days N] [--bucket-rules] [--dry-run]",
		Short: "Store the maximum ages, for all tenants",
		Long: `Store the maximum ages, for all tenants; 0 is for ever. Content stays readable
for at least three quarters of its maximum age after it was last attached,
saved or kept. A shorter age cuts short the promises already made.

Something must enforce the ages: "pannier sweep" on a schedule, or the bucket's
own rules. Even without --bucket-rules, rules that Pannier installed earlier are
lengthened to fit. No other rule is ever changed.`,
		Example: `  pannier retention set --days 30
  pannier retention set --days 90 --spill-days 7 --bucket-rules
  pannier retention set --days 7 --dry-run`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flag("spill-days").Changed {
				p.SpillDays = p.AttachmentDays
			}
			if policy.Policy(p).Check() != nil {
				return usagef("--days and --spill-days must be 1 to %d, or 0 for ever", policy.MaxDays)
			}
			m, err := a.retentionManager(cmd.Context(), lifecycle.Options{})
			if err != nil {
				return err
			}
			bar := a.countProgress("counting", -1)
			o.Progress = bar.count.Store
			report := retentionReport{Change: new(lifecycle.Change), DryRun: dryRun}
			if dryRun {
				*report.Change, report.Status, err = m.PreviewPolicy(cmd.Context(), p, o)
			} else if *report.Change, err = m.SetPolicy(cmd.Context(), p, o); err == nil {
				report.Status, err = m.Status(cmd.Context())
			}
			bar.finish()
			if err != nil {
				return err
			}
			return a.printRetention(report)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&p.AttachmentDays, "days", 0, "maximum age, such as 30; 0 is for ever")
	flags.IntVar(&p.SpillDays, "spill-days", 0, "maximum age of spills (default: the same as --days)")
	flags.BoolVar(&o.BucketRules, "bucket-rules", false, "also install matching lifecycle rules in the bucket")
	flags.BoolVar(&dryRun, "dry-run", false, "show the effect, and change nothing")
	_ = cmd.MarkFlagRequired("days") // fails only for a flag that does not exist
	return cmd
}

// retentionReport is the JSON of "retention show" and, with a change, of "retention set".
type retentionReport struct {
	lifecycle.Status
	*lifecycle.Change
	DryRun   bool     `json:"dryRun,omitzero"`
	Warnings []string `json:"warnings"`
}

func (a *app) printRetention(r retentionReport) (err error) {
	r.Warnings = admin.RetentionWarnings(r.Status)
	if a.json {
		err = printJSON(a.stdout, r)
	} else {
		_, err = fmt.Fprint(a.stdout, r.text())
	}
	for _, w := range r.Warnings {
		fmt.Fprintln(a.stderr, "pannier: warning:", w)
	}
	return err
}

func (r retentionReport) text() string {
	var b strings.Builder
	updated, eligible, cuts := "were updated", "Now eligible", "cuts"
	if r.DryRun {
		b.WriteString("Dry run: nothing was changed. This would be the result.\n")
		updated, eligible, cuts = "would be updated", "Would be eligible", "would cut"
	}
	b.WriteString(admin.DescribeRetention(r.Status))
	if r.Change == nil {
		return b.String()
	}
	if r.RulesChanged {
		fmt.Fprintf(&b, "Pannier's bucket rules %s.\n", updated)
	}
	if r.Shortened {
		fmt.Fprintf(&b, "%s for deletion: %s, of which %s by this change.\n", eligible, describeTally(r.Eligible), describeTally(r.NewlyEligible))
	}
	if r.Shortened && (r.Previous != nil || r.Eligible.Objects > 0) {
		fmt.Fprintf(&b, "This %s short promises already made, and those of the next 5 minutes, for which writers cache the policy.\n", cuts)
	}
	return b.String()
}

func describeTally(t store.Tally) string {
	return fmt.Sprintf("%s (%s)", english.Plural(int(t.Objects), "object", ""), humanize.IBytes(uint64(t.Bytes)))
}
