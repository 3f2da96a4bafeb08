//go:build unix

package mcpwrap

import (
	"bufio"
	"io"
	"os"
	"syscall"
	"testing"
	"time"
)

// Every process inherits the wrapper's stderr, so that pipe ends when the last of them does.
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
			stderr, inherited, err := os.Pipe()
			must(t, err)
			defer stderr.Close()
			cmd := command(w.around("sh", "-c", c.script))
			cmd.Stderr = inherited
			stdin, err := cmd.StdinPipe()
			must(t, err)
			must(t, cmd.Start())
			inherited.Close()
			must(t, stderr.SetReadDeadline(time.Now().Add(2*time.Minute)))
			_, err = bufio.NewReader(stderr).ReadString('\n')
			must(t, err)

			if c.signal == nil {
				stdin.Close()
			} else {
				must(t, cmd.Process.Signal(c.signal))
			}
			if _, err := io.ReadAll(stderr); err != nil {
				t.Fatalf("a process is still running: %v", err)
			}
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != c.status {
				t.Errorf("the wrapper ended with %v, want %d", cmd.ProcessState, c.status)
			}
		})
	}
}
