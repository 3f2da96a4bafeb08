package clients

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
)

// installedHost uses two of the package's entry points, with nothing else installed.
const installedHost = `
import { Pannier, PannierError } from "pannier";
import { startLocal } from "pannier/local";

for (const client of [new Pannier("installed"), await startLocal("installed", { store: "store" })]) {
  const { locator } = await client.offload("saved", { always: true });
  console.log(new TextDecoder().decode(await client.read(locator ?? "")));
  await client.stow("{").catch((error) => console.log(error instanceof PannierError && error.code));
}
`

func TestTypeScript(t *testing.T) {
	f := newFleet(t)
	client, example := inRepo(t, "clients/typescript"), inRepo(t, "examples/ai-sdk")
	tools := inRepo(t, ".tools/bin")
	node := filepath.Join(tools, "node") // A system's own Node is often too old for the AI SDK.
	for _, path := range []string{node, filepath.Join(client, "node_modules"), filepath.Join(example, "node_modules")} {
		if _, err := os.Stat(path); err != nil {
			testserver.Skip(t, path+" is missing; run scripts/install-tools")
		}
	}
	env := append(f.env(t), "npm_config_offline=true", "npm_config_update_notifier=false",
		"PATH="+strings.Join([]string{filepath.Dir(f.program), tools, os.Getenv("PATH")}, string(os.PathListSeparator)))
	npm := filepath.Join(tools, "npm")

	// Packing also builds the client, which the tests and the example import.
	outside := t.TempDir()
	tarball := strings.TrimSpace(run(t, client, env, npm, "pack", "--silent", "--pack-destination", outside))

	t.Run("the client's own tests pass", func(t *testing.T) {
		out := run(t, client, env, node, "--test", "--test-reporter=tap", "--test-timeout=300000", "test/*.test.js")
		if strings.Contains(out, "\n# pass 0\n") {
			t.Errorf("no test ran:\n%s", out)
		}
	})

	t.Run("the package installs and runs outside the checkout", func(t *testing.T) {
		check(t, os.WriteFile(filepath.Join(outside, "package.json"), []byte(`{"type":"module"}`), 0o600))
		check(t, os.WriteFile(filepath.Join(outside, "host.ts"), []byte(installedHost), 0o600))
		run(t, outside, env, npm, "install", "--no-audit", "./"+tarball)
		run(t, outside, env, filepath.Join(client, "node_modules", ".bin", "tsc"), "--strict", "--module", "nodenext", "--target", "esnext", "--skipLibCheck", "host.ts")
		if got, want := run(t, outside, env, node, "host.js"), strings.Repeat("saved\nMESSAGE_INVALID\n", 2); got != want {
			t.Errorf("the host printed %q, want %q", got, want)
		}
	})

	for _, way := range []string{"fetch", "ai-sdk"} {
		t.Run("500 turns through "+way, func(t *testing.T) {
			f.talkAtLength(t, env, node, filepath.Join(client, "test", "long-host.js"), way)
		})
	}

	t.Run("a host on the AI SDK plays the story", func(t *testing.T) {
		sources := []string{filepath.Join(example, "host.ts"), filepath.Join(example, "tools.ts")}
		h := host{
			command: []string{node, sources[0]}, sources: sources, screenshot: "80x2000",
			version: "/v1", // Unlike Anthropic's own SDK, this one adds none.
		}
		f.play(t, h)
		f.playOutage(t, h)
	})
}
