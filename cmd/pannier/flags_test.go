package main

import (
	"os"
	"runtime/debug"
	"testing"
)

func TestACommandRefusesSharedFlagsThatItWouldIgnore(t *testing.T) {
	sh := newFolderShell(t)
	for _, line := range []string{
		"serve --tenant acme", "--tenant acme serve", "token --as s --store other", "tenant ada --json", "--json cat spill://s/0",
		"sweep --no-renew", "--no-renew retention show", "mcp --json", "attach --no-renew -", "completion bash --store other",
	} {
		sh.expect(line, 2, "unknown flag")
	}
	sh.expect("--store other --json retention --tenant acme show", 0, `"policy":null`)

	// A variable is for whichever commands have a use for it.
	t.Setenv("PANNIER_JSON", "1")
	t.Setenv("PANNIER_NO_RENEW", "1")
	sh.expect("tenant ada", 0)
	sh.expect("sweep", 0, `"dryRun":false`)
}

func TestAnEmptyTenantOrStoreSelectsNoDefault(t *testing.T) {
	sh := newFolderShell(t)
	for _, command := range []string{"ls", "sweep", "verify", "retention set --days 1", "spill"} {
		sh.expect(command+" --tenant=", 2, "--tenant must not be empty")
		sh.expect(command+" --store=", 2, "--store must not be empty")
	}
}

func TestAnEmptyVariableSelectsNoDefault(t *testing.T) {
	const locator = "spill://_/0000000000000000000000000000000000000000000000000000000000000000"
	for variable, commands := range map[string][]string{
		"PANNIER_TENANT": {"spill", "attach -", "stow", "ls", "sweep", "verify", "erase --all --yes", "retention set --days 1", "token --as s", "mcp", "run --status 1", "init pi"},
		"PANNIER_STORE":  {"spill", "attach -", "serve", "doctor", "mcp", "hook pi"},
		"PANNIER_NS":     {"spill", "attach -", "stow", "restore", "adopt", "mcp", "run --status 1", "hook pi", "cat " + locator, "grep --all x"},
	} {
		sh := newFolderShell(t)
		t.Setenv(variable, "")
		for _, command := range commands {
			sh.expect(command, 2, variable+" is set and empty")
		}
		if _, err := os.Stat("store"); err == nil {
			t.Errorf("with an empty %s, the store was opened", variable)
		}
		// A flag beats the variable, and a command that has no use for it goes on.
		sh.expect("spill --store store --tenant acme --ns s", 0, "spill://s/")
		sh.expect("tenant ada", 0)
		sh.expect("help spill", 0)
	}
	sh := newFolderShell(t)
	t.Setenv("PANNIER_JSON", "")
	t.Setenv("PANNIER_NO_RENEW", "")
	sh.expect("usage", 0, "total ")
}

func TestVersionGivesTheCommit(t *testing.T) {
	for want, info := range map[string]debug.BuildInfo{
		"2f9c41d07b":   {Settings: []debug.BuildSetting{{Key: "vcs", Value: "git"}, {Key: "vcs.revision", Value: "2f9c41d07b"}}},
		"0123456789ab": {Main: debug.Module{Version: "v0.0.0-20300101000000-0123456789ab"}},
		"":             {Main: debug.Module{Version: "v1.2.0-rc-1"}},
	} {
		if got := commitOf(&info); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	builtFrom = "abc123"
	defer func() { builtFrom = "" }()
	newFolderShell(t).expect("--version", 0, "commit abc123")
}
