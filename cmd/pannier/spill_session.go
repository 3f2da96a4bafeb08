package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/spill"
)

// namespaceOf maps a session's id onto its namespace, as the clients do. A valid
// namespace stays as it is, so that one copied from a locator works too.
func namespaceOf(id string) string {
	if _, err := spill.NewScope(id); err == nil {
		return id
	}
	return spill.Namespace(id)
}

// addNamespaceFlag adds --ns, which takes any session id.
func addNamespaceFlag(cmd *cobra.Command, ns *string, usage string) {
	*ns = namespaceOf(defaultNamespace())
	cmd.Flags().Func("ns", usage+", by its `id` (default: $PANNIER_NS, or local)", func(id string) error {
		if *ns = namespaceOf(id); id == "" {
			return errors.New("a session's id cannot be empty")
		}
		return nil
	})
}

// scopeOf returns the scope of a session's id, followed by those of its ancestors.
func scopeOf(ids []string) (spill.Scope, error) {
	if len(ids) == 0 {
		return spill.Scope{}, usagef("--as needs a session")
	}
	var namespaces []string
	for _, id := range ids {
		namespaces = append(namespaces, namespaceOf(id))
	}
	return spill.NewScope(namespaces[0], namespaces[1:]...)
}

// ownerOf returns the session as which a command uses a locator if it is told no other.
func ownerOf(loc spill.Locator) string {
	if ns := loc.Namespace(); ns != spill.Own {
		return ns
	}
	return namespaceOf(defaultNamespace())
}

// A reading is what a command needs to read one spill: the store, the session
// that it reads as, and the locator.
type reading struct {
	spills  *spill.Store
	scope   spill.Scope
	locator spill.Locator
}

// addAsFlag adds --as, whose value goes to [app.reading].
func addAsFlag(cmd *cobra.Command, as *[]string) {
	cmd.Flags().StringSliceVar(as, "as", nil, "read as this session, `ID[,ANCESTOR...]` (default: the locator's, or else $PANNIER_NS)")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
}

// reading prepares to read the spill that a locator names, or with none, a whole session.
func (a *app) reading(cmd *cobra.Command, as []string, locator ...string) (r reading, err error) {
	owner := namespaceOf(defaultNamespace())
	if len(locator) > 0 {
		if r.locator, err = spill.ParseLocator(locator[0]); err != nil {
			return r, err
		}
		owner = ownerOf(r.locator)
	}
	// An empty --as, as from an unset variable, must not act as the owner.
	if !cmd.Flags().Changed("as") {
		as = []string{owner}
	}
	if r.scope, err = scopeOf(as); err != nil {
		return r, err
	}
	p, err := a.open(cmd.Context(), pannier.Options{})
	if err != nil {
		return r, err
	}
	r.spills = p.Spills()
	return r, nil
}
