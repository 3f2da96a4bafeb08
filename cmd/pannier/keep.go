package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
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
		RunE:              a.withStores(a.keep),
	}
}

func (a *app) keep(ctx context.Context, args []string) error {
	bar := a.countProgress("keeping", int64(len(args)))
	items, err := eachItem(ctx, args, func(it *item) error {
		defer bar.add(1)
		if !it.isSpill() {
			return a.stores.Attachments().Keep(ctx, attachment.Ref{ID: attachment.ID(it.Name)})
		}
		scope, err := a.scope(spill.Locator(it.Name))
		if err != nil {
			return err
		}
		return a.stores.Spills().Keep(ctx, scope, spill.Locator(it.Name))
	})
	bar.finish()
	if items == nil || err != nil && ctx.Err() != nil {
		return err
	}
	report := keepReport{Kept: []string{}, Gone: []string{}, Failures: []itemFailure{}}
	var lines []string
	for _, it := range items {
		switch {
		case it.err == nil:
			report.Kept, lines = append(report.Kept, it.Name), append(lines, "kept    "+it.Name)
		case errcode.Failure{Err: it.err}.Gone():
			report.Gone, lines = append(report.Gone, it.Name), append(lines, "gone    "+it.Name)
		default:
			failure := newItemFailure(it.Name, it.err)
			report.Failures, lines = append(report.Failures, failure), append(lines, failure.String())
		}
	}
	return cmp.Or(err, a.print(report, lines...))
}
