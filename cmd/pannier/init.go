package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/agent"
	"github.com/pannier/pannier/cmd/internal/runner"
)

// agentArgument refuses a command line that does not start with an agent's name.
func agentArgument(_ *cobra.Command, args []string) error {
	if len(args) == 0 || !slices.Contains(agent.Names(), args[0]) {
		return usagef("name one of these agents: %s", strings.Join(agent.Names(), ", "))
	}
	return nil
}

func (a *app) initCommand() *cobra.Command {
	var o agent.Options
	cmd := &cobra.Command{
		Use:   "init [flags] " + strings.Join(agent.Names(), "|"),
		Short: "Set up a coding agent, so that long output arrives as a notice",
		Long: `Set up a coding agent, so that the long output of any shell command is saved and
the model gets a notice, with commands that read the rest without a prompt. Your
rules still apply, and commands still run if Pannier is missing or fails.

It keeps the rest of each file that it edits, and says what it changed. A new
folder store gets a retention policy.`,
		Example: `  pannier init claude
  pannier init codex --project --dry-run
  pannier init claude --remove`,
		Args:      cobra.MatchAll(agentArgument, cobra.ExactArgs(1)),
		ValidArgs: agent.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.Remove && (cmd.Flag("store").Changed || cmd.Flag("tenant").Changed) {
				return usagef("--remove takes no --store or --tenant")
			}
			o.Store = a.unattendedStore()
			outcome, err := agent.Init(cmd.Context(), args[0], o)
			if err != nil {
				return err
			}
			heading := "Changed (restart the agent to take it up):"
			if len(outcome.Changes) == 0 {
				heading = "Nothing to change."
			} else if o.DryRun {
				heading = "Would change:"
			}
			changes := linesOf(outcome.Changes, func(change string) string { return "  " + oneLine(change) })
			return a.print(outcome, slices.Concat([]string{heading}, changes, linesOf(outcome.Notes, oneLine))...)
		},
	}
	cmd.Flags().BoolVar(&o.Project, "project", false, "set up the current folder, not the user")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "say what would change, and change nothing")
	cmd.Flags().BoolVar(&o.Remove, "remove", false, "undo it; the store is left as it is")
	return cmd
}

// refuseOtherBucket enforces [agent.MayRead]. A command that starts by setting
// PANNIER_STORE does not match the rules that init adds, so the agent asks about it.
func (a *app) refuseOtherBucket(cmd *cobra.Command) error {
	if slices.Contains(agent.ReadingCommands, cmd.CommandPath()) && a.store != os.Getenv("PANNIER_STORE") && !agent.MayRead(a.unattendedStore()) {
		return usagef("under a coding agent, name another bucket with PANNIER_STORE=URL before the command, not with --store")
	}
	return nil
}

// hookCommand is what the configuration that init writes calls. Its arguments are
// part of that configuration, so a later release must still take them.
func (a *app) hookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook [flags] AGENT [ARG...]",
		Short: "Do the work of the hook that init has set up",
		Long: `Do the work of the hook that init has set up. The exit status is 1 if the command
or its output is to be left as it is.`,
		Example: "  pannier hook gemini < event.json",
		Hidden:  true,
		Args:    agentArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			o := runner.Options{Store: a.unattendedStore(), Namespace: a.session()}
			err := agent.Hook(cmd.Context(), args[0], agent.Call{Args: args[1:], Stdin: a.stdin, Stdout: os.Stdout, Options: o})
			if errors.Is(err, agent.ErrDeclined) {
				return exitError{status: exitFailure}
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false)
	a.addOwnerFlag(cmd) // so that it refuses all that "run" would, and the command then runs without Pannier
	return cmd
}
