package main

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/spill"
)

// addSessionFlag adds --ns, which takes any session id.
func (a *app) addSessionFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&a.ns, "ns", "", usage)
}

// addOwnerFlag adds --ns to a command that saves as [app.session].
func (a *app) addOwnerFlag(cmd *cobra.Command) {
	a.addSessionFlag(cmd, "the session that owns what is saved, by its `id` (default: $PANNIER_NS, or local)")
}

// addScopeFlag adds --as, for [app.scope].
func (a *app) addScopeFlag(cmd *cobra.Command, byDefault string) {
	cmd.Flags().StringSliceVar(&a.as, "as", nil, "the session and those it descends from, `ID[,ANCESTOR...]` (default: "+byDefault+")")
}

// namedSession returns the namespace that --ns or PANNIER_NS names, or "".
func (a *app) namedSession() string { return namespaceOf(cmp.Or(a.ns, os.Getenv("PANNIER_NS"))) }

// session returns the namespace of a command that must have one.
func (a *app) session() string { return cmp.Or(a.namedSession(), "local") }

// ownerOf returns the session that a locator names, or [app.session] if it is empty or names none.
func (a *app) ownerOf(loc spill.Locator) string {
	if loc == "" || loc.Namespace() == spill.Own {
		return a.session()
	}
	return loc.Namespace()
}

// scope returns the sessions in --as. Without that flag, a command may read as the
// locator's owner. A named session comes first, since it may have adopted the spill.
func (a *app) scope(loc spill.Locator) (spill.Scope, error) {
	if a.as != nil { // an empty --as, as from an unset variable, must not act as the owner
		return scopeOf(a.as)
	}
	return spill.NewScope(cmp.Or(a.namedSession(), a.ownerOf(loc)), a.ownerOf(loc))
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

// namespaceOf maps a session's id onto its namespace, as the clients do. A valid
// namespace stays as it is, so that one copied from a locator works too.
func namespaceOf(id string) string {
	if _, err := spill.NewScope(id); err == nil || id == "" {
		return id
	}
	return spill.Namespace(id)
}

// attachmentsOf returns a session's view of the attachments, or the tenant's if ns is empty.
func (a *app) attachmentsOf(ns string) (*attachment.Store, error) {
	if ns == "" {
		return a.stores.Attachments(), nil
	}
	return a.stores.Attachments().ForSession(ns)
}

// A reading is what a command needs to read one spill, or with no locator a whole session.
type reading struct {
	spills  *spill.Store
	scope   spill.Scope
	locator spill.Locator
}

// readsSpills adds --as to a command that calls [app.reading].
func (a *app) readsSpills(cmd *cobra.Command) *cobra.Command {
	a.addScopeFlag(cmd, "$PANNIER_NS and the locator's")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	return cmd
}

// reading prepares to read the spill that the one argument names, or with none a whole session.
func (a *app) reading(ctx context.Context, args []string) (r reading, err error) {
	if len(args) > 0 {
		if r.locator, err = spill.ParseLocator(args[0]); err != nil {
			return r, err
		}
	}
	if r.scope, err = a.scope(r.locator); err != nil {
		return r, err
	}
	if err = a.open(ctx, pannier.Options{}); err == nil {
		r.spills = a.stores.Spills()
	}
	return r, err
}
