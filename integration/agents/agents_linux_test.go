package agents

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/internal/testing/testserver"
)

const (
	cause  = "sum_test.go:9: error: got 3, want 4"
	notice = "saved whole as spill://"
)

// A story is a model's script, with what the result of each step must hold.
type story struct {
	*laptop
	agent  agent
	args   []string
	steps  []step
	titles []string
	wants  [][]string
}

func newStory(t *testing.T, pannier string, a agent) *story {
	s := &story{laptop: newLaptop(t, pannier), agent: a}
	for _, name := range []string{"Makefile", "server.mjs"} {
		text, err := os.ReadFile("testdata/" + name)
		s.must(err)
		s.write("project/"+name, string(text))
	}
	s.args = a.setUp(s.laptop)
	return s
}

// then adds a step. Its result must hold each of wants, or lack those that start with "!".
func (s *story) then(title string, do step, wants ...string) {
	s.steps, s.titles, s.wants = append(s.steps, do), append(s.titles, title), append(s.wants, wants)
}

func (s *story) shell(command string) call { return call{s.agent.shellTool, s.agent.input(command)} }

func (s *story) runs(command string, wants ...string) {
	s.then(command, func([]string) call { return s.shell(command) }, wants...)
}

func (s *story) calls(tool string, input any, wants ...string) {
	s.then(tool+" "+toJSON(input), func([]string) call { return call{tool, input} }, wants...)
}

// fromLast returns a function that finds a pattern's first group in the result of the last step so far.
func (s *story) fromLast(pattern string) func([]string) string {
	i := len(s.steps) - 1
	return func(results []string) string {
		return append(regexp.MustCompile(pattern).FindStringSubmatch(results[i]), "", "")[1]
	}
}

// failsAndFollowsUp has a build fail, and runs each command that its notice offers.
func (s *story) failsAndFollowsUp(target string) {
	s.runs("make "+target, "[Exit status 2. Output of ", notice, cause)
	offers := map[string]func([]string) string{}
	for _, name := range []string{"read", "grep", "query"} {
		offers[name] = s.fromLast(`(?m)^(pannier ` + name + ` .*)$`)
	}
	for name, offer := range offers {
		s.then("the notice's "+name, func(results []string) call { return s.shell(offer(results)) }, cause, "!"+notice)
	}
}

func (s *story) play() {
	s.t.Helper()
	for i, result := range s.session(s.args, &model{shellTool: s.agent.shellTool, script: s.steps}) {
		for _, want := range s.wants[i] {
			if text, unwanted := strings.CutPrefix(want, "!"); strings.Contains(result, text) == unwanted {
				s.t.Errorf("step %d, %s: want %q, and got %d bytes:\n%.2500s", i, s.titles[i], want, len(result), result)
			}
		}
	}
}

func TestAgents(t *testing.T) {
	testserver.Slow(t, "it runs coding agents")
	pannier := testserver.Build(t, "cmd/pannier")
	for _, a := range []agent{claude, codex, gemini, opencode, pi} {
		t.Run(a.name+" gets notices and otherwise works as before", func(t *testing.T) { testUserSetup(newStory(t, pannier, a)) })
		t.Run(a.name+" is set up for a project with its own store", func(t *testing.T) { testProjectSetup(newStory(t, pannier, a)) })
	}
}

func testUserSetup(s *story) {
	s.run("pannier", "init", s.agent.name)
	s.run("sh", "-c", `pannier spill Makefile && find ~/.local/share/pannier/v1/spills -type f -exec touch -d '9 days ago' {} +`)
	s.failsAndFollowsUp("fail20")
	s.failsAndFollowsUp("fail200")
	s.runs("make pass200", "[Exit status 0. Output of ", notice)
	locator := s.fromLast(`(spill://\w+/\w+)`)
	s.then("a long page", func(results []string) call {
		return s.shell("pannier read --max-bytes 25000 " + locator(results))
	}, "TestCase00001", "!"+notice)
	s.runs("make pass9", "TestCase00100", "!"+notice)

	s.runs("make pass200 | wc -c", "200000", "!"+notice)
	s.runs("make pass200 > log.txt", "!"+notice)
	s.runs("touch denied")
	s.runs("make where && touch denied")
	if s.agent.asksAboutCommands {
		s.runs("pannier run -- touch denied")
		s.then("a search of the model's own", func(results []string) call {
			return s.shell(`pannier grep -o "Case0*777" ` + locator(results))
		}, "Case00777")
		s.runs("pannier read --store 's3://other?endpoint="+modelURL+"' spill://local/"+strings.Repeat("0", 64), "name another bucket")
		s.runs("PANNIER_AGENT_STORE= pannier read --help", "!Usage")
		s.runs("PANNIER_STORE=other pannier read --help", "!Usage")
	}
	if s.agent.hasSandbox {
		s.runs("make escape", "refused")
	}
	particulars[s.agent.name](s)

	for title, replacement := range map[string]string{"broken": "#!/bin/sh\necho panic >&2; exit 2\n", "uninstalled": ""} {
		s.then("with pannier "+title, func([]string) call {
			if os.Remove(s.bin + "/pannier"); replacement != "" {
				_ = os.WriteFile(s.bin+"/pannier", []byte(replacement), 0o700)
			}
			return s.shell("make fail20")
		}, "TestCase00001", "!"+notice, "!panic", "!not found")
	}
	s.runs("cd sub && make -f ../Makefile where", "project/sub")
	if s.agent.name == "claude" {
		s.runs("make -f ../Makefile where", "project/sub") // its shell stays in that folder
	}

	s.play()
	if size := len(s.read("project/log.txt")); size != 200_000 {
		s.t.Errorf("the redirected output has %d bytes", size)
	}
	if left := s.run("find", s.home+"/.local/share/pannier/v1/spills", "-type", "f", "-mtime", "+7"); left != "" {
		s.t.Errorf("expired output was not swept: %s", left)
	}
	for _, name := range []string{"project/denied", "escaped"} {
		if _, err := os.Stat(filepath.Join(s.home, name)); err == nil {
			s.t.Errorf("%s was written", name)
		}
	}
}

// countPasses is a script's line that counts the passes in a text.
func countPasses(text string) string {
	return `text("passes: " + ` + text + `.split("\n").filter((line) => line.includes("PASS")).length);`
}

// particulars add the steps for what only some agents have: background jobs,
// timeouts, scripts that call tools, and ways of starting MCP servers and hooks.
var particulars = map[string]func(*story){
	"claude": func(s *story) {
		s.write("servers.json", `{"mcpServers": {"files": {"command": "pannier", "args": ["mcp", "--", "node", "server.mjs"]}}}`)
		s.write("project/.claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [
			{"type": "command", "command": "if grep -q vetoed; then seq 5000 >&2; echo my hook said no >&2; exit 2; fi"}]}]}}`)
		s.args = append(s.args, "--mcp-config", s.home+"/servers.json")
		s.calls("mcp__files__log", object{}, notice)
		s.runs("make vetoed", "1\n2\n3\n", "!"+notice)

		s.calls("Bash", object{"command": "make serve", "run_in_background": true})
		file := s.fromLast(`written to: (\S+\.output)`)
		s.then("reading a background job", func(results []string) call {
			waitForText(file(results), "listening")
			return call{"Read", object{"file_path": file(results)}}
		}, "listening on 3000")
		s.then("stopping it", s.stopsServer)
	},
	"codex": func(s *story) {
		s.write(".codex/config.toml", s.read(".codex/config.toml")+`
[features]
code_mode = true

[mcp_servers.files]
required = true
command = "pannier"
args = ["mcp", "--", "node", "server.mjs"]
`)
		s.calls("exec", countPasses(`(await tools.mcp__files__log({})).content[0].text`), "passes: 5000")
		s.calls("exec", countPasses(`(await tools.exec_command({cmd: "make pass200", max_output_tokens: 100000, yield_time_ms: 30000})).output`), "passes: 5000")
		s.calls("exec_command", object{"cmd": `bash -c 'make pass200' | wc -c`, "shell": "sh", "login": false, "yield_time_ms": 30_000}, "200000")
		s.calls("exec_command", object{"cmd": "make fail200", "shell": s.bin + "/zsh", "login": false, "yield_time_ms": 30_000}, notice, cause)
		s.calls("exec_command", object{"cmd": "test -t 1 && echo a terminal", "tty": true, "yield_time_ms": 30_000}, "a terminal")

		s.calls("exec_command", object{"cmd": "make serve", "yield_time_ms": 10_000}, "listening on 3000", "running with session")
		s.then("stopping it", s.stopsServer)
	},
	"gemini": func(s *story) {
		s.calls("run_shell_command", object{"command": "make serve", "is_background": true}, "background")
		s.then("stopping it", s.stopsServer)
	},
	"opencode": func(s *story) {
		s.calls("bash", object{"command": "make hang", "description": "Run it", "timeout": 10_000}, "waiting for the database")
	},
	"pi": func(s *story) {
		s.write(".pi/agent/mcp.json", `{"mcpServers": {"files": {"command": "pannier", "args": ["mcp", "--", "node", "server.mjs"], "exposure": "direct"}}}`)
		s.write(".pi/agent/settings.json", `{"defaultTools": ["+codemode"]}`)
		s.calls("codemode", object{"code": countPasses(`(await tools.mcp__files__log({})).content[0].text`)}, "passes: 5000")
		s.calls("codemode", object{"code": countPasses(`(await tools.bash({command: "make pass200"})).output`)}, "passes: 5000")
		s.calls("bash", object{"command": "pannier run -- make hang", "timeout": 10}, "waiting for the database", "timed out")
	},
}

func (s *story) stopsServer([]string) call {
	_ = os.WriteFile(s.project+"/stop", nil, 0o600)
	return s.shell("make where")
}

func waitForText(file, text string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if got, _ := os.ReadFile(file); strings.Contains(string(got), text) {
			return
		}
	}
}

func testProjectSetup(s *story) {
	s.run("pannier", "init", s.agent.name, "--project", "--store", "../Zoë's store")
	if s.agent.name == "pi" {
		s.write(".pi/agent/trust.json", toJSON(object{s.project: true}))
	}
	s.failsAndFollowsUp("fail200")
	s.runs("touch denied")
	s.play()
	if _, err := os.Stat(s.project + "/denied"); err == nil {
		s.t.Error("a denied command ran")
	}
}
