package agents

// An agent is how to configure and start one coding agent.
type agent struct {
	name      string
	shellTool string

	asksAboutCommands bool // a command that no rule allows needs the user's consent
	hasSandbox        bool

	// setUp writes the settings that a user had before Pannier, and returns the
	// agent's command line. The settings turn on any sandbox, allow the commands
	// that the tests run, and deny "touch".
	setUp func(l *laptop) []string
	input func(command string) object // of the shell tool
}

func commandInput(command string) object { return object{"command": command} }

var claude = agent{name: "claude", shellTool: "Bash", asksAboutCommands: true, hasSandbox: true, setUp: func(l *laptop) []string {
	l.env = append(l.env, "ANTHROPIC_BASE_URL="+modelURL, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	l.write(".claude/settings.json", `{
  "permissions": {
    "defaultMode": "default",
    "allow": ["Bash(make:*)", "Bash(cd:*)", "Edit(./**)", "mcp__files"],
    "deny": ["Bash(touch:*)"]
  },
  "sandbox": {"enabled": true, "failIfUnavailable": true, "autoAllowBashIfSandboxed": false, "allowUnsandboxedCommands": false}
}
`)
	return []string{installed(l.t, "node_modules/@anthropic-ai/claude-code-linux-*/claude"), "--print", "Go."}
}, input: commandInput}

var codex = agent{name: "codex", shellTool: "exec_command", hasSandbox: true, setUp: func(l *laptop) []string {
	l.env = append(l.env, "SCRIPTED_KEY=dummy")
	l.write(".codex/config.toml", `model = "scripted"
model_provider = "scripted"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false

[analytics]
enabled = false

[projects."`+l.project+`"]
trust_level = "trusted"

[model_providers.scripted]
name = "scripted"
base_url = "`+modelURL+`/v1"
env_key = "SCRIPTED_KEY"
`)
	l.write(".codex/rules/default.rules", `prefix_rule(pattern = ["touch"], decision = "forbidden")`+"\n")
	return []string{installed(l.t, "node_modules/@openai/codex-linux-*/vendor/*/bin/codex"), "exec", "Go."}
}, input: func(command string) object { return object{"cmd": command, "yield_time_ms": 30_000} }}

var gemini = agent{name: "gemini", shellTool: "run_shell_command", asksAboutCommands: true, hasSandbox: true, setUp: func(l *laptop) []string {
	l.env = append(l.env, "GOOGLE_GEMINI_BASE_URL="+modelURL, "GEMINI_API_KEY=dummy", "GEMINI_CLI_NO_RELAUNCH=true")
	// Its sandbox lets commands write only to the project, and its own shell code writes a temporary file.
	l.write("project/tmp/.keep", "")
	l.env = append(l.env, "TMPDIR="+l.project+"/tmp")
	l.write(".gemini/settings.json", `{
  // Gemini CLI allows comments here.
  "security": {"toolSandboxing": true, "auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "model": {"disableLoopDetection": true}
}
`)
	l.write(".gemini/trustedFolders.json", toJSON(object{l.project: "TRUST_FOLDER"}))
	l.write(".gemini/policies/mine.toml", `[[rule]]
toolName = "run_shell_command"
commandPrefix = ["make", "cd", "wc"]
decision = "allow"
allowRedirection = true
priority = 100

[[rule]]
toolName = "run_shell_command"
commandPrefix = "touch"
decision = "deny"
priority = 200
`)
	return []string{"node", installed(l.t, "node_modules/@google/gemini-cli/bundle/gemini.js"), "--model", "gemini-2.5-pro", "--prompt", "Go."}
}, input: commandInput}

var opencode = agent{name: "opencode", shellTool: "bash", asksAboutCommands: true, setUp: func(l *laptop) []string {
	l.env = append(l.env, "OPENCODE_DISABLE_MODELS_FETCH=true", "OPENCODE_DISABLE_AUTOUPDATE=true", "npm_config_offline=true", "npm_config_fetch_retries=0")
	l.write(".config/opencode/opencode.jsonc", `{
  "$schema": "https://opencode.ai/config.json",
  "model": "anthropic/scripted",
  "provider": {"anthropic": {"options": {"baseURL": "`+modelURL+`/v1", "apiKey": "dummy"}, "models": {"scripted": {}}}},
  "snapshot": false,
  "permission": {
    // The last rule that matches counts.
    "bash": {"*": "deny", "make *": "allow", "wc *": "allow", "touch *": "deny"},
  },
}
`)
	return []string{installed(l.t, "node_modules/opencode-linux-*/bin/opencode"), "run", "Go."}
}, input: func(command string) object { return object{"command": command, "description": "Run it"} }}

var pi = agent{name: "pi", shellTool: "bash", setUp: func(l *laptop) []string {
	l.env = append(l.env, "PI_OFFLINE=1", "PI_TELEMETRY=0")
	l.write(".pi/agent/models.json", toJSON(object{"providers": object{"scripted": object{
		"baseUrl": modelURL, "api": "anthropic-messages", "apiKey": "dummy", "models": []object{{"id": "scripted"}},
	}}}))
	// pi has no rules of its own. Its users deny a command with an extension.
	l.write(".pi/agent/extensions/deny.js", `export default (pi) =>
  pi.on("tool_call", (event) => /\btouch /.test(event.input.command ?? "") ? { block: true, reason: "denied" } : undefined);
`)
	return []string{"node", installed(l.t, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js"), "--model", "scripted/scripted", "--print", "Go."}
}, input: commandInput}
