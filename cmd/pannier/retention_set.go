package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/admin"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/lifecycle"
)

// A policyChange is the flags of "retention set" or "retention unset".
type policyChange struct {
	ages                     lifecycle.Policy
	bucketRules, dryRun, yes bool
}

func (c *policyChange) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "show the effect, and change nothing")
	cmd.Flags().BoolVar(&c.yes, "yes", false, "do not ask, even if content may be deleted")
}

func (a *app) retentionSetCommand() *cobra.Command {
	var c policyChange
	cmd := &cobra.Command{
		Use:   "set --days N [--spill-days N] [--tenant T | --tenant-prefix P] [flags]",
		Short: "Store the maximum ages of the store, or of some tenants",
		Long: `Store the maximum ages; 0 is for ever. Content stays readable for at least three
quarters of its maximum age after it was last attached, saved, kept or used.

With --tenant, PANNIER_TENANT or --tenant-prefix the ages are for those tenants
alone, and can only be shorter than the store's.

If the ages make stored content due for deletion, or may outlast a bucket rule,
it says so and asks first. Without a terminal it then needs --yes.

Something must enforce the ages: "pannier sweep" on a schedule, or the bucket's
own rules. Even without --bucket-rules, rules that Pannier installed earlier are
lengthened or removed to fit. No other rule is ever changed.`,
		Example: `  pannier retention set --days 365 --bucket-rules
  pannier retention set --tenant acme --days 7 --bucket-rules
  pannier retention set --tenant-prefix free- --days 30 --spill-days 7 --dry-run`,
	}
	c.addFlags(cmd)
	flags := cmd.Flags()
	flags.IntVar(&c.ages.AttachmentDays, "days", 0, "maximum age, such as 30; 0 is for ever")
	flags.IntVar(&c.ages.SpillDays, "spill-days", 0, "maximum age of spills (default: the same as --days)")
	flags.BoolVar(&c.bucketRules, "bucket-rules", false, "also install matching lifecycle rules in the bucket")
	_ = cmd.MarkFlagRequired("days") // fails only for a flag that does not exist
	return a.withManager(cmd, &lifecycle.Options{}, func(ctx context.Context, m *lifecycle.Manager, tenants string) error {
		if !flags.Changed("spill-days") {
			c.ages.SpillDays = c.ages.AttachmentDays
		}
		if policy.Ages(c.ages).Check() != nil {
			return usagef("--days and --spill-days must be 1 to %d, or 0 for ever", policy.MaxDays)
		}
		if tenants != "" && c.ages == (lifecycle.Policy{}) {
			return usagef(`a tenant's age can only be shorter than the store's; "pannier retention unset" gives it the store's again`)
		}
		return a.changePolicy(ctx, m, tenants, c)
	})
}

func (a *app) retentionUnsetCommand() *cobra.Command {
	var c policyChange
	cmd := &cobra.Command{
		Use:   "unset --tenant T | --tenant-prefix P",
		Short: "Remove the ages of a tenant or a prefix, and their bucket rules",
	}
	c.addFlags(cmd)
	return a.withManager(cmd, &lifecycle.Options{}, func(ctx context.Context, m *lifecycle.Manager, tenants string) error {
		if tenants == "" {
			return usagef("unset needs --tenant or --tenant-prefix")
		}
		return a.changePolicy(ctx, m, tenants, c)
	})
}

func (a *app) changePolicy(ctx context.Context, m *lifecycle.Manager, tenants string, c policyChange) (err error) {
	bar := a.countProgress("counting", -1)
	o := lifecycle.SetOptions{Tenants: tenants, BucketRules: c.bucketRules, Progress: bar.count.Store}
	o.Confirm = func(change lifecycle.Change, status lifecycle.Status) error {
		bar.finish()
		if risk := riskOf(change, status, tenants); risk != "" && !c.yes {
			return a.confirm(ctx, risk)
		}
		return nil
	}
	report := retentionReport{Change: new(lifecycle.Change), DryRun: c.dryRun}
	if c.dryRun {
		*report.Change, report.Status, err = m.PreviewPolicy(ctx, c.ages, o)
	} else if *report.Change, err = m.SetPolicy(ctx, c.ages, o); err == nil {
		report.Status, err = m.StatusOf(ctx, tenants)
	}
	bar.finish()
	if err != nil {
		return err
	}
	return a.printRetention(report, tenants)
}

// riskOf says what content a change of policy would take, or may take. It is empty
// if there is none.
func riskOf(c lifecycle.Change, s lifecycle.Status, tenants string) string {
	var risks []string
	if c.NewlyEligible.Objects > 0 {
		risks = append(risks, fmt.Sprintf("This makes %s of %s due for deletion, which cannot be undone.",
			describeTally(c.NewlyEligible), admin.DescribeTenants(tenants)))
	}
	if rule := admin.RuleAtRisk(s); c.Lengthened && rule != "" {
		risks = append(risks, "Writers would renew content less often, but "+rule+".")
	}
	return strings.Join(risks, " ")
}
