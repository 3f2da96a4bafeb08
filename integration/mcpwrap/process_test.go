//go:build unix

package mcpwrap

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestABlockedPipeKeepsNothingAlive(t *testing.T) {
	w := newWrapper(t)
	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","arguments":"` + strings.Repeat("x", 100_000) + "\"}}\n"
	const deaf, flood = "echo started >&2; sleep 600", `echo started >&2; yes '{"method":"x"}'`
	for name, c := range map[string]struct {
		script string
		end    func(wrapper *os.Process, stdin, stdout io.Closer)
	}{
		"the server never reads, and the client leaves":  {deaf, func(_ *os.Process, in, out io.Closer) { in.Close(); out.Close() }},
		"the client never reads, and closes its input":   {flood, func(_ *os.Process, in, _ io.Closer) { in.Close() }},
		"the client never reads, and sends SIGTERM once": {flood, func(p *os.Process, _, _ io.Closer) { _ = p.Signal(syscall.SIGTERM) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := command(w.around("sh", "-c", c.script))
			stdout, err := cmd.StdoutPipe()
			must(t, err)
			stdin, stderr := startWatched(t, cmd)
			_, err = io.WriteString(stdin, strings.Repeat(call, 3))
			must(t, err)
			c.end(cmd.Process, stdin, stdout)
			awaitEnd(t, cmd, stderr)
		})
	}
}

// startWatched starts a wrapper, and returns once its server has printed a line on stderr.
func startWatched(t *testing.T, cmd *exec.Cmd) (stdin io.WriteCloser, stderr *os.File) {
	stderr, inherited, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { stderr.Close() })
	cmd.Stderr = inherited
	stdin, err = cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	inherited.Close()
	must(t, stderr.SetReadDeadline(time.Now().Add(2*time.Minute)))
	_, err = bufio.NewReader(stderr).ReadString('\n')
	must(t, err)
	return stdin, stderr
}

// awaitEnd waits for every process. Each inherits the wrapper's stderr, so that
// pipe ends when the last of them does.
func awaitEnd(t *testing.T, cmd *exec.Cmd, stderr io.Reader) {
	if _, err := io.ReadAll(stderr); err != nil {
		t.Fatalf("a process is still running: %v", err)
	}
	_ = cmd.Wait()
}

func TestNoProcessOutlivesTheWrapper(t *testing.T) {
	w := newWrapper(t)
	const stubborn = `trap '' TERM; sleep 600 & echo started >&2; `
	for name, c := range map[string]struct {
		script string
		signal os.Signal
		status int
	}{
		"the input ends":                      {stubborn + "wait", nil, 128 + 9},
		"the server exits and leaves a child": {stubborn + "exit 3", syscall.Signal(0), 3},
		"the server handles SIGTERM":          {`trap 'exit 5' TERM; sleep 600 & echo started >&2; wait`, syscall.SIGTERM, 5},
		"the server ignores SIGTERM":          {stubborn + "wait", syscall.SIGTERM, 128 + 9},
		"the wrapper is killed":               {stubborn + "wait", syscall.SIGKILL, -1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := command(w.around("sh", "-c", c.script))
			stdin, stderr := startWatched(t, cmd)
			if c.signal == nil {
				stdin.Close()
			} else {
				must(t, cmd.Process.Signal(c.signal))
			}
			if awaitEnd(t, cmd, stderr); cmd.ProcessState.ExitCode() != c.status {
				t.Errorf("the wrapper ended with %v, want %d", cmd.ProcessState, c.status)
			}
		})
	}
}
