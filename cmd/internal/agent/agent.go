// Package agent sets up coding agents so that long output of their shell commands
// arrives as a notice. Each agent has one file, which holds what [Init] writes
// into its configuration, and the hook that this configuration calls.
//
// No hook changes a command's text or approves a command, so the agent's own rules
// see what they saw before. If Pannier is missing or its hook fails, the script or
// extension that called the hook leaves the command and its output as they are.
package agent

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pannier/pannier/cmd/internal/agent/unattended"
	"github.com/pannier/pannier/cmd/internal/runner"
)

// successThreshold is the longest output of a successful command that a hook leaves
// alone. Agents read source files with commands, and a notice for each would only
// cost turns. With their usual models, the agents' own cuts of such output are higher.
const successThreshold = 20_000

// ReadingCommands are the commands that an agent may run without asking. "run" must
// never be among them: it would take any command past the user's rules.
var ReadingCommands = []string{"pannier read", "pannier grep", "pannier query", "pannier cat"}

// storeVariable is set for an agent's commands, to the store that Init was given.
const storeVariable = "PANNIER_AGENT_STORE"

// MayRead reports whether one of the [ReadingCommands] may use a store. Under an agent
// they run without asking, so a URL in their --store could carry data and credentials to
// any host. There they may use only folders, and the bucket that Init was given.
func MayRead(s unattended.Store) bool {
	if s.Folder() != "" {
		return true
	}
	if own, underAgent := os.LookupEnv(storeVariable); underAgent {
		return s.Location == own
	}
	_, underGemini := os.LookupEnv("GEMINI_CLI")
	return !underGemini || geminiPolicyNames(s)
}

// An agent is a coding agent that Pannier can be put under.
type agent struct {
	userFolder    func(home string) string // of the user's configuration
	projectFolder string                   // of a project's, within the project
	plan          func(*plan)
	hook          func(context.Context, Call) error
}

var agents = map[string]agent{"claude": claude, "codex": codex, "gemini": gemini, "opencode": opencode, "pi": pi}

// Names returns the names of the agents, which [Init] and [Hook] take.
func Names() []string { return slices.Sorted(maps.Keys(agents)) }

// folderFrom returns a userFolder that an environment variable overrides.
func folderFrom(variable, inHome string) func(string) string {
	return func(home string) string { return cmp.Or(os.Getenv(variable), filepath.Join(home, inHome)) }
}

// A Call is one run of an agent's hook.
type Call struct {
	Args    []string
	Stdin   io.Reader
	Stdout  *os.File
	Options runner.Options
}

// ErrDeclined is the error of a hook that leaves a command or its output as it is.
var ErrDeclined = errors.New("the command is left as it is")

// Hook does what the agent's configuration calls "pannier hook" for.
func Hook(ctx context.Context, name string, c Call) error {
	c.Options.SuccessThreshold = successThreshold
	return agents[name].hook(ctx, c)
}

// notice saves the output of a command that has ended, and returns its notice. If
// the output is short, or cannot be saved, the agent must keep what it has.
func (c Call) notice(ctx context.Context, output io.Reader, command string, status int) (string, error) {
	result := runner.Filter(ctx, output, command, status, c.Options)
	if result.Spill == nil {
		return "", cmp.Or(result.Err, ErrDeclined)
	}
	return result.Text, nil
}

// hookCommand returns the shell words that call this agent's hook.
func (p *plan) hookCommand() string { return runner.ShellWords(p.hookArgs()...) }

func (p *plan) hookArgs() []string {
	return append(append([]string{"pannier", "hook"}, p.store.Flags()...), p.name)
}

// runCommand returns the shell words that put a command under "pannier run". It is for
// agents whose hooks never see a command's whole output.
func (p *plan) runCommand(successThreshold int) string {
	words := []string{"pannier", "run", "--json=false", "--success-threshold", strconv.Itoa(successThreshold)}
	return runner.ShellWords(append(append(words, p.store.Flags()...), "--")...)
}
