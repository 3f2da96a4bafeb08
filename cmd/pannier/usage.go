package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
)

func (a *app) usageCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "usage",
		Short: "Count a tenant's objects and bytes",
		Long: `Count the objects and stored bytes of the tenant's attachments and spills. Every
copy counts, and spills count at their compressed size. This is what
"pannier erase --all" would remove.`,
		Example:           `  pannier usage --tenant "$(pannier tenant org_2NdX9aB)"`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := a.open(cmd.Context(), pannier.Options{})
			if err != nil {
				return err
			}
			usage, err := p.Usage(cmd.Context())
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a.stdout, usage)
			}
			_, err = fmt.Fprintf(a.stdout, "attachments  %s\nspills       %s\ntotal        %s\n",
				describeTally(usage.Attachments), describeTally(usage.Spills), describeTally(usage.Tally))
			return err
		},
	}
}

func (a *app) tenantCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "tenant ID",
		Short: "Print the tenant for any user's or organisation's id",
		Long: `Print the name of the tenant that an id maps to, in every language's client. An id
that is a valid name is kept, unless it starts with "sha256-". Any other becomes
"sha256-" and the first 56 hex digits of its SHA-256.`,
		Example:           `  pannier erase --tenant "$(pannier tenant org_2NdX9aB)" --all`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] == "" {
				return usagef("the id is empty")
			}
			// It is plain text even with --json, so that $(pannier tenant) always works.
			_, err := fmt.Fprintln(a.stdout, pannier.Tenant(args[0]))
			return err
		},
	}
}
