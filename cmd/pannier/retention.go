package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/admin"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
)

func (a *app) retentionCommand() *cobra.Command {
	retention := &cobra.Command{
		Use:   "retention",
		Short: "Show or set how long content is kept",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return usagef(`retention needs "show", "set" or "unset"`) },
	}
	retention.AddCommand(a.retentionShowCommand(), a.retentionSetCommand(), a.retentionUnsetCommand())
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

func addTenantPrefixFlag(cmd *cobra.Command) {
	cmd.Flags().String("tenant-prefix", "", "all the tenants whose names start with this `prefix`")
}

// chosenTenants returns the tenants that the flags name, in the form that package
// lifecycle takes. It is empty for the whole store.
func (a *app) chosenTenants(cmd *cobra.Command) (string, error) {
	prefix := cmd.Flag("tenant-prefix")
	if !prefix.Changed {
		return a.namedTenant, nil
	}
	if cmd.Flag("tenant").Changed {
		return "", usagef("give --tenant or --tenant-prefix, not both")
	}
	group := policy.Group(prefix.Value.String() + "*")
	if group == policy.Everyone || group.Check() != nil {
		return "", usagef("--tenant-prefix must be the start of a tenant's name, such as free-: lower-case letters, digits, _ and -")
	}
	return string(group), nil
}

func (a *app) retentionShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [--tenant T | --tenant-prefix P]",
		Short: "Say what the maximum ages are, and what enforces them",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tenants, err := a.chosenTenants(cmd)
			if err != nil {
				return err
			}
			m, err := a.retentionManager(cmd.Context(), lifecycle.Options{})
			if err != nil {
				return err
			}
			status, err := m.StatusOf(cmd.Context(), tenants)
			if err != nil {
				return err
			}
			return a.printRetention(retentionReport{Status: status, tenants: tenants})
		},
	}
	addTenantPrefixFlag(cmd)
	return cmd
}

// retentionReport is the JSON of "retention show" and, with a change, of "retention set".
type retentionReport struct {
	lifecycle.Status
	*lifecycle.Change
	DryRun   bool     `json:"dryRun,omitzero"`
	Warnings []string `json:"warnings"`

	tenants string // whom the report is about
}

func (a *app) printRetention(r retentionReport) (err error) {
	r.Warnings = admin.RetentionWarnings(r.Status, r.tenants)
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
	b.WriteString(admin.DescribeRetention(r.Status, r.tenants))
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
