package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/spill"
)

func (a *app) readCommand() *cobra.Command {
	var req spill.PageRequest
	cmd := &cobra.Command{
		Use:   "read [flags] LOCATOR",
		Short: "Print one page of a spill",
		Long: `Print one page of a spill, fetching only that page. It starts at a line, at a
byte offset, or so many lines from the end. With --json, give nextOffset as
--offset to read on. NULs and bytes that are not UTF-8 are shown as U+FFFD;
cat gives the exact bytes.`,
		Example: `  pannier read --line 5000 --lines 200 spill://build-42/9f2c…
  pannier read --tail 50 spill://build-42/9f2c…`,
		Args: cobra.ExactArgs(1),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			return atLeast(1, cmd, "line", "lines", "tail", "max-bytes")
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.reading(cmd.Context(), args)
			if err != nil {
				return err
			}
			page, err := r.spills.Page(cmd.Context(), r.scope, r.locator, req)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a.stdout, page)
			}
			_, err = io.WriteString(a.stdout, page.Text)
			a.explainPage(cmd.Context(), r, req, page)
			return err
		},
	}
	flags := cmd.Flags()
	flags.Int64Var(&req.Line, "line", 0, "start at line `N`, counting from 1")
	flags.Int64Var(&req.Offset, "offset", 0, "start at byte `B`")
	flags.Int64Var(&req.Tail, "tail", 0, "print the last `N` lines")
	flags.Int64Var(&req.Lines, "lines", 0, "print at most `N` lines")
	flags.IntVar(&req.MaxBytes, "max-bytes", 0, "print at most `N` bytes (default 16384)")
	flags.BoolVar(&req.ForModel, "plain", false, "leave out terminal escapes, such as colours")
	cmd.MarkFlagsMutuallyExclusive("line", "offset", "tail")
	cmd.MarkFlagsMutuallyExclusive("lines", "tail")
	return a.readsSpills(cmd)
}

// explainPage says on stderr why a page holds less than the user may expect.
func (a *app) explainPage(ctx context.Context, r reading, req spill.PageRequest, page spill.Page) {
	if page.Lossy {
		a.note("the text is not all UTF-8: it is binary, or in another encoding such as GBK; " +
			"cat gives the exact bytes, and saving it with --charset NAME would convert it")
	}
	switch {
	case len(page.Raw) == 0 && page.Offset > 0 && req.Line > 0:
		if last, err := r.spills.Page(ctx, r.scope, r.locator, spill.PageRequest{Tail: 1, MaxBytes: 1}); err == nil {
			a.note("the text ends on line %d", last.Line)
		}
	case !page.Cut:
	case req.Tail > 0:
		a.note("the page starts only at line %d; raise --max-bytes for more", page.Line)
	default:
		a.note("the page is full; read on with --offset %d, or raise --max-bytes", page.NextOffset)
	}
}
