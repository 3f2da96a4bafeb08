package release

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
)

// released is the last release. At the next one, put its commit here, empty broken,
// and give its snippets their variables in testdata/variables.go.
const released = "2ad6cd256e072e88218461b4a1e8f566a317944f"

// broken lists the cases that fail on purpose, each with the words of the changelog
// that say why.
var broken = map[string]string{}

// A world is the release's files, and this tree's command, serving on loopback.
type world struct {
	old, tree string // the roots of the release and of this checkout
	bin       string
	bucket    string // a store URL
	service   string // host:port
	model     string // the URL of the release's stand-in model
	env       []string
}

func TestTheLastRelease(t *testing.T) {
	testserver.Slow(t, "it builds and runs the last release's examples")
	w := &world{old: t.TempDir(), tree: must(filepath.Abs("../..")), bin: filepath.Dir(testserver.Build(t, "cmd/pannier"))}
	if _, err := shell(t, w.tree, os.Environ(), "git archive "+released+" | tar -x -C "+w.old); err != nil {
		testserver.Skip(t, "the release is not in this clone: "+err.Error())
	}
	t.Run("names", w.names)

	minio, ports := testserver.MinIO(t), testserver.FreePorts(t, 2)
	w.bucket, w.service, w.model = minio.URL("s3", minio.Bucket(t)), "127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	w.env = append(minio.Env(), "HOME="+t.TempDir(), "PATH="+w.bin+":"+w.tree+"/.tools/bin:"+os.Getenv("PATH"),
		"PANNIER_STORE="+t.TempDir(), "PANNIER_URL=http://"+w.service, "PANNIER_SECRET=the-secret-of-the-tests-of-the-release",
		"ANTHROPIC_BASE_URL="+w.model, "ANTHROPIC_API_KEY=unused", "OPENAI_BASE_URL="+w.model+"/v1", "OPENAI_API_KEY=unused",
		"LANGSMITH_TRACING=false", "DO_NOT_TRACK=1", "PYTHONDONTWRITEBYTECODE=1")
	serve := exec.Command(w.bin+"/pannier", "serve", "--listen", w.service)
	serve.Env = w.env
	testserver.Listen(t, serve, ports[0])

	check(t, w.build(t, "model"))
	testserver.Listen(t, exec.Command(w.bin+"/model", "-port", ports[1]), ports[1])

	t.Run("go", w.goPrograms)
	t.Run("python", w.python)
	t.Run("typescript", w.typescript)
	t.Run("shell", w.shellSnippets)
}

// holds runs one case, which must pass unless the changelog excuses it.
func (w *world) holds(t *testing.T, name string, run func(*testing.T) error) {
	t.Run(name, func(t *testing.T) {
		switch err, why := run(t), broken[strings.TrimPrefix(t.Name(), "TestTheLastRelease/")]; {
		case why == "":
			check(t, err)
		case err == nil:
			t.Error("it works, so take it out of broken")
		case !strings.Contains(w.changelog(), why):
			t.Errorf("the changelog does not say %q, and: %v", why, err)
		}
	})
}

func (w *world) changelog() string {
	text, _ := os.ReadFile(w.tree + "/CHANGELOG.md") // none excuses nothing
	return string(text)
}

// pages returns the release's user docs by name.
func (w *world) pages() map[string]string {
	pages := map[string]string{}
	for _, path := range append(must(filepath.Glob(w.old+"/docs/*.md")), w.old+"/README.md") {
		if name := filepath.Base(path); name != "development.md" && name != "performance.md" {
			pages[name] = string(must(os.ReadFile(path)))
		}
	}
	return pages
}

// eachSnippet runs a case for each block of a language in the release's docs, unless
// it matches skip.
func (w *world) eachSnippet(t *testing.T, language, skip string, run func(t *testing.T, code string) error) {
	block, ran := regexp.MustCompile("(?ms)^ *```"+language+"\n(.*?)^ *```$"), 0
	for name, page := range w.pages() {
		for i, found := range block.FindAllStringSubmatch(page, -1) {
			if skip == "" || !regexp.MustCompile(skip).MatchString(found[1]) {
				w.holds(t, fmt.Sprint(name, "-", i+1), func(t *testing.T) error { return run(t, found[1]) })
				ran++
			}
		}
	}
	if ran == 0 {
		t.Errorf("found no %s in the docs", language)
	}
}

// play has one of the example hosts find out why a build fails, and then resume in a
// second process. The command takes the question as $1.
func (w *world) play(t *testing.T, command string, env ...string) error {
	dir := t.TempDir()
	write(t, dir+"/screenshot.png", testimage.PNG(400, 300, 1))
	write(t, dir+"/build.sh", `seq 40000; echo "main.c:7: error: expected ;"; seq 40000; exit 1`)
	check(t, os.Mkdir(dir+"/history", 0o700))
	for _, question := range []string{"Why does the build fail?", "Show me that error again."} {
		out, err := shell(t, dir, slices.Concat(w.env, env), fmt.Sprintf("set -- %q; %s", question, command))
		if err := prints(out, err, "(400x300). The build failed with: main.c:7: error: expected ;"); err != nil {
			return err
		}
	}
	return nil
}

func prints(out string, err error, want string) error {
	if err == nil && !strings.Contains(out, want) {
		return fmt.Errorf("no %q in:\n%s", want, out)
	}
	return err
}

func shell(t *testing.T, dir string, env []string, script string) (string, error) {
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, env, time.Minute
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w\n%s\n%.4000s", err, script, out)
	}
	return string(out), err
}

func write[T string | []byte](t *testing.T, path string, data T) {
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(data), 0o600))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
