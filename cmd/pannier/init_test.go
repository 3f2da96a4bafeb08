//go:build unix

package main

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pannier/pannier/cmd/internal/agent"
)

// newInitShell is a shell in a project, whose user has a new home folder with some files.
func newInitShell(t *testing.T, files map[string]string) (shell, string) {
	sh, home := newRunShell(t), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SHELL", "/bin/sh")
	for _, name := range []string{
		"CLAUDE_CONFIG_DIR", "CLAUDE_CODE_SHELL_PREFIX", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME", "PI_CODING_AGENT_DIR", "BASH_ENV", "ZDOTDIR",
	} {
		t.Setenv(name, "")
	}
	t.Setenv("PANNIER_STORE", filepath.Join(t.TempDir(), "store"))
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		sh.file(filepath.Join(home, name), []byte(text))
	}
	return sh, home
}

// filesIn returns the text of each file under some folders, and lists the folders too.
func filesIn(dirs ...string) map[string]string {
	files := map[string]string{}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			text, _ := os.ReadFile(path)
			files[path] = string(text)
			return nil
		})
	}
	return files
}

var usersSettings = map[string]string{
	".claude/settings.json":           "{\n  \"env\": {},\n  \"permissions\": {\"allow\": [\"Bash(pannier read:*)\"], \"deny\": [\"Bash(rm:*)\"]}\n}\n",
	".codex/config.toml":              "# mine\n[sandbox_workspace_write]\nwritable_roots = [\"/mine\"]\n",
	".gemini/settings.json":           "\uFEFF{\r\n  // mine\r\n  \"hooks\": {\"AfterTool\": [{\"hooks\": []}]}\r\n}",
	".config/opencode/opencode.jsonc": `{"shell": "zsh", "permission": "ask",}`,
	".pi/agent/extensions/mine.js":    "export default () => {};\n",
}

func TestInitChangesNothingTheSecondTimeAndRemoveUndoesIt(t *testing.T) {
	for _, files := range []map[string]string{usersSettings, {".config/other": "", ".pi/other": ""}} {
		sh, home := newInitShell(t, files)
		before := filesIn(home, ".")
		for _, name := range agent.Names() {
			for _, args := range [][]string{{"init", name}, {"init", name, "--project"}} {
				planned := sh.ok("", append(args, "--dry-run")...)
				if diff := cmp.Diff(before, filesIn(home, ".")); diff != "" {
					t.Fatalf("%s --dry-run changed: %s", args, diff)
				}
				_, done, _ := strings.Cut(sh.ok("", args...), "\n")
				after := filesIn(home, ".")
				if planned != "Would change:\n"+done || cmp.Equal(before, after) {
					t.Errorf("%s planned\n%s\nand did\n%s", args, planned, done)
				}
				if again := sh.ok("", args...); !strings.HasPrefix(again, "Nothing to change.") || !cmp.Equal(after, filesIn(home, ".")) {
					t.Errorf("%s, the second time:\n%s", args, again)
				}
				if moved := sh.ok("", append(args, "--tenant", "other")...); !strings.HasPrefix(moved, "Changed") {
					t.Errorf("%s, for another tenant:\n%s", args, moved)
				}
				sh.ok("", append(args, "--remove")...)
				if diff := cmp.Diff(before, filesIn(home, ".")); diff != "" {
					t.Fatalf("%s --remove left: %s", args, diff)
				}
			}
		}
	}
}

func TestInitLeavesAloneWhatItCannotUnderstand(t *testing.T) {
	for _, c := range []struct{ agent, file, text, want string }{
		{"claude", ".claude/settings.json", "{\n\"a\": 1 2}", "line 2"},
		{"claude", ".claude/settings.json", `{"permissions": {"allow": "all"}}`, "permissions.allow is not a list"},
		{"codex", ".codex/config.toml", "a = 1\n[b", "line 2"},
		{"gemini", ".gemini/settings.json", "[]", "not a JSON object"},
		{"pi", ".pi/agent/extensions/pannier.js", "// mine", "move it"},
	} {
		sh, home := newInitShell(t, map[string]string{c.file: c.text})
		before := filesIn(home)
		_, stderr, status := sh.run("", "init", c.agent)
		if status != 1 || !strings.Contains(stderr, c.file) || !strings.Contains(stderr, c.want) || !cmp.Equal(before, filesIn(home)) || exists(os.Getenv("PANNIER_STORE")) {
			t.Errorf("%s: status %d: %s", c.text, status, stderr)
		}
	}
}

func TestInitRefusesAStoreThatCannotBeOpened(t *testing.T) {
	sh, home := newInitShell(t, nil)
	for _, location := range []string{"~/store", "s3://bucket?endpoint=127.0.0.1:9", "s3://bucket?endpoint=http://key:secret@127.0.0.1:9"} {
		_, stderr, status := sh.run("", "init", "pi", "--store", location)
		if status != 1 || !strings.Contains(stderr, "STORE_MISCONFIGURED") || exists(home+"/.pi") {
			t.Errorf("%s: status %d: %s", location, status, stderr)
		}
	}
}

func TestInitNeverLoosensOrHidesTheUsersSettings(t *testing.T) {
	sh, home := newInitShell(t, usersSettings)
	// A project's object would replace the user's "ask", and its list would replace the user's list.
	sh.ok("", "init", "opencode", "--project")
	sh.ok("", "init", "codex", "--project")
	files := filesIn(".")
	if config := files[".opencode/opencode.json"]; strings.Contains(config, "permission") || !strings.Contains(config, `/zsh"`) {
		t.Errorf("opencode has\n%s", config)
	}
	if config := files[".codex/config.toml"]; !strings.Contains(config, `"/mine"`) {
		t.Errorf("Codex has\n%s", config)
	}

	// The settings are a link into the user's dotfiles, and already have a prefix.
	settings, dotfile := home+"/.claude/settings.json", home+"/dotfile"
	sh.file(dotfile, []byte(`{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/audit"}}`))
	if os.Remove(settings) != nil || os.Symlink(dotfile, settings) != nil {
		t.Fatal("the settings cannot be linked")
	}
	out := sh.ok("", "init", "claude")
	if text := filesIn(home)[dotfile]; !strings.Contains(out, "is in use") || !strings.Contains(text, "/bin/audit") || !strings.Contains(text, "pannier grep") {
		t.Errorf("it said\n%s\nand wrote\n%s", out, text)
	}
}

func TestInitGivesOnlyANewStoreAPolicy(t *testing.T) {
	sh, _ := newInitShell(t, nil)
	sh.ok("", "doctor") // it leaves empty folders
	if out := sh.ok("", "init", "pi"); !strings.Contains(out, "after 7 days") || !strings.Contains(sh.ok("", "retention", "show", "--json"), `"spillDays":7`) {
		t.Errorf("got\n%s", out)
	}
	t.Setenv("PANNIER_STORE", "used")
	sh.spill("kept for ever")
	if out := sh.ok("", "init", "pi"); !strings.Contains(out, "has no policy") || exists("used/v1/policy.json") {
		t.Errorf("got\n%s", out)
	}
}

func TestUnderAnAgentTheAllowedCommandsReachOnlyTheBucketThatInitWasGiven(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	own, other := "s3://own?region=here&endpoint="+server.URL, "s3://other?region=here&endpoint="+server.URL
	for variable, value := range map[string]string{"GEMINI_CLI": "1", "PANNIER_AGENT_STORE": own} {
		sh, _ := newInitShell(t, nil)
		for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_EC2_METADATA_DISABLED": "true"} {
			t.Setenv(name, value)
		}
		locator := sh.spill("1\n")
		sh.ok("", "init", "gemini", "--project", "--store", own)
		reaches := func(command, store string) bool {
			before := requests.Load()
			_, stderr, _ := sh.run("", append(strings.Fields(command), "--store", store, locator)...)
			if reached := requests.Load() > before; reached == strings.Contains(stderr, "name another bucket") {
				t.Errorf("%s: %s on %s: %s", variable, command, store, stderr)
			}
			return requests.Load() > before
		}
		if !reaches("cat", other) {
			t.Error("a bucket is refused with no agent")
		}
		t.Setenv(variable, value)
		for _, command := range []string{"read", "grep 1", "query .", "cat"} {
			if reaches(command, other) || !reaches(command, own) {
				t.Errorf("%s: %s reaches the wrong bucket", variable, command)
			}
		}
		sh.ok("", "cat", "--store", os.Getenv("PANNIER_STORE")+"/.", locator)

		// An agent's rules may take a bare assignment before the command for no command at all.
		t.Setenv(variable, "")
		t.Setenv("HOME", t.TempDir())
		if reaches("cat", other) {
			t.Errorf("an empty %s lifts the guard", variable)
		}
	}
}

func TestAnAgentsCommandStillRunsUnderAnEmptyVariableAndNothingIsSaved(t *testing.T) {
	sh, home := newInitShell(t, nil)
	os.Unsetenv("PANNIER_STORE") // or init would write it into the script
	sh.ok("", "init", "opencode")
	command := home + "/.config/opencode/pannier/sh -c 'seq 20000; exit 3'"
	for _, variable := range []string{"PANNIER_STORE", "PANNIER_TENANT", "PANNIER_NS"} {
		if out, status := sh.script(variable + "= " + command); status != 3 || strings.Count(out, "\n") != 20000 || sh.ok("", "ls") != "" {
			t.Errorf("with an empty %s: status %d, %.300s", variable, status, out)
		}
	}
	if out, status := sh.script(command); status != 3 || !strings.Contains(out, "spill://local/") {
		t.Errorf("with none: status %d, %.300s", status, out)
	}
}
