package agent

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"strings"

	"github.com/pannier/pannier/cmd/internal/process"
	"github.com/pannier/pannier/cmd/internal/runner"
)

// Codex's hooks can only rewrite a command before its rules see it, or get output
// that is already cut. So the shell does the work: Codex gives it a variable that
// names a start-up file, and that file starts the shell again under "pannier run".
var codex = agent{
	userFolder: folderFrom("CODEX_HOME", ".codex"), projectFolder: ".codex",
	plan: planCodex, hook: hookCodex,
}

func planCodex(p *plan) {
	const file, policy = "config.toml", "shell_environment_policy"
	// Each script first gives both variables the values that they had, for all that the shell starts.
	var restore string
	for _, name := range []string{"BASH_ENV", "ZDOTDIR"} {
		if value := os.Getenv(name); value != "" && !p.isScript(value) {
			restore += "export " + name + "=" + runner.ShellWords(value) + "; "
		} else {
			restore += "unset " + name + "; "
		}
	}
	threshold := successThreshold
	if provider := cmp.Or(p.get(file, "model_provider"), p.inherited(file, "model_provider")); provider != nil && provider != "openai" {
		threshold = 10_000 // where Codex cuts output for a model that it does not know
	}
	restart := func(shell, command, isLogin string) string {
		return restore + "\n" + p.hookCommand() + ` "$PPID" "$` + command + `" </dev/null 2>/dev/null &&` + "\n\t" +
			"exec " + p.runCommand(threshold) + ` "$` + shell + `" $(` + isLogin + ` && echo -l) -c "$` + command + `"` + "\n"
	}
	set := func(name, value string) {
		inherited := p.inherited(file, policy, "set", name)
		if p.get(file, policy, "set", name) == nil && (inherited == nil || inherited == value || p.isScript(inherited)) {
			p.set(file, value, policy, "set", name)
		} else if name != "SHLVL" {
			p.note("%s.set.%s is in use, so the shell that reads it is not covered.", policy, name)
		}
	}
	set("BASH_ENV", p.script("bashenv", restart("BASH", "BASH_EXECUTION_STRING", "shopt -q login_shell")+
		`if [ -f "$BASH_ENV" ]; then . "$BASH_ENV"; fi`+"\n"))
	p.script(".zshenv", restart("ZSH_ARGZERO", "ZSH_EXECUTION_STRING", "[[ -o login ]]")+
		`if [ -f "${ZDOTDIR:-$HOME}/.zshenv" ]; then . "${ZDOTDIR:-$HOME}/.zshenv"; fi`+"\n")
	set("ZDOTDIR", p.scripts)
	// In Codex's Linux sandbox, an outermost bash takes itself for a remote shell and skips BASH_ENV.
	set("SHLVL", "1")

	// No rule is added for the reading commands. They need none inside the sandbox,
	// and a command that a rule allows runs outside it.
	switch {
	case p.store.Folder() == "":
		p.note("The sandbox has no network unless you set sandbox_workspace_write.network_access, and the bucket needs it.")
	case p.get(file, "default_permissions") != nil || p.inherited(file, "default_permissions") != nil:
		p.note("Let your permission profile write to %s.", p.store.Folder())
	default:
		p.extend(file, p.store.Folder(), "sandbox_workspace_write", "writable_roots")
	}
	p.note("Output stays as it was in a terminal (tty), in calls from code mode, and in shells other than bash and zsh. The read-only sandbox cannot save it.")
	if p.project != "" {
		p.note("Codex reads %s only in a trusted project. It now holds this machine's paths, so do not share it.", p.path(file))
	}
}

// hookCodex is given the id of the shell's parent and the shell's command. It
// succeeds only if the output goes straight to the model. A program must never
// take a notice for the data, whether it is a script in Codex's code mode or
// another shell that has started this one.
func hookCodex(_ context.Context, c Call) error {
	call := os.Getenv("CODEX_TOOL_CALL_ID")
	info, err := c.Stdout.Stat()
	if err != nil || info.Mode().Type() != fs.ModeNamedPipe || len(c.Args) != 2 || c.Args[1] == "" || call == "" || strings.HasPrefix(call, "exec-") {
		return ErrDeclined
	}
	// Codex's own shell leads a process group, or is the child of a sandbox's first process, which does.
	if group := process.Group(); group == os.Getppid() || group == 1 && c.Args[0] == "1" {
		return nil
	}
	return ErrDeclined
}
