package clients

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
)

func TestPython(t *testing.T) {
	testserver.Slow(t, "it starts MinIO, two replicas and Python")
	python, project := inRepo(t, ".tools-python/bin/python"), inRepo(t, "clients/python")
	if _, err := os.Stat(python); err != nil {
		testserver.Skip(t, "Python's packages are not installed; run scripts/install-python")
	}
	f := newFleet(t)
	pip := func(t *testing.T, command string, args ...string) {
		offline := []string{python, "-m", "pip", command, "--no-index", "--no-deps", "--no-build-isolation"}
		run(t, t.TempDir(), f.env(t), append(offline, args...)...)
	}

	// Everything below runs the client as it is installed from its wheel, outside the checkout.
	dist, installed := t.TempDir(), t.TempDir()
	pip(t, "wheel", "--wheel-dir", dist, project)
	pip(t, "install", "--find-links", dist, "--target", installed, "pannier")
	_, err := os.Stat(filepath.Join(installed, "pannier", "py.typed"))
	check(t, err)
	env := []string{"PYTHONPATH=" + installed}

	t.Run("the client's own tests", func(t *testing.T) {
		t.Log(run(t, project, append(f.env(t), env...), python, "-m", "pytest", "-q", "-p", "no:cacheprovider"))
	})
	example := func(t *testing.T, script, screenshot string) {
		script = inRepo(t, script)
		sources, err := filepath.Glob(filepath.Join(filepath.Dir(script), "*.py"))
		check(t, err)
		h := host{command: []string{python, script}, sources: sources, env: env, screenshot: screenshot}
		f.play(t, h)
		f.playOutage(t, h)
	}
	t.Run("Anthropic's SDK", func(t *testing.T) { example(t, "examples/python/host.py", "80x2000") })
	t.Run("LangGraph", func(t *testing.T) { example(t, "examples/langgraph/agent.py", "400x10000") })
	t.Run("500 turns", func(t *testing.T) {
		f.talkAtLength(t, append(f.env(t), env...), python, filepath.Join(project, "tests", "long_host.py"))
	})

	t.Run("from a git URL", func(t *testing.T) {
		// The repository is made here, so that it has the files as they are, committed or not.
		repo, target := t.TempDir(), t.TempDir()
		check(t, os.CopyFS(filepath.Join(repo, "clients", "python"), os.DirFS(project)))
		git := testserver.Need(t, "git")
		run(t, repo, f.env(t), git, "init")
		run(t, repo, f.env(t), git, "add", ".")
		run(t, repo, f.env(t), git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Add the client")
		pip(t, "install", "--target", target, "git+file://"+repo+"#subdirectory=clients/python")

		// The manual's first program needs no setting, and no framework or SDK.
		manual, err := os.ReadFile(inRepo(t, "docs/python.md"))
		check(t, err)
		_, program, _ := strings.Cut(string(manual), "```python\n")
		program, _, _ = strings.Cut(program, "```")
		const withoutSDKs = "import sys; sys.modules.update(anthropic=None, openai=None, langgraph=None, httpx=None, pydantic=None)\n"
		out := run(t, t.TempDir(), append(f.env(t), "PYTHONPATH="+target, "PANNIER_URL=", "PANNIER_SECRET="), python, "-c", withoutSDKs+program)
		if !strings.Contains(out, "spill://demo/") || !strings.Contains(out, "77777:step 77777") {
			t.Errorf("the program in docs/python.md printed:\n%s", out)
		}
	})
}
