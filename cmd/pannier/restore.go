package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/spill"
)

func (a *app) restoreCommand() *cobra.Command {
	var provider, overrides string
	var as []string
	cmd := &cobra.Command{
		Use:   "restore [flags] [FILE]",
		Short: "Put the images back in a stowed history, fitted to a model's limits",
		Long: `Print a JSON document with its references replaced by verified bytes, and renew
the attachments and spills that it names. With no file, or "-", it is read from
stdin.

By itself it puts the originals back, and fails if one is gone. With --provider
or --profile it fits the whole request to the model, media that was never stowed
included. What is gone, broken or over budget becomes a note in the same place.
Each change is reported on stderr, with --json as a line of JSON.

Providers: ` + strings.Join(message.Presets(), ", ") + `.`,
		Example: `  pannier restore --provider anthropic --as session-42 stowed.json > request.json
  pannier restore small.jsonl > log.jsonl`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var options history.RestoreOptions
			if options.Profile, err = optionalProfile(provider, overrides); err != nil {
				return err
			}
			if len(as) > 0 {
				if options.Scope, err = spill.NewScope(as[0], as[1:]...); err != nil {
					return err
				}
			}
			return a.editHistory(cmd.Context(), pannier.Options{}, args, "restoring", func(s *history.Store, doc []byte) (*history.Document, error) {
				return s.Restore(cmd.Context(), doc, options)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&provider, "provider", "", "`name` of the API whose limits the request must meet")
	flags.StringVar(&overrides, "profile", "", "`JSON` object of limits that override the provider's")
	flags.StringSliceVar(&as, "as", []string{defaultNamespace()}, "the `session` and its ancestors, whose spills are renewed ($PANNIER_NS)")
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("provider", cobra.FixedCompletions(message.Presets(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// optionalProfile returns the profile that the two flags describe, or nil if
// both are empty.
func optionalProfile(provider, overrides string) (profile *message.Profile, err error) {
	if provider == "" && overrides == "" {
		return nil, nil
	}
	profile = new(message.Profile)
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
