package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/agent"
	"github.com/pannier/pannier/cmd/internal/runner"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store/storeurl"
)

// laptopPolicy is the policy that init gives a new folder store.
var laptopPolicy = lifecycle.Policy{AttachmentDays: 30, SpillDays: 7}

// initialized is what the init command prints with --json.
type initialized struct {
	Changes []string `json:"changes"`
	Notes   []string `json:"notes"`
}

func agentNames() (names []string) {
	for _, a := range agent.All {
		names = append(names, a.Name)
	}
	return names
}

func findAgent(name string) (agent.Agent, error) {
	if i := slices.Index(agentNames(), name); i >= 0 {
		return agent.All[i], nil
	}
	return agent.Agent{}, usagef("%q is not one of %s", name, strings.Join(agentNames(), ", "))
}

func (a *app) initCommand() *cobra.Command {
	var project, dryRun, remove bool
	cmd := &cobra.Command{
		Use:   "init [flags] " + strings.Join(agentNames(), "|"),
		Short: "Set up a coding agent, so that long output arrives as a notice",
		Long: `Set up a coding agent, so that the long output of any shell command is saved and
the model gets a notice, with commands that read the rest without a prompt. Your
rules still apply, and commands still run if Pannier is missing or fails.

It keeps the rest of each file that it edits, and says what it changed. A new
folder store gets a retention policy.`,
		Example: `  pannier init claude
  pannier init codex --project --dry-run
  pannier init claude --remove`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: agentNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := findAgent(args[0])
			if err != nil {
				return err
			}
			if remove && (cmd.Flag("store").Changed || cmd.Flag("tenant").Changed) {
				return usagef("--remove takes no --store or --tenant")
			}
			o, err := a.initOptions(project, remove)
			if err != nil {
				return err
			}
			outcome, err := target.Init(o)
			if err != nil {
				return err
			}
			result := initialized{append([]string{}, outcome.Changes...), append([]string{}, outcome.Notes...)}
			if !remove {
				err = a.prepareStore(cmd.Context(), o.StoreFolder, dryRun, &result)
			}
			if err == nil && !dryRun {
				err = outcome.Commit()
			}
			if err != nil {
				return err
			}
			return a.printInitialized(result, dryRun, remove)
		},
	}
	cmd.Flags().BoolVar(&project, "project", false, "set up the current folder, not the user")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would change, and change nothing")
	cmd.Flags().BoolVar(&remove, "remove", false, "undo it; the store is left as it is")
	return cmd
}

func (a *app) initOptions(project, remove bool) (o agent.Options, err error) {
	if runtime.GOOS == "windows" {
		return o, errors.New("init needs a POSIX shell; on Windows, run it and the agent under WSL")
	}
	if project {
		if o.Project, err = os.Getwd(); err != nil {
			return o, err
		}
	}
	if o.Remove = remove; remove {
		return o, nil
	}
	o.StoreFolder, err = storeurl.Folder(a.store)
	o.Store, o.StoreFlags = cmp.Or(o.StoreFolder, a.store), a.storeFlags()
	return o, err
}

// refuseOtherBucket enforces [agent.StoreVariable]. A command that starts by setting
// PANNIER_STORE does not match the rules that init adds, so the agent asks about it.
func (a *app) refuseOtherBucket(cmd *cobra.Command) error {
	allowed := os.Getenv(agent.StoreVariable)
	if allowed == "" || !slices.Contains(agent.ReadingCommands, cmd.CommandPath()) || a.store == allowed || a.store == os.Getenv("PANNIER_STORE") {
		return nil
	}
	if folder, _ := storeurl.Folder(a.store); folder == "" {
		return usagef("under a coding agent, name another bucket with PANNIER_STORE=URL before the command, not with --store")
	}
	return nil
}

// prepareStore creates a folder store, which a sandboxed command could not, and
// gives it a policy if it is empty. It never makes stored content due for deletion.
func (a *app) prepareStore(ctx context.Context, folder string, dryRun bool, result *initialized) error {
	if folder == "" {
		return nil
	}
	entries, _ := os.ReadDir(folder) // if it cannot be read, opening the store says so
	isNew := len(entries) == 0
	if isNew {
		result.Changes = append(result.Changes, fmt.Sprintf(
			"%s: a new store, which deletes output after %d days without use, and attachments after %d (see 'pannier retention')",
			folder, laptopPolicy.SpillDays, laptopPolicy.AttachmentDays))
		if dryRun {
			return nil
		}
	}
	backend, err := a.backend(ctx)
	if err != nil {
		return err
	}
	m, err := lifecycle.New(backend, lifecycle.Options{})
	if err != nil {
		return err
	}
	if isNew {
		_, err = m.SetPolicy(ctx, laptopPolicy, lifecycle.SetOptions{})
	} else if _, err = m.Policy(ctx); errors.Is(err, lifecycle.ErrNoPolicy) {
		result.Notes = append(result.Notes, folder+" is in use and has no policy, so it only grows. To give it one: "+
			runner.ShellWords(append([]string{"pannier", "retention", "set", "--days", "30", "--spill-days", "7", "--store"}, folder)...))
		return nil
	}
	return err
}

func (a *app) printInitialized(result initialized, dryRun, remove bool) error {
	if _, err := exec.LookPath("pannier"); err != nil && !remove {
		result.Notes = append(result.Notes, "pannier is not on your PATH. Nothing is automatic until the agent finds it there.")
	}
	if a.json {
		return printJSON(a.stdout, result)
	}
	lines := []string{"Changed (restart the agent to take it up):"}
	if len(result.Changes) == 0 {
		lines[0] = "Nothing to change."
	} else if dryRun {
		lines[0] = "Would change:"
	}
	for _, change := range result.Changes {
		lines = append(lines, "  "+oneLine(change))
	}
	for _, note := range result.Notes {
		lines = append(lines, oneLine(note))
	}
	_, err := fmt.Fprintln(a.stdout, strings.Join(lines, "\n"))
	return err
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
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := findAgent(args[0])
			if err != nil {
				return err
			}
			o, err := a.completeRunOptions(runner.Options{Namespace: namespaceOf(defaultNamespace())}, spill.Limits{})
			if err == nil {
				err = target.Hook(cmd.Context(), agent.Call{Args: args[1:], Stdin: a.stdin, Stdout: os.Stdout, Options: o})
			}
			if errors.Is(err, agent.ErrDeclined) {
				return exitError{status: exitFailure}
			}
			return err
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}
