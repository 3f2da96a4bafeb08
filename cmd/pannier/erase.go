package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// eraseReport is erase's JSON.
type eraseReport struct {
	store.Tally
	Items    []*item       `json:"items"`
	Failures []itemFailure `json:"failures"`
}

func (a *app) eraseCommand() *cobra.Command {
	var all, yes bool
	cmd := &cobra.Command{
		Use:   "erase ID|LOCATOR... | --ns NS | --all [--yes]",
		Short: "Delete attachments, spills, a session or a whole tenant",
		Long: `Delete content now, with all its copies, and say what was removed. Erasing what is
not there is no error.

--ns takes a session's spills and attachments, and leaves what another session has
stowed or adopted too. An id takes the attachment from every session. A locator
takes the spill only from the session that it names.

It cannot reach old versions in a versioned bucket, or a write that races with it.
It leaves empty markers, whose names hold the tenant and the content's hash, until
a later sweep removes them.`,
		Example: `  pannier erase sha256:5d41… spill://build-42/9f2c…
  pannier erase --ns build-42
  pannier erase --tenant acme --all --yes`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if countTrue(len(args) > 0, a.ns != "", all) != 1 {
				return usagef("erase needs exactly one of: ids and locators, --ns, --all")
			}
			return a.erase(cmd.Context(), args, all && !yes)
		},
	}
	a.addSessionFlag(cmd, "erase all that the session with this `id` holds")
	cmd.Flags().BoolVar(&all, "all", false, "erase all the tenant's attachments and spills")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask before --all")
	return cmd
}

// erase erases the items that args name, or else the session in --ns, or else the tenant.
func (a *app) erase(ctx context.Context, args []string, ask bool) error {
	backend, err := a.backend(ctx)
	if err != nil {
		return err
	}
	var bar *progress
	err = a.openIn(backend, pannier.Options{Hook: func(e observe.Event) {
		if e.Kind == observe.Request && e.Name == "delete" {
			bar.add(1)
		}
	}})
	if err == nil && ask {
		err = a.confirm(ctx, fmt.Sprintf("This erases all attachments and spills of the tenant %q, and cannot be undone.", a.tenant))
	}
	if err != nil {
		return err
	}
	bar = a.countProgress("erasing", -1)
	report := eraseReport{Items: []*item{}, Failures: []itemFailure{}}
	switch {
	case len(args) > 0:
		err = a.eraseItems(ctx, args, &report)
	case a.ns != "":
		report.Tally, err = a.stores.EraseSession(ctx, namespaceOf(a.ns))
	default:
		report.Tally, err = a.stores.EraseTenant(ctx)
	}
	bar.finish()
	if err != nil && report.Objects == 0 && len(report.Items) == 0 {
		return err
	}
	defer a.warnOfVersions(ctx, backend)
	lines := slices.Concat(linesOf(report.Items, erasedLine), linesOf(report.Failures, itemFailure.String))
	return cmp.Or(err, a.print(report, append(lines, fmt.Sprintf("Erased %s of the tenant %q.", describeTally(report.Tally), a.tenant))...))
}

func (a *app) eraseItems(ctx context.Context, args []string, report *eraseReport) error {
	items, err := eachItem(ctx, args, func(it *item) (err error) {
		if !it.isSpill() {
			it.Tally, err = a.stores.Attachments().Erase(ctx, attachment.ID(it.Name))
			return err
		}
		owner, err := spill.NewScope(a.ownerOf(spill.Locator(it.Name)))
		if err == nil {
			it.Tally, err = a.stores.Spills().Erase(ctx, owner, spill.Locator(it.Name))
		}
		return err
	})
	for _, it := range items {
		report.Objects += it.Objects
		report.Bytes += it.Bytes
		if it.err != nil {
			report.Failures = append(report.Failures, newItemFailure(it.Name, it.err))
		} else {
			report.Items = append(report.Items, it)
		}
	}
	return err
}

func erasedLine(it *item) string {
	if it.Objects == 0 {
		return "absent  " + it.Name
	}
	return "erased  " + it.Name + "  " + describeTally(it.Tally)
}

func (a *app) warnOfVersions(ctx context.Context, backend store.Backend) {
	bucket, ok := backend.(store.RuleKeeper)
	if !ok {
		return
	}
	if versioned, err := bucket.Versioned(ctx); err != nil {
		a.note("warning: whether the bucket is versioned could not be read; if it is, the erased bytes remain as old versions")
	} else if versioned {
		a.note("warning: the bucket is versioned, so the erased bytes remain as old versions; delete those with the provider's tools")
	}
}
