package release

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
)

// clients returns the roots whose clients the release's hosts must work with. A fleet
// upgrades its service and its clients at different times.
func (w *world) clients() map[string]string {
	return map[string]string{"released client": w.old, "this client": w.tree}
}

func need(t *testing.T, path string) string {
	if _, err := os.Stat(path); err != nil {
		testserver.Skip(t, path+" is missing; run scripts/install-tools and scripts/install-python")
	}
	return path
}

func (w *world) python(t *testing.T) {
	python := need(t, w.tree+"/.tools-python/bin/python")
	for client, root := range w.clients() {
		for _, host := range []string{"python/host.py", "langgraph/agent.py"} {
			w.holds(t, host+" with "+client, func(t *testing.T) error {
				return w.play(t, fmt.Sprintf(`%q %s/examples/%s "$1"`, python, w.old, host), "PYTHONPATH="+root+"/clients/python/src")
			})
		}
	}
	// The other snippets, like those in TypeScript, are excerpts of these hosts.
	w.eachSnippet(t, "python", "conversation_id|own_tools", func(t *testing.T, code string) error {
		dir := t.TempDir()
		write(t, dir+"/snippet.py", code)
		out, err := shell(t, dir, w.env, fmt.Sprintf("PYTHONPATH=%q %q snippet.py", w.tree+"/clients/python/src", python))
		return prints(out, err, "77777:step 77777")
	})
}

func (w *world) typescript(t *testing.T) {
	host, tools := w.old+"/examples/ai-sdk", need(t, w.tree+"/clients/typescript/node_modules")
	check(t, os.Symlink(tools, w.old+"/clients/typescript/node_modules"))
	check(t, os.Mkdir(host+"/node_modules", 0o700))
	for _, library := range must(filepath.Glob(need(t, w.tree+"/examples/ai-sdk/node_modules") + "/*")) {
		if name := filepath.Base(library); name != "pannier" {
			check(t, os.Symlink(library, host+"/node_modules/"+name))
		}
	}
	for client, root := range w.clients() {
		w.holds(t, "host.ts with "+client, func(t *testing.T) error {
			installed := host + "/node_modules/pannier"
			check(t, os.RemoveAll(installed))
			write(t, installed+"/package.json", must(os.ReadFile(root+"/clients/typescript/package.json")))
			if _, err := shell(t, root+"/clients/typescript", w.env, fmt.Sprintf("%q --noCheck --outDir %s/dist", tools+"/.bin/tsc", installed)); err != nil {
				return err
			}
			return w.play(t, "node "+host+`/host.ts "$1"`, "ANTHROPIC_BASE_URL="+w.model+"/v1")
		})
	}
}
