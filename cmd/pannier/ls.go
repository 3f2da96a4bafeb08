package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/spill"
)

func (a *app) lsCommand() *cobra.Command {
	var ns string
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			p, err := a.open(ctx, pannier.Options{})
			if err != nil {
				return err
			}
			if attachments || isTerminal(a.stdout) && !a.json {
				entries, err := listAttachments(ctx, p, ns)
				if err == nil {
					err = printEntries(a, entries, func(w io.Writer, e attachment.Entry) { printEntry(w, string(e.ID), e.Saved, e.Bytes) })
				}
				if err != nil || attachments {
					return err
				}
			}
			entries, err := listSpills(ctx, p, ns)
			if entries == nil {
				return err
			}
			return cmp.Or(err, printEntries(a, entries, func(w io.Writer, e spill.Entry) { printEntry(w, string(e.Locator), e.Saved, e.StoredBytes) }))
		},
	}
	addSessionFlag(cmd, &ns, "list only what the session with this `id` holds")
	cmd.Flags().BoolVar(&attachments, "attachments", false, "list attachments, and no spills")
	return cmd
}

// listAttachments lists a session's attachments, or all the tenant's if ns is empty.
func listAttachments(ctx context.Context, p *pannier.Pannier, ns string) ([]attachment.Entry, error) {
	attachments, err := attachmentsOf(p, ns)
	if err != nil {
		return nil, err
	}
	return attachments.List(ctx)
}

// listSpills lists a session's spills, or all the tenant's if ns is empty.
func listSpills(ctx context.Context, p *pannier.Pannier, ns string) ([]spill.Entry, error) {
	if ns == "" {
		return p.Spills().ListAll(ctx)
	}
	scope, err := spill.NewScope(ns)
	if err != nil {
		return nil, err
	}
	return p.Spills().List(ctx, scope)
}

func printEntries[Entry any](a *app, entries []Entry, line func(io.Writer, Entry)) error {
	if a.json {
		return printJSON(a.stdout, entries)
	}
	var b strings.Builder
	for _, e := range entries {
		line(&b, e)
	}
	_, err := fmt.Fprint(a.stdout, b.String())
	return err
}

func printEntry(w io.Writer, item string, saved time.Time, bytes int64) {
	fmt.Fprintf(w, "%s  %s  %d\n", item, saved.Format(time.RFC3339), bytes)
}
