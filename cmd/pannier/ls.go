package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/spill"
)

func (a *app) lsCommand() *cobra.Command {
	var attachments bool
	cmd := &cobra.Command{
		Use:   "ls [--ns NS] [--attachments]",
		Short: "List spills or attachments, newest first",
		Long: `List one session's content, or all the tenant's, newest first: the locator or id,
when it was last saved or renewed, and its stored size in bytes. A terminal shows
attachments and then spills. A program gets one kind: spills, or with
--attachments the attachments.`,
		Example: `  pannier ls --ns build-42
  pannier ls --attachments --json`,
		Args: cobra.NoArgs,
		RunE: a.withStores(func(ctx context.Context, _ []string) error {
			if attachments || isTerminal(a.stdout) && !a.json {
				entries, err := a.listAttachments(ctx)
				if err == nil {
					err = a.print(entries, linesOf(entries, func(e attachment.Entry) string { return entryLine(e.ID, e.Saved, e.Bytes) })...)
				}
				if err != nil || attachments {
					return err
				}
			}
			entries, err := a.listSpills(ctx)
			if entries == nil {
				return err
			}
			return cmp.Or(err, a.print(entries, linesOf(entries, func(e spill.Entry) string { return entryLine(e.Locator, e.Saved, e.StoredBytes) })...))
		}),
	}
	a.addSessionFlag(cmd, "list only what the session with this `id` holds")
	cmd.Flags().BoolVar(&attachments, "attachments", false, "list attachments, and no spills")
	return cmd
}

func entryLine[Item ~string](item Item, saved time.Time, bytes int64) string {
	return fmt.Sprintf("%s  %s  %d", item, saved.Format(time.RFC3339), bytes)
}

// listAttachments lists the attachments of the session in --ns, or else all the tenant's.
func (a *app) listAttachments(ctx context.Context) ([]attachment.Entry, error) {
	attachments, err := a.attachmentsOf(namespaceOf(a.ns))
	if err != nil {
		return nil, err
	}
	return attachments.List(ctx)
}

// listSpills lists the spills of the session in --ns, or else all the tenant's.
func (a *app) listSpills(ctx context.Context) ([]spill.Entry, error) {
	if a.ns == "" {
		return a.stores.Spills().ListAll(ctx)
	}
	scope, err := a.scope("")
	if err != nil {
		return nil, err
	}
	return a.stores.Spills().List(ctx, scope)
}
