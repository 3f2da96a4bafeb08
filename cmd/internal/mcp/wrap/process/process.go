// Package process runs an MCP server as a child process that speaks on its stdin
// and stdout. Neither the server nor what it starts outlives this program. Of
// Pannier's packages it may import only wire.
package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
)

// gracePeriod is how long a server gets at each step of its ending: after its input
// is closed, and after it is asked to terminate.
const gracePeriod = 2 * time.Second

// A Server is a running server. It implements wrap.Server.
type Server struct {
	cmd    *exec.Cmd
	group  *group
	stdin  io.Closer
	stdout *os.File
	in     *wire.Writer
	out    wire.Reader

	exited  chan struct{}
	waitErr error         // set before exited is closed
	drained chan struct{} // closed when Receive has reached the end of stdout
	killed  atomic.Bool
	stop    sync.Once
}

// Start starts a command, whose Stdin and Stdout must not be set.
func Start(cmd *exec.Cmd) (*Server, error) {
	// With cmd.StdoutPipe, the server's exit would discard what is not yet read.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	cmd.Stdout, cmd.WaitDelay = childEnd, gracePeriod
	s := &Server{cmd: cmd, stdout: stdout, exited: make(chan struct{}), drained: make(chan struct{})}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		s.group, err = startInGroup(cmd)
	}
	if err != nil {
		stdout.Close()
		return nil, err
	}
	s.stdin, s.in, s.out = stdin, wire.NewWriter(stdin), wire.NewReader(output{s})
	go func() {
		s.waitErr = cmd.Wait()
		close(s.exited)
		s.Stop() // what the server has left running may hold stdout open
	}()
	return s, nil
}

// Send writes a line to the server's stdin.
func (s *Server) Send(line wire.Line) {
	_ = s.in.Send(line.Text) // fails only if the server has stopped reading, and then its exit status says why
}

// CloseInput closes the server's stdin.
func (s *Server) CloseInput() { s.stdin.Close() }

// Receive returns the next line of the server's stdout. It must not be called after an error.
func (s *Server) Receive() (wire.Line, error) {
	text, err := s.out.Next()
	if err != nil {
		s.stdout.Close()
		close(s.drained)
	}
	return wire.Parse(text), err
}

// Stop ends the server as the protocol prescribes: it closes stdin, then asks the
// processes to terminate, and then kills them.
func (s *Server) Stop() {
	s.stop.Do(func() {
		s.CloseInput()
		waitFor(s.exited)
		s.group.terminate()
		// A launcher such as npx may exit before the server that it started. That
		// one holds stdout until it has cleaned up.
		waitFor(s.exited, s.drained)
		s.group.kill()
		_ = s.cmd.Process.Kill() // in case it has left the group
		<-s.exited
		s.killed.Store(true)
		s.limitRead()
	})
}

// waitFor returns when all the events have happened, or after the grace period.
func waitFor(events ...chan struct{}) {
	giveUp := time.After(gracePeriod)
	for _, event := range events {
		select {
		case <-event:
		case <-giveUp:
			return
		}
	}
}

// Wait returns how the server ended, and the error of [exec.Cmd.Wait].
func (s *Server) Wait() (*os.ProcessState, error) {
	<-s.exited
	return s.cmd.ProcessState, s.waitErr
}

// output reads the server's stdout. A daemon that has left the group may hold it
// for ever, so once the group is killed, silence counts as the end.
type output struct{ *Server }

func (o output) Read(p []byte) (int, error) {
	if o.killed.Load() {
		o.limitRead()
	}
	n, err := o.stdout.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = io.EOF
	}
	return n, err
}

func (s *Server) limitRead() { _ = s.stdout.SetReadDeadline(time.Now().Add(gracePeriod)) }
