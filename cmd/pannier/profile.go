package main

import (
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/message"
)

// profileFlags are --provider and --profile, which say what a model's API takes.
type profileFlags struct {
	cmd                 *cobra.Command
	provider, overrides string
}

func (f *profileFlags) addTo(cmd *cobra.Command) {
	f.cmd = cmd
	cmd.Long += "\n\nProviders: " + strings.Join(history.Presets(), ", ") + "."
	cmd.Flags().StringVar(&f.provider, "provider", "", "`name` of the API whose limits the request must meet")
	cmd.Flags().StringVar(&f.overrides, "profile", "", "`JSON` object of limits that override the provider's")
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("provider", cobra.FixedCompletions(history.Presets(), cobra.ShellCompDirectiveNoFileComp))
}

// profile returns the profile that the flags describe, or nil if neither is given. A
// flag that is given and empty is an error, or the request would go out unfitted.
func (f *profileFlags) profile(needsProvider bool) (*history.Profile, error) {
	var profile history.Profile
	var err error
	given := f.cmd.Flags().Changed
	if needsProvider || given("provider") {
		if profile, err = message.Preset(f.provider); err != nil {
			return nil, usagef("--provider must be one of %s", strings.Join(history.Presets(), ", "))
		}
	} else if !given("profile") {
		return nil, nil
	}
	if given("profile") {
		if err := json.Unmarshal([]byte(f.overrides), &profile); err != nil {
			return nil, usagef("--profile: %v", err)
		}
	}
	return &profile, nil
}
