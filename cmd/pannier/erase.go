package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// eraseReport is erase's JSON.
type eraseReport struct {
	store.Tally
	Items    []erasedItem  `json:"items"`
	Failures []itemFailure `json:"failures"`
}

type erasedItem struct {
	Item string `json:"item"`
	store.Tally
}

func (a *app) eraseCommand() *cobra.Command {
	var ns string
	var all, yes bool
	cmd := &cobra.Command{
		Use:   "erase ID|LOCATOR... | --ns NS | --all [--yes]",
		Short: "Delete attachments, spills, a session or a whole tenant",
		Long: `Delete content now, with all its copies, and say what was removed. Erasing what is
not there is no error.

--ns takes a session's spills and attachments, and leaves what another session has
stowed or adopted too. An attachment that is named by its id goes for every session.

It cannot reach old versions in a versioned bucket, or a write that races with it.
It leaves empty markers, whose names hold the tenant and the content's hash, until
a later sweep removes them.`,
		Example: `  pannier erase sha256:5d41… spill://build-42/9f2c…
  pannier erase --ns build-42
  pannier erase --tenant acme --all --yes`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, session := cmd.Context(), ns != ""
			if named := len(args) > 0; named == (session || all) || session && all {
				return usagef("erase needs exactly one of: ids and locators, --ns, --all")
			}
			items, err := checkItems(args)
			if err != nil {
				return err
			}
			backend, err := a.backend(ctx)
			if err != nil {
				return err
			}
			var bar *progress
			p, err := pannier.New(backend, pannier.Options{Tenant: a.tenant, Hook: func(e observe.Event) {
				if e.Kind == observe.Request && e.Name == "delete" {
					bar.add(1)
				}
			}})
			if err == nil && all && !yes {
				err = a.confirm(ctx, fmt.Sprintf("This erases all attachments and spills of the tenant %q, and cannot be undone.", a.tenant))
			}
			if err != nil {
				return err
			}
			bar = a.countProgress("erasing", -1)
			report := eraseReport{Items: []erasedItem{}, Failures: []itemFailure{}}
			switch {
			case all:
				report.Tally, err = p.EraseTenant(ctx)
			case session:
				report.Tally, err = p.EraseSession(ctx, ns)
			default:
				err = eraseItems(ctx, p, items, &report)
			}
			bar.finish()
			if err != nil && report.Objects == 0 && len(report.Items) == 0 {
				return err
			}
			defer a.warnOfVersions(ctx, backend)
			return cmp.Or(err, a.printErased(report))
		},
	}
	addSessionFlag(cmd, &ns, "erase all that the session with this `id` holds")
	cmd.Flags().BoolVar(&all, "all", false, "erase all the tenant's attachments and spills")
	cmd.Flags().BoolVar(&yes, "yes", false, "never ask; only --all would")
	return cmd
}

func eraseItems(ctx context.Context, p *pannier.Pannier, items []string, report *eraseReport) error {
	removed := make([]store.Tally, len(items))
	errs, err := eachItem(ctx, items, func(i int) (err error) {
		removed[i], err = eraseItem(ctx, p, items[i])
		return err
	})
	for i, t := range removed {
		report.Objects += t.Objects
		report.Bytes += t.Bytes
		switch {
		case errs == nil: // interrupted, so only the total is known
		case errs[i] != nil:
			report.Failures = append(report.Failures, newItemFailure(items[i], errs[i]))
		default:
			report.Items = append(report.Items, erasedItem{items[i], t})
		}
	}
	return err
}

func eraseItem(ctx context.Context, p *pannier.Pannier, item string) (store.Tally, error) {
	if !layout.IsLocator(item) {
		return p.Attachments().Erase(ctx, attachment.ID(item))
	}
	owner, err := spill.NewScope(ownerOf(spill.Locator(item)))
	if err != nil {
		return store.Tally{}, err
	}
	return p.Spills().Erase(ctx, owner, spill.Locator(item))
}

func (a *app) printErased(r eraseReport) error {
	if a.json {
		return printJSON(a.stdout, r)
	}
	var b strings.Builder
	for _, item := range r.Items {
		if item.Objects == 0 {
			fmt.Fprintf(&b, "absent  %s\n", item.Item)
		} else {
			fmt.Fprintf(&b, "erased  %s  %s\n", item.Item, describeTally(item.Tally))
		}
	}
	for _, f := range r.Failures {
		fmt.Fprintln(&b, f)
	}
	fmt.Fprintf(&b, "Erased %s of the tenant %q.\n", describeTally(r.Tally), a.tenant)
	_, err := fmt.Fprint(a.stdout, b.String())
	return err
}

func (a *app) warnOfVersions(ctx context.Context, backend store.Backend) {
	bucket, ok := backend.(store.RuleKeeper)
	if !ok {
		return
	}
	if versioned, err := bucket.Versioned(ctx); err != nil {
		fmt.Fprintln(a.stderr, "pannier: warning: whether the bucket is versioned could not be read; if it is, the erased bytes remain as old versions")
	} else if versioned {
		fmt.Fprintln(a.stderr, "pannier: warning: the bucket is versioned, so the erased bytes remain as old versions; delete those with the provider's tools")
	}
}
