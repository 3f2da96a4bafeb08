package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/spill"
)

// keepReport is keep's JSON.
type keepReport struct {
	Kept     []string      `json:"kept"`
	Gone     []string      `json:"gone"`
	Failures []itemFailure `json:"failures"`
}

func (a *app) keepCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keep ID|LOCATOR...",
		Short: "Renew attachments and spills that are still in use",
		Long: `Renew attachments and spills, as for a session that lies idle. Each then stays
readable for at least three quarters of its maximum age, unless the sessions that
hold it are erased; "pannier adopt" guards against that too. If some are already
gone, the rest are still kept, and the exit status is 1.`,
		Example:           "  pannier keep sha256:5d41… spill://build-42/9f2c…",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			items, err := checkItems(args)
			if err != nil {
				return err
			}
			p, err := a.open(cmd.Context(), pannier.Options{})
			if err != nil {
				return err
			}
			bar := a.countProgress("keeping", int64(len(items)))
			errs, err := eachItem(cmd.Context(), items, func(i int) error {
				defer bar.add(1)
				return keepItem(cmd.Context(), p, items[i])
			})
			bar.finish()
			if errs == nil {
				return err
			}
			return cmp.Or(err, a.printKept(items, errs))
		},
	}
}

func keepItem(ctx context.Context, p *pannier.Pannier, item string) error {
	if !layout.IsLocator(item) {
		return p.Attachments().Keep(ctx, attachment.Ref{ID: attachment.ID(item)})
	}
	owner, err := spill.NewScope(ownerOf(spill.Locator(item)))
	if err != nil {
		return err
	}
	return p.Spills().Keep(ctx, owner, spill.Locator(item))
}

func (a *app) printKept(items []string, errs []error) error {
	report := keepReport{Kept: []string{}, Gone: []string{}, Failures: []itemFailure{}}
	var text strings.Builder
	for i, item := range items {
		switch err := errs[i]; {
		case err == nil:
			report.Kept = append(report.Kept, item)
			fmt.Fprintln(&text, "kept   ", item)
		case (errcode.Failure{Err: err}).Gone():
			report.Gone = append(report.Gone, item)
			fmt.Fprintln(&text, "gone   ", item)
		default:
			report.Failures = append(report.Failures, newItemFailure(item, err))
			fmt.Fprintln(&text, newItemFailure(item, err))
		}
	}
	if a.json {
		return printJSON(a.stdout, report)
	}
	_, err := fmt.Fprint(a.stdout, text.String())
	return err
}
