package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/history"
)

func (a *app) restoreCommand() *cobra.Command {
	var provider, overrides string
	var as []string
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
session of --as. Changes are reported on stderr, with --json as lines of JSON.

Providers: ` + strings.Join(history.Presets(), ", ") + `.`,
		Example: `  pannier restore --provider anthropic --as session-42 stowed.json > request.json
  pannier restore --provider anthropic --profile '{"resultTokens":20000}' stowed.json
  pannier restore small.jsonl > log.jsonl`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var options history.RestoreOptions
			if options.Profile, err = optionalProfile(provider, overrides); err != nil {
				return err
			}
			if options.Scope, err = scopeOf(as); err != nil {
				return err
			}
			if options.Profile == nil {
				return a.editHistory(cmd.Context(), pannier.Options{CacheBytes: streamCacheBytes}, args,
					func(s *history.Store, log io.Reader, write func(*history.Document) error) error {
						return s.RestoreStream(cmd.Context(), log, options, write)
					})
			}
			return a.editHistory(cmd.Context(), pannier.Options{}, args, func(s *history.Store, log io.Reader, write func(*history.Document) error) error {
				doc, err := io.ReadAll(io.LimitReader(log, history.MaxBytes+1))
				if err != nil {
					return err
				}
				request, err := s.Restore(cmd.Context(), doc, options)
				if err != nil {
					return err
				}
				return write(request)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&provider, "provider", "", "`name` of the API whose limits the request must meet")
	flags.StringVar(&overrides, "profile", "", "`JSON` object of limits that override the provider's")
	flags.StringSliceVar(&as, "as", []string{defaultNamespace()}, "the session and its ancestors, `ID[,ANCESTOR...]` ($PANNIER_NS)")
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("provider", cobra.FixedCompletions(history.Presets(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// optionalProfile returns the profile that the two flags describe, or nil if
// both are empty.
func optionalProfile(provider, overrides string) (profile *history.Profile, err error) {
	if provider == "" && overrides == "" {
		return nil, nil
	}
	profile = new(history.Profile)
	if provider != "" {
		if *profile, err = presetProfile(provider); err != nil {
			return nil, err
		}
	}
	if overrides != "" {
		if err := overrideProfile(profile, overrides); err != nil {
			return nil, err
		}
	}
	return profile, nil
}
