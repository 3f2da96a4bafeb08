//go:build unix

package mcpwrap

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// programs is the folder of the programs that the tests have built.
var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "mcpwrap"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs)
	m.Run()
}

// build compiles a command once for all the tests, and returns its path.
func build(t testing.TB, pkg string) string {
	testserver.Slow(t, "it builds and starts real programs")
	path := filepath.Join(programs, filepath.Base(pkg))
	if _, err := os.Stat(path); err != nil {
		if out, err := exec.Command("go", "build", "-o", path, pkg).CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", pkg, err, out)
		}
	}
	return path
}

// A wrapper is the start of a command line: pannier mcp, with a new store.
type wrapper []string

func newWrapper(t testing.TB) wrapper {
	return wrapper{build(t, "github.com/pannier/pannier/cmd/pannier"), "mcp", "--store", t.TempDir(), "--as", "s"}
}

func (w wrapper) around(server ...string) []string { return slices.Concat(w, []string{"--"}, server) }

func (w wrapper) at(url string) []string { return slices.Concat(w, []string{"--url", url}) }

func command(args []string) *exec.Cmd { return exec.Command(args[0], args[1:]...) }

// node returns the command line that runs a script of this folder. It prefers the
// Node that scripts/install-tools has installed, since the system's may be too old.
func node(t testing.TB, script string, args ...string) []string {
	if _, err := os.Stat("node_modules"); err != nil {
		testserver.Skip(t, "the MCP programs are not installed; run `npm ci` in integration/mcpwrap")
	}
	program, err := filepath.Abs("../../.tools/bin/node")
	must(t, err)
	if _, err := os.Stat(program); err != nil {
		program = testserver.Need(t, "node")
	}
	script, err = filepath.Abs(script)
	must(t, err)
	return append([]string{program, script}, args...)
}

// serve starts the command that a function returns for a port, and returns its URL.
func serve(t testing.TB, commandFor func(port string) []string) string {
	port := testserver.FreePorts(t, 1)[0]
	return testserver.Listen(t, command(commandFor(port)), port) + "/mcp"
}

// bridged serves a stdio server over HTTP.
func bridged(t testing.TB, server []string) string {
	return serve(t, func(port string) []string { return append(node(t, "bridge.mjs", port), server...) })
}
