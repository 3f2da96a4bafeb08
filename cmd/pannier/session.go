package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
)

func (a *app) sessionCommands() []*cobra.Command {
	return []*cobra.Command{a.adoptCommand(), a.keepCommand(), a.exportCommand(), a.eraseCommand()}
}

// addSessionFlag adds --ns to a command for which no session means the whole tenant.
// The flag takes any session id, and ns stays empty only if it is not given.
func addSessionFlag(cmd *cobra.Command, ns *string, usage string) {
	cmd.Flags().Func("ns", usage, func(id string) error {
		if *ns = namespaceOf(id); id == "" {
			return errors.New("a session's id cannot be empty")
		}
		return nil
	})
}

// environmentSession returns the namespace that PANNIER_NS names, or "" if it is not set.
func environmentSession() string { return namespaceOf(os.Getenv("PANNIER_NS")) }

// attachmentsOf returns a session's view of the attachments, or the tenant's if ns is empty.
func attachmentsOf(p *pannier.Pannier, ns string) (*attachment.Store, error) {
	if ns == "" {
		return p.Attachments(), nil
	}
	return p.Attachments().ForSession(ns)
}
