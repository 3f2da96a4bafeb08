package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/pannier/pannier/cmd/internal/runner"
)

// opencode applies its rules, and then runs a command with the program that its
// "shell" setting names. Ours starts the real shell under "pannier run". A plugin
// would not do: the file of long output that it is given may be incomplete.
var opencode = agent{
	userFolder: func(home string) string {
		return filepath.Join(folderFrom("XDG_CONFIG_HOME", ".config")(home), "opencode")
	},
	projectFolder: ".opencode",
	plan:          planOpencode, hook: hookOpencode,
}

func planOpencode(p *plan) {
	// These are the files that opencode merges, with the one that wins first.
	var layers []string
	for _, folder := range slices.Compact([]string{p.folder, cmp.Or(p.project, p.folder), p.userFolder}) {
		layers = append(layers, filepath.Join(folder, "opencode.jsonc"), filepath.Join(folder, "opencode.json"))
	}
	layers = append(layers, filepath.Join(p.userFolder, "config.json"))
	file := "opencode.json"
	if _, err := os.Stat(layers[0]); err == nil {
		file = "opencode.jsonc"
	}
	layers = slices.DeleteFunc(layers, func(path string) bool { return path == p.path(file) })

	shell := os.Getenv("SHELL")
	for _, layer := range slices.Backward(append([]string{file}, layers...)) {
		if set, ok := p.get(layer, "shell").(string); ok && !p.isScript(set) {
			shell = set
		}
	}
	if slices.Contains([]string{".", "fish", "nu"}, filepath.Base(shell)) {
		shell = "bash" // as opencode does
	}
	// The script has the shell's name, from which opencode tells its syntax.
	words := runner.ShellWords(shell) + ` "$@"`
	p.set(file, p.script(filepath.Base(shell), "export "+storeVariable+"="+runner.ShellWords(p.store.String())+"\n"+
		p.hookCommand()+` "$@" </dev/null 2>/dev/null && exec `+p.runCommand(successThreshold)+" "+words+"\nexec "+words+"\n"), "shell")
	allowInOpencode(p, file, layers)
}

// allowInOpencode allows the reading commands, if the user's rules would stop them.
// Of two rules that match, the later counts. Where two files have an object, they
// are merged, but an object replaces a plain "ask" or "deny" in another file.
func allowInOpencode(p *plan, file string, others []string) {
	restricted := p.get(file, "permission") != nil
	for _, other := range others {
		_, merges := p.get(other, "permission", "bash").(map[string]any)
		switch rules := p.get(other, "permission"); {
		case rules == nil:
		case merges && !strings.Contains(fmt.Sprint(rules), "pannier") && !isString(p.get(file, "permission", "bash")):
			restricted = true
		default:
			p.note("The rules in %s are left as they are. If they ask about commands, allow these: %s.", other, strings.Join(ReadingCommands, ", "))
			return
		}
	}
	rules := cmp.Or(p.get(file, "permission", "bash"), p.get(file, "permission", "*"), p.get(file, "permission"))
	if !restricted || rules == "allow" || rules == "deny" || strings.Contains(fmt.Sprint(rules), "pannier") {
		return // no rule is needed, or the user has decided
	}
	for _, key := range [][]string{{"permission"}, {"permission", "bash"}} {
		if rule := p.get(file, key...); isString(rule) {
			p.set(file, map[string]any{"*": rule}, key...)
		}
	}
	for _, command := range ReadingCommands {
		p.set(file, "allow", "permission", "bash", command+" *")
	}
}

func isString(value any) bool {
	_, ok := value.(string)
	return ok
}

// hookOpencode is given the shell's arguments. It succeeds for a command of the
// model's, and not for the user's own commands or terminal.
func hookOpencode(_ context.Context, c Call) error {
	if len(c.Args) != 2 || c.Args[0] != "-c" || term.IsTerminal(int(c.Stdout.Fd())) {
		return ErrDeclined
	}
	return nil
}
