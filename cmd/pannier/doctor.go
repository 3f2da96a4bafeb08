package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/admin"
	"github.com/pannier/pannier/internal/storage/layout"
)

func (a *app) doctorCommand() *cobra.Command {
	var role string
	cmd := &cobra.Command{
		Use:   "doctor [--role node|reader|sweeper]",
		Short: "Try the store, and say how to fix what is wrong",
		Long: `Try the store with your credentials: each permission, conditional writes,
checksums, ranges, listing after a write, a photo-sized object, TLS, the clock,
the temp folder, versioning, the retention policy and the bucket's rules. Each
warning and failure comes with its fix.

It writes a few objects in the tenant, one of them of 5 MiB, and deletes them
again. If it may not delete, it names them, and they expire like any content.
As a reader it writes nothing.

The exit status is 1 if a check fails. Warnings leave it 0.`,
		Example: `  pannier doctor --store 's3://agents?region=eu-west-1'
  pannier doctor --role sweeper --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch admin.Role(role) {
			case admin.Node, admin.Reader, admin.Sweeper:
			default:
				return usagef("--role must be node, reader or sweeper")
			}
			backend, err := a.backend(cmd.Context())
			if err != nil {
				return err
			}
			findings, err := admin.Doctor(cmd.Context(), backend, layout.Tenant(a.tenant), admin.Role(role))
			return cmp.Or(err, a.printFindings(findings))
		},
	}
	cmd.Flags().StringVar(&role, "role", string(admin.Node), "what the credentials are for, and so which permissions they need")
	return cmd
}

func (a *app) printFindings(findings []admin.Finding) error {
	if a.json {
		return printJSON(a.stdout, findings)
	}
	var b strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&b, "%-4s  %-17s  %s\n", f.Status, f.Check, oneLine(f.Detail))
		if f.Fix != "" {
			fmt.Fprintf(&b, "%23s  %s\n", "fix:", oneLine(f.Fix))
		}
	}
	_, err := fmt.Fprint(a.stdout, b.String())
	return err
}
