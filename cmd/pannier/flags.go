package main

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/internal/storage/layout"
)

// sharedFlags returns those of the flags that many commands share that a command acts
// on. It refuses the others, so that none can seem to have had an effect.
func sharedFlags(command string) string {
	switch command {
	case "pannier", "prompt", "read", "grep", "query", "restore":
		return "store tenant json no-renew"
	case "open", "cat", "mcp":
		return "store tenant no-renew"
	case "hook":
		return "store tenant"
	case "serve":
		return "store json no-renew"
	case "token":
		return "tenant"
	case "tenant":
		return ""
	}
	return "store tenant json"
}

// addSharedFlags gives a command, and those below it, their shared flags.
func (a *app) addSharedFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	for name := range strings.FieldsSeq(sharedFlags(cmd.Name())) {
		switch name {
		case "store":
			flags.StringVar(&a.store, name, "", "folder or URL of the store ($PANNIER_STORE)")
		case "tenant":
			flags.StringVar(&a.tenant, name, "", "the tenant's name, or any `id` of a user ($PANNIER_TENANT)")
		case "json":
			flags.BoolVar(&a.json, name, false, "print results as JSON ($PANNIER_JSON)")
		case "no-renew":
			flags.BoolVar(&a.noRenew, name, false, "let content expire even while it is read ($PANNIER_NO_RENEW)")
		}
	}
	for _, sub := range cmd.Commands() {
		a.addSharedFlags(sub)
	}
}

// readSharedFlags gives each shared flag that is not on the command line
// the value of its PANNIER_ variable, and works out the tenant's name.
func (a *app) readSharedFlags(cmd *cobra.Command) error {
	if cmd.Flags().Changed("ns") && a.ns == "" {
		return usagef("--ns must not be empty")
	}
	for name := range strings.FieldsSeq(sharedFlags("pannier")) {
		variable := "PANNIER_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		switch flag, value := cmp.Or(cmd.Flag(name), cmd.Root().Flag(name)), os.Getenv(variable); {
		case flag.Changed && flag.Value.String() == "":
			// That usually comes from an unset shell variable, and must not select the default.
			return usagef("--%s must not be empty", name)
		case !flag.Changed && value != "" && flag.Value.Set(value) != nil:
			return usagef("%s must be true or false", variable)
		}
	}
	if a.tenant == "" {
		a.tenant = layout.DefaultTenant
		return nil
	}
	// A name that was made from an id must not be hashed again.
	if _, err := layout.ParseTenant(a.tenant); err != nil {
		a.tenant = pannier.Tenant(a.tenant)
	}
	a.namedTenant = a.tenant
	return nil
}

// atLeast refuses any of some integer flags that is given a value under least. For
// most of them, the library would take 0 to mean the default.
func atLeast(least int64, cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if n, _ := strconv.ParseInt(cmd.Flag(name).Value.String(), 10, 64); cmd.Flag(name).Changed && n < least {
			return usagef("--%s must be at least %d", name, least)
		}
	}
	return nil
}
