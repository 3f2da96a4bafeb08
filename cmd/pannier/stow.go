package main

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/text/bom"
)

// streamCacheBytes is the cache of a command that reads a log once, from start to end.
const streamCacheBytes = 8 << 20

func (a *app) stowCommand() *cobra.Command {
	settings := pannier.Options{CacheBytes: streamCacheBytes}
	var options history.StowOptions
	cmd := &cobra.Command{
		Use:   "stow [flags] [FILE]",
		Short: "Move a JSON history's media and long tool output into the store",
		Long: `Print a JSON document with its inline media replaced by references, and its long
tool results by notices. Every other byte stays as it is.

The document is a request body, messages, an MCP tool result or a checkpoint, in
the format of any main provider or agent framework. JSON Lines of these may be of
any length. With no file, or "-", it is read from stdin.

Whatever is large and stays inline is reported on stderr. If that is because the
store is unavailable, the command still prints the whole document, and exits
with 1; stow it again later. With --json, stderr gets every change, as a line of
JSON.`,
		Example: `  pannier stow --ns session-42 history.json > stowed.json
  pannier stow --keep-text < log.jsonl > small.jsonl`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Namespace = a.session()
			return a.editHistory(cmd.Context(), settings, args, func(log io.Reader, write documentWriter) error {
				return a.stores.Histories().StowStream(cmd.Context(), log, options, write)
			})
		},
	}
	flags := cmd.Flags()
	a.addOwnerFlag(cmd)
	flags.BoolVar(&options.KeepText, "keep-text", false, "spill nothing, so that restoring gives the whole document back")
	flags.StringSliceVar(&options.KeepTools, "keep-tool", nil, "never spill the results of the tool with this `name`")
	flags.StringSliceVar(&options.KeepCalls, "keep-call", nil, "never spill the result of the call with this `id`, as when a program reads it")
	flags.IntVar(&settings.SpillLimits.Threshold, "threshold", 50_000, "longest tool result that is left alone, in `bytes`")
	flags.BoolVar(&settings.SpillLimits.Redact, "redact", false, "mask secrets in results before they are saved")
	for _, needsSpills := range []string{"keep-tool", "keep-call", "redact"} {
		cmd.MarkFlagsMutuallyExclusive("keep-text", needsSpills)
	}
	addAdmissionFlags(cmd, &settings.AttachmentLimits)
	return cmd
}

type documentWriter = func(*history.Document) error

// editHistory passes the input that args name through edit. It prints the documents
// that edit writes on stdout. Their changes go to stderr: with --json all of them, and
// otherwise all but the moves to the store, which the output itself shows.
func (a *app) editHistory(ctx context.Context, o pannier.Options, args []string, edit func(log io.Reader, write documentWriter) error) error {
	if err := a.open(ctx, o); err != nil {
		return err
	}
	in, err := a.openInput(ctx, args, "", errcode.MessageInvalid)
	if err != nil {
		return err
	}
	defer in.close()
	var outage error
	err = edit(bom.Reader(in), func(d *history.Document) error {
		for _, c := range d.Report() {
			if a.json {
				_ = printJSON(a.stderr, c) // there is nowhere to report a failure of stderr
			} else if c.Action != history.Stowed && c.Action != history.Spilled && c.Action != history.Cut {
				a.note("%v", c)
			}
			if c.Action == history.Inline && c.Code == errcode.StoreUnavailable && outage == nil {
				outage = errcode.New(c.Code, "some content is still inline; stow the output again once the store is back")
			}
		}
		_, err := d.WriteTo(a.stdout)
		return err
	})
	return cmp.Or(ctx.Err(), err, outage)
}
