package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/history"
)

func (a *app) restoreCommand() *cobra.Command {
	var flags profileFlags
	cmd := &cobra.Command{
		Use:   "restore [flags] [FILE]",
		Short: "Put the media back in a stowed history, fitted to a model's limits",
		Long: `Print a JSON document with its references replaced by verified bytes, and renew
the attachments and spills that it names. With no file, or "-", it is read from
stdin.

By itself it puts the originals back, in JSON Lines of any length. A reference
whose attachment is gone stays, and the command fails once all is printed.

With --provider or --profile it fits the whole request to the model, media that
was never stowed included. What is gone, broken or cut to make room becomes a
note in the same place. Tools' results that are cut are saved under the first
session of --as. Changes are reported on stderr, with --json as lines of JSON.`,
		Example: `  pannier restore --provider anthropic --as session-42 stowed.json > request.json
  pannier restore --provider anthropic --profile '{"resultTokens":20000}' stowed.json
  pannier restore small.jsonl > log.jsonl`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, o := cmd.Context(), history.RestoreOptions{}
			if o.Profile, err = flags.profile(false); err != nil {
				return err
			}
			if o.Scope, err = a.scope(""); err != nil {
				return err
			}
			if o.Profile == nil {
				return a.editHistory(ctx, pannier.Options{CacheBytes: streamCacheBytes}, args, func(log io.Reader, write documentWriter) error {
					return a.stores.Histories().RestoreStream(ctx, log, o, write)
				})
			}
			return a.editHistory(ctx, pannier.Options{}, args, func(log io.Reader, write documentWriter) error {
				doc, err := io.ReadAll(io.LimitReader(log, history.MaxBytes+1))
				if err != nil {
					return err
				}
				request, err := a.stores.Histories().Restore(ctx, doc, o)
				if err != nil {
					return err
				}
				return write(request)
			})
		},
	}
	flags.addTo(cmd)
	a.addScopeFlag(cmd, "$PANNIER_NS, or local")
	return cmd
}
