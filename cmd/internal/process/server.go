package process

import (
	"io"
	"os/exec"
	"sync"
	"time"
)

// gracePeriod is how long a server gets at each step of its ending: after its input
// is closed, and after it is asked to terminate.
const gracePeriod = 2 * time.Second

// A Server is a program that is written to on its stdin and read on its stdout.
// Neither it nor what it starts outlives this program.
type Server struct {
	*child
	cmd   *exec.Cmd
	group *group
	stdin io.WriteCloser

	drained chan struct{} // closed when Read has reached the end of stdout
	stop    sync.Once
}

// StartServer starts a command, whose Stdin and Stdout must not be set. Its error
// is a [*StartError].
func StartServer(cmd *exec.Cmd) (*Server, error) {
	cmd.WaitDelay = gracePeriod
	s := &Server{cmd: cmd, drained: make(chan struct{})}
	var err error
	s.child, err = startChild(cmd, func() (err error) {
		if s.stdin, err = cmd.StdinPipe(); err == nil {
			s.group, err = startInGroup(cmd)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	go func() {
		<-s.ended
		s.Stop() // what the server has left running may hold stdout open
	}()
	return s, nil
}

// Write writes to the server's stdin.
func (s *Server) Write(p []byte) (int, error) { return s.stdin.Write(p) }

// CloseInput closes the server's stdin, which also ends a Write that is blocked.
func (s *Server) CloseInput() { s.stdin.Close() }

// Read reads the server's stdout. Its only error is io.EOF.
func (s *Server) Read(p []byte) (int, error) {
	select {
	case <-s.drained:
		return 0, io.EOF
	default:
	}
	n, err := s.child.Read(p)
	if err != nil {
		s.pipe.Close()
		close(s.drained)
	}
	return n, err
}

// Stop ends the server as the Model Context Protocol prescribes: it closes stdin,
// then asks the processes to terminate, and then kills them.
func (s *Server) Stop() {
	s.stop.Do(func() {
		s.CloseInput()
		waitFor(s.ended)
		s.group.terminate()
		// A launcher such as npx may exit before the server that it started. That
		// one holds stdout until it has cleaned up.
		waitFor(s.ended, s.drained)
		s.group.kill()
		_ = s.cmd.Process.Kill() // in case it has left the group
		<-s.ended
		s.endOutputSoon()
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
