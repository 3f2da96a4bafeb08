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

// sharedFlags names the shared flags that a command acts on. The command refuses the
// others, so that none can seem to have had an effect.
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

// variables names the variable that stands in for each flag.
var variables = map[string]string{
	"store": "PANNIER_STORE", "tenant": "PANNIER_TENANT", "json": "PANNIER_JSON", "no-renew": "PANNIER_NO_RENEW", "ns": "PANNIER_NS", "as": "PANNIER_NS",
}

// refuseEmpty refuses a store, tenant or session that is given and empty, by a flag or by
// the variable that stands in for it. That usually comes from an unset shell variable, and
// taking the default would mix users' content, or keep a fleet's on one node's disk.
func refuseEmpty(cmd *cobra.Command) error {
	for _, name := range []string{"store", "tenant", "ns", "as"} {
		flag, variable := cmd.Flag(name), variables[name]
		switch value, set := os.LookupEnv(variable); {
		case flag == nil:
		case flag.Changed && flag.Value.String() == "":
			return usagef("--%s must not be empty", name)
		case !flag.Changed && set && value == "":
			return usagef("%s is set and empty; give it a value, or unset it for the default", variable)
		}
	}
	return nil
}

// readSharedFlags gives each shared flag that is not on the command line
// the value of its PANNIER_ variable, and works out the tenant's name.
func (a *app) readSharedFlags(cmd *cobra.Command) error {
	for name := range strings.FieldsSeq(sharedFlags("pannier")) {
		flag, value := cmp.Or(cmd.Flag(name), cmd.Root().Flag(name)), os.Getenv(variables[name])
		if !flag.Changed && value != "" && flag.Value.Set(value) != nil {
			return usagef("%s must be true or false", variables[name])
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

// countTrue returns how many of some conditions hold.
func countTrue(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
