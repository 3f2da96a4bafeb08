package agents

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pannier/pannier/internal/testing/testserver"
)

// modelURL is where the model listens, in each session's own network namespace.
const modelURL = "http://127.0.0.1:8080"

// A laptop is a new user's home folder, with a project in it and programs on its PATH.
type laptop struct {
	t                  *testing.T
	home, project, bin string
	env                []string
}

func newLaptop(t *testing.T, pannier string) *laptop {
	// Sandboxes let commands write to /tmp, so a store there would prove nothing.
	root, err := os.MkdirTemp("/var/tmp", "pannier-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(root) })
	l := &laptop{t: t, home: root + "/home", project: root + "/home/project", bin: root + "/bin"}
	for _, dir := range []string{l.project + "/sub", l.bin, root + "/tmp"} {
		l.must(os.MkdirAll(dir, 0o700))
	}
	l.env = []string{"HOME=" + l.home, "TMPDIR=" + root + "/tmp", "PATH=" + l.bin + ":/usr/bin:/bin", "SHELL=/bin/bash", "LANG=C.UTF-8", "AWS_EC2_METADATA_DISABLED=true"}
	l.run("cp", pannier, l.bin) // a sandbox may hide /tmp
	// The agents need a newer Node.js than a system may have.
	l.must(os.Symlink(installed(t, "../../.tools/bin/node"), l.bin+"/node"))
	for _, program := range []string{"bwrap", "socat", "zsh"} {
		l.must(os.Symlink(installed(t, "../../.tools-agents/bin/"+program), l.bin+"/"+program))
	}
	for _, program := range []string{"make", "git"} {
		l.must(os.Symlink(testserver.Need(t, program), l.bin+"/"+program))
	}
	l.write(".profile", "PATH="+l.bin+":$PATH\n") // Debian's login shells reset it
	l.run("git", "init", "--quiet")
	return l
}

// installed returns the full path of the first file that a pattern matches.
func installed(t *testing.T, pattern string) string {
	t.Helper()
	files, _ := filepath.Glob(pattern)
	if len(files) == 0 {
		testserver.Skip(t, pattern+" is not installed; run scripts/install-tools")
	}
	path, _ := filepath.Abs(files[0])
	return path
}

func (l *laptop) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// write makes a file, by its path from the home folder.
func (l *laptop) write(name, text string) {
	l.t.Helper()
	path := filepath.Join(l.home, name)
	l.must(os.MkdirAll(filepath.Dir(path), 0o700))
	l.must(os.WriteFile(path, []byte(text), 0o700))
}

// read returns a file by its path from the home folder, or "" if there is none.
func (l *laptop) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(l.home, name))
	return string(text)
}

func (l *laptop) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/usr/bin/env", args...) // which looks in the laptop's PATH
	cmd.Dir, cmd.Env = l.project, l.env
	return cmd
}

// run runs a command that is not an agent, and returns its output.
func (l *laptop) run(args ...string) string {
	l.t.Helper()
	out, err := l.command(l.t.Context(), args...).CombinedOutput()
	if err != nil {
		l.t.Fatalf("%s: %v\n%s", args, err, out)
	}
	return string(out)
}

// session runs an agent until the model's script is over, and returns the result of each step.
func (l *laptop) session(args []string, m *model) []string {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), 10*time.Minute)
	defer cancel()
	var out strings.Builder
	cmd := l.command(ctx, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &out, 5*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}

	// A network namespace belongs to a thread. This one is never unlocked, so it ends with the goroutine.
	var denied error
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		if denied = syscall.Unshare(syscall.CLONE_NEWNET); denied != nil {
			close(done)
			return
		}
		done <- runBesideModel(cmd, m)
	}()
	err := <-done
	if denied != nil {
		testserver.Skip(l.t, "a network namespace cannot be made, which takes root: "+denied.Error())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.results) != len(m.script) {
		l.t.Fatalf("the agent ended (%v) after %d steps of %d:\n%s\nThe results were:\n%s",
			err, len(m.results), len(m.script), &out, strings.Join(m.results, "\n-----\n"))
	}
	return m.results
}

func runBesideModel(cmd *exec.Cmd, m *model) error {
	if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("starting the loopback interface: %w: %s", err, out)
	}
	listener, err := net.Listen("tcp", strings.TrimPrefix(modelURL, "http://"))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: m}
	defer server.Close()
	go func() { _ = server.Serve(listener) }()
	if err := cmd.Start(); err != nil {
		return err
	}
	defer func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }() // whatever the agent has left running
	return cmd.Wait()
}
