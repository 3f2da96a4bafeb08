package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/internal/storage/layout"
)

// sharedFlags says which of the flags that many commands share each one acts on. A
// command refuses the others, so that none can seem to have had an effect.
var sharedFlags = map[string]string{
	// These only pass their flags on to a subcommand.
	"pannier":   "store tenant json no-renew",
	"retention": "store tenant json",

	"attach":  "store tenant json",
	"open":    "store tenant no-renew",
	"prompt":  "store tenant json no-renew",
	"run":     "store tenant json",
	"mcp":     "store tenant no-renew",
	"init":    "store tenant json",
	"hook":    "store tenant",
	"spill":   "store tenant json",
	"cat":     "store tenant no-renew",
	"read":    "store tenant json no-renew",
	"grep":    "store tenant json no-renew",
	"query":   "store tenant json no-renew",
	"ls":      "store tenant json",
	"stow":    "store tenant json",
	"restore": "store tenant json no-renew",
	"show":    "store tenant json",
	"set":     "store tenant json",
	"unset":   "store tenant json",
	"sweep":   "store tenant json",
	"keep":    "store tenant json",
	"erase":   "store tenant json",
	"adopt":   "store tenant json",
	"export":  "store tenant json",
	"doctor":  "store tenant json",
	"verify":  "store tenant json",
	"usage":   "store tenant json",
	"serve":   "store json no-renew",
	"token":   "tenant",
}

// addSharedFlags gives a command, and those below it, their shared flags.
func (a *app) addSharedFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	for name := range strings.FieldsSeq(sharedFlags[cmd.Name()]) {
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
func (a *app) readSharedFlags(cmd *cobra.Command, _ []string) error {
	for name := range strings.FieldsSeq(sharedFlags["pannier"]) {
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
