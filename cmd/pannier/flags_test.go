package main

import (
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
