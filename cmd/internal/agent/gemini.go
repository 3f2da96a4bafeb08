package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pannier/pannier/cmd/internal/agent/unattended"
)

// Gemini CLI gives an AfterTool hook a command's whole output. The only way for the
// hook to replace it is to deny the result, with the new text as the reason.
var gemini = agent{
	userFolder: geminiFolder, projectFolder: ".gemini",
	plan: planGemini, hook: hookGemini,
}

func geminiFolder(home string) string {
	return filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini")
}

func planGemini(p *plan) {
	const file, tool = "settings.json", "run_shell_command"
	p.add(file, map[string]any{
		"matcher": "^" + tool + "$",
		// Some exit statuses of a hook would hide the result.
		"hooks": []any{map[string]any{"name": "pannier", "type": "command", "command": p.hookCommand() + " 2>/dev/null || true"}},
	}, "hooks", "AfterTool")
	// The rule goes in the user's folder even for a project. A project's policies are not
	// read, and the setting tools.allowed would deny every command that it does not list.
	p.write(filepath.Join(p.userFolder, "policies", filepath.Base(p.scripts)+".toml"),
		"# "+signature+" Any rule of yours with a higher priority wins.\n"+storeComment(p.store)+"[[rule]]\n"+
			`toolName = "`+tool+`"`+"\ncommandPrefix = "+quoteJSON(ReadingCommands)+"\n"+`decision = "allow"`+"\npriority = 1\n")
	if p.project != "" {
		p.note("Gemini CLI reads %s only in a trusted folder.", p.path(file))
	}
	if p.store.Folder() != "" { // for the sandboxes that hold the whole program, and so the hook too
		p.extend(file, p.store.Folder(), "tools", "sandboxAllowedPaths")
	}
	if cmp.Or(p.get(file, "hooksConfig", "enabled"), p.inherited(file, "hooksConfig", "enabled")) == false {
		p.note("Nothing is automatic until you turn hooksConfig.enabled on.")
	}
	p.note("Gemini CLI shows a notice as a tool's error, whatever the exit status. In its container sandbox, the image needs pannier and the store.")
}

// storeComment returns the line of a policy file that names its store. Gemini CLI has no
// setting that would give its commands [storeVariable].
func storeComment(s unattended.Store) string {
	return "# The store is " + quoteJSON(s.String()) + ".\n"
}

// geminiPolicyNames reports whether Init has set Gemini CLI up with a store, for the user or any project.
func geminiPolicyNames(s unattended.Store) bool {
	policies := os.DirFS(filepath.Join(geminiFolder(os.Getenv("HOME")), "policies"))
	names, _ := fs.Glob(policies, "pannier*.toml") // fails only for a malformed pattern
	return slices.ContainsFunc(names, func(name string) bool {
		text, _ := fs.ReadFile(policies, name) // a file that cannot be read allows nothing
		return strings.Contains(string(text), storeComment(s))
	})
}

// hookGemini reads the event from stdin, and prints the decision.
func hookGemini(ctx context.Context, c Call) error {
	var event struct {
		Input    struct{ Command string }    `json:"tool_input"`
		Response struct{ LLMContent string } `json:"tool_response"`
	}
	if err := json.NewDecoder(c.Stdin).Decode(&event); err != nil {
		return err
	}
	opening, output, closing, status := splitGeminiResult(event.Response.LLMContent)
	notice, err := c.notice(ctx, strings.NewReader(output), event.Input.Command, status)
	if err != nil {
		return err
	}
	// The notice quotes the output, so it stays inside the tag that marks that as untrusted.
	notice = strings.ReplaceAll(strings.TrimSuffix(notice, "\n"), "</untrusted_context>", "&lt;/untrusted_context&gt;")
	return json.NewEncoder(c.Stdout).Encode(map[string]string{"decision": "deny", "reason": opening + notice + closing})
}

// splitGeminiResult finds the output between the lines that Gemini CLI puts around
// it. It finds none in the result of a command that was cancelled or is still running.
func splitGeminiResult(result string) (opening, output, closing string, status int) {
	opening = regexp.MustCompile(`^(<untrusted_context.*>\n)?Output: `).FindString(result)
	if opening == "" {
		return "", "", "", 0
	}
	output = result[len(opening):]
	trailer := regexp.MustCompile(`(?:\nExit Code: (\d+))?(?:\nSignal: (.+))?(?:\nBackground PIDs: .+)?(?:\nProcess Group PGID: \d+)?(?:\n</untrusted_context>)?$`)
	found := trailer.FindStringSubmatch(output[max(0, len(output)-4096):])
	if status, _ = strconv.Atoi(found[1]); status == 0 && found[2] != "" {
		signal, _ := strconv.Atoi(found[2])
		status = 128 + signal
	}
	return opening, strings.TrimSuffix(output, found[0]), found[0], status
}
