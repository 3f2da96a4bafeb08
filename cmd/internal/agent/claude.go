package agent

import (
	"context"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Claude Code applies its rules, and then hands a command line to the program that
// CLAUDE_CODE_SHELL_PREFIX names, with a file as its stdout. Ours runs the command
// untouched, so background jobs and timeouts see the output as it comes. Afterwards
// the hook replaces the file's content, if it is long.
var claude = agent{
	userFolder: folderFrom("CLAUDE_CONFIG_DIR", ".claude"), projectFolder: ".claude",
	plan: planClaude, hook: hookClaude,
}

func planClaude(p *plan) {
	const variable = "CLAUDE_CODE_SHELL_PREFIX"
	file := "settings.json"
	if p.project != "" {
		file = "settings.local.json" // the paths are this machine's, so they stay out of the shared file
	}
	prefixes := []any{
		os.Getenv(variable), p.get(file, "env", variable), p.get("settings.json", "env", variable), p.inherited("settings.json", "env", variable),
	}
	switch {
	case slices.ContainsFunc(prefixes, func(v any) bool { return v != nil && v != "" && !p.isScript(v) }):
		p.note("%s is in use, so nothing is automatic. Have that program start Bash commands with `pannier run --`.", variable)
	case strings.Contains(p.scripts, " -"):
		p.note("Claude Code cannot start a program in %q, so nothing is automatic.", p.scripts)
	default:
		// MCP servers and hooks are started through the prefix too. Only a command of the
		// Bash tool ends by recording its folder, and it comes with its shell in SHELL.
		p.set(file, p.script("shell", `case $1 in *'pwd -P >|'*) ;; *) exec /bin/sh -c "$1" ;; esac
"$SHELL" -c "$1"; status=$?
`+p.hookCommand()+` "$status" "$1" </dev/null 2>/dev/null; exit "$status"
`), "env", variable)
	}
	p.set(file, p.store.String(), "env", storeVariable)
	for _, command := range ReadingCommands {
		p.add(file, "Bash("+command+":*)", "permissions", "allow")
	}
	if p.store.Folder() != "" {
		p.add(file, "/"+p.store.Folder(), "sandbox", "filesystem", "allowWrite") // two slashes start an absolute path
	} else {
		p.note("If you use the sandbox, add the bucket's host to sandbox.network.allowedDomains.")
	}
}

// hookClaude is given a command's exit status and its text.
func hookClaude(ctx context.Context, c Call) error {
	if info, err := c.Stdout.Stat(); err != nil || !info.Mode().IsRegular() || len(c.Args) != 2 {
		return ErrDeclined
	}
	status, err := strconv.Atoi(c.Args[0])
	if err != nil {
		return err
	}
	output, err := reopen(c.Stdout)
	if err != nil {
		return err
	}
	defer output.Close()
	notice, err := c.notice(ctx, output, c.Args[1], status)
	if err == nil {
		err = c.Stdout.Truncate(0)
	}
	if err == nil {
		_, _ = c.Stdout.Seek(0, io.SeekStart) // needless if the file was opened for appending
		_, err = c.Stdout.WriteString(notice)
	}
	return err
}
