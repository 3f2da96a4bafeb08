package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
)

func (a *app) usageCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "usage [--all]",
		Short: "Count a tenant's objects and bytes, or every tenant's",
		Long: `Count the objects and stored bytes of the tenant's attachments and spills. Every
copy counts, and spills count at their compressed size. This is what
"pannier erase --all" would remove.`,
		Example:           "  pannier usage --tenant org_2NdX9aB",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if all && cmd.Flag("tenant").Changed {
				return usagef("usage takes --all or --tenant, not both")
			}
			if all {
				return a.printAllUsage(cmd.Context())
			}
			if err := a.open(cmd.Context(), pannier.Options{}); err != nil {
				return err
			}
			u, err := a.stores.Usage(cmd.Context())
			if err != nil {
				return err
			}
			return a.print(u, "attachments  "+describeTally(u.Attachments), "spills       "+describeTally(u.Spills), "total        "+describeTally(u.Tally))
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "count every tenant, largest first")
	return cmd
}

func (a *app) printAllUsage(ctx context.Context) error {
	backend, err := a.backend(ctx)
	if err != nil {
		return err
	}
	bar := a.countProgress("counting", -1)
	usage, err := pannier.UsageByTenant(ctx, backend)
	bar.finish()
	if err != nil {
		return err
	}
	if a.json {
		return printJSON(a.stdout, usage)
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "tenant\tattachments\tspills\ttotal")
	for _, tenant := range slices.SortedFunc(maps.Keys(usage), func(a, b string) int {
		return cmp.Or(cmp.Compare(usage[b].Bytes, usage[a].Bytes), cmp.Compare(a, b))
	}) {
		u := usage[tenant]
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", tenant, describeTally(u.Attachments), describeTally(u.Spills), describeTally(u.Tally))
	}
	return table.Flush()
}

func (a *app) tenantCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "tenant ID",
		Short: "Print the tenant for any user's or organisation's id",
		Long: `Print the name of the tenant that an id maps to, in every language's client. An id
that is a valid name is kept, unless it starts with "sha256-". Any other becomes
"sha256-" and the first 56 hex digits of its SHA-256.`,
		Example:           "  pannier tenant ada@example.com",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			if args[0] == "" {
				return usagef("the id is empty")
			}
			// It is plain text even with PANNIER_JSON, so that $(pannier tenant) always works.
			_, err := fmt.Fprintln(a.stdout, pannier.Tenant(args[0]))
			return err
		},
	}
}
