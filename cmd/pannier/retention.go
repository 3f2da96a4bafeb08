package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/admin"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/lifecycle"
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

// withManager gives a command --tenant-prefix, and a RunE that opens the whole store. It
// passes on the tenants that the flags name, as package lifecycle takes them: "" for all.
func (a *app) withManager(cmd *cobra.Command, o *lifecycle.Options, run func(ctx context.Context, m *lifecycle.Manager, tenants string) error) *cobra.Command {
	prefix := cmd.Flags().String("tenant-prefix", "", "all the tenants whose names start with this `prefix`")
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		tenants := policy.Group(a.namedTenant)
		if cmd.Flag("tenant-prefix").Changed {
			if cmd.Flag("tenant").Changed {
				return usagef("give --tenant or --tenant-prefix, not both")
			}
			if tenants = policy.Group(*prefix + "*"); *prefix == "" || tenants.Check() != nil {
				return usagef("--tenant-prefix must be the start of a tenant's name, such as free-: lower-case letters, digits, _ and -")
			}
		}
		backend, err := a.backend(cmd.Context())
		if err != nil {
			return err
		}
		m, err := lifecycle.New(backend, *o)
		if err != nil {
			return err
		}
		return run(cmd.Context(), m, string(tenants))
	}
	return cmd
}

func (a *app) retentionShowCommand() *cobra.Command {
	return a.withManager(&cobra.Command{
		Use:   "show [--tenant T | --tenant-prefix P]",
		Short: "Say what the maximum ages are, and what enforces them",
	}, &lifecycle.Options{}, func(ctx context.Context, m *lifecycle.Manager, tenants string) error {
		status, err := m.StatusOf(ctx, tenants)
		if err != nil {
			return err
		}
		return a.printRetention(retentionReport{Status: status}, tenants)
	})
}

// retentionReport is the JSON of "retention show" and, with a change, of "retention set".
type retentionReport struct {
	lifecycle.Status
	*lifecycle.Change
	DryRun   bool     `json:"dryRun,omitzero"`
	Warnings []string `json:"warnings"`
}

func (a *app) printRetention(r retentionReport, tenants string) error {
	var lines []string
	updated, eligible, cuts := "were updated", "Now eligible", "cuts"
	if r.DryRun {
		lines = append(lines, "Dry run: nothing was changed. This would be the result.")
		updated, eligible, cuts = "would be updated", "Would be eligible", "would cut"
	}
	lines = append(lines, strings.TrimSuffix(admin.DescribeRetention(r.Status, tenants), "\n"))
	change := cmp.Or(r.Change, &lifecycle.Change{})
	if change.RulesChanged {
		lines = append(lines, fmt.Sprintf("Pannier's bucket rules %s.", updated))
	}
	if change.Shortened {
		lines = append(lines, fmt.Sprintf("%s for deletion: %s, of which %s by this change.", eligible, describeTally(r.Eligible), describeTally(r.NewlyEligible)))
	}
	if change.Shortened && (r.Previous != nil || r.Eligible.Objects > 0) {
		lines = append(lines, fmt.Sprintf("This %s short promises already made, and those of the next 5 minutes, for which writers cache the policy.", cuts))
	}
	r.Warnings = admin.RetentionWarnings(r.Status, tenants)
	err := a.print(r, lines...)
	for _, warning := range r.Warnings {
		a.note("warning: %s", warning)
	}
	return err
}
