package main

import (
	"github.com/spf13/cobra"

	"github.com/pannier/pannier/query"
)

func (a *app) queryCommand() *cobra.Command {
	var lines, csv bool
	var req query.Request
	var limits query.Limits
	cmd := &cobra.Command{
		Use:   "query [flags] EXPR LOCATOR",
		Short: "Run jq on a spill of JSON, JSON Lines, CSV or plain lines",
		Long: `Run a jq expression on a spill, and print the results as jq does, but with the
keys of objects sorted. Records are read one at a time, so a spill of any size
can be filtered. The expression reads no environment variable, file or module.

Lines of other text around JSON are left out. With --csv, each row of CSV, TSV or
a Markdown table is an object by the names in the header, and a column of numbers
holds numbers. What was left out or assumed is said on stderr.`,
		Example: `  pannier query -c '.items[] | select(.status == "failed")' spill://build-42/9f2c…
  pannier query -s 'group_by(.service) | map({(.[0].service): length}) | add' spill://build-42/9f2c…
  pannier query --csv -n '[inputs.amount] | add' spill://build-42/9f2c…`,
		Args:    cobra.ExactArgs(2),
		PreRunE: func(cmd *cobra.Command, _ []string) error { return atLeast(1, cmd, "max-bytes") },
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Expression = args[0]
			if lines {
				req.Format = query.Lines
			} else if csv {
				req.Format = query.CSV
			}
			if a.json {
				req.Raw, req.Compact = false, true
			}
			r, err := a.reading(cmd.Context(), args[1:])
			if err != nil {
				return err
			}
			summary, err := query.New(r.spills, limits).Run(cmd.Context(), a.stdout, r.scope, r.locator, req)
			for _, warning := range summary.Warnings {
				a.note("%s", warning)
			}
			if summary.Cut {
				a.note("the output is cut after %d whole results; select less, or raise --max-bytes", summary.Results)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&req.Raw, "raw-output", "r", false, "print strings without quotes")
	flags.BoolVarP(&req.Compact, "compact-output", "c", false, "print each result on one line")
	flags.BoolVarP(&req.Slurp, "slurp", "s", false, "read all the records into one array")
	flags.BoolVarP(&req.NullInput, "null-input", "n", false, "run once, on null; inputs gives the records")
	flags.BoolVarP(&lines, "raw-input", "R", false, "read each line as a string")
	flags.BoolVar(&csv, "csv", false, "read each row of a table as an object")
	flags.Int64Var(&req.MaxBytes, "max-bytes", 0, "print at most `N` bytes (default: no limit)")
	flags.Int64Var(&limits.MaxDocumentBytes, "max-document-bytes", 0, "longest record, or longest text to slurp (default 128 MiB)")
	flags.Int64Var(&limits.Memory, "max-memory-bytes", 0, "most memory for the query (default 4 GiB)")
	flags.DurationVar(&limits.Timeout, "timeout", 0, "time to compute, besides 1s for each 2 MiB read (default 10s)")
	cmd.MarkFlagsMutuallyExclusive("raw-input", "csv")
	return a.readsSpills(cmd)
}
