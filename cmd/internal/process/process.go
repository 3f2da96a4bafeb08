// Package process runs other programs: a [Command] whose output is collected, and
// a [Server] that is spoken to on its stdin and stdout. It imports none of
// Pannier's packages.
package process

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// These exit statuses are the ones that shells use.
const (
	StatusCannotExecute = 126
	StatusNotFound      = 127
	statusSignalBase    = 128
)

// A StartError says why a program could not be started.
type StartError struct {
	Name string
	Err  error
}

func (e *StartError) Error() string {
	if e.Status() == StatusNotFound {
		return fmt.Sprintf("%q: command not found", e.Name)
	}
	return fmt.Sprintf("%q cannot be run: %v", e.Name, e.Err)
}

// Status returns the exit status that a shell would give.
func (e *StartError) Status() int {
	if errors.Is(e.Err, exec.ErrNotFound) || errors.Is(e.Err, fs.ErrNotExist) {
		return StatusNotFound
	}
	return StatusCannotExecute
}

// An Ending says how a program ended.
type Ending struct {
	Status int            // as a shell gives it
	Signal syscall.Signal // 0 unless a signal ended the program
}

// String returns the ending as a sentence.
func (e Ending) String() string {
	if e.Signal != 0 {
		return fmt.Sprintf("Exit status %d: ended by signal %d (%v).", e.Status, e.Signal, e.Signal)
	}
	return fmt.Sprintf("Exit status %d.", e.Status)
}

func endingOf(state *os.ProcessState) Ending {
	if state == nil { // waiting for the process failed
		return Ending{Status: 1}
	}
	if s, ok := state.Sys().(syscall.WaitStatus); ok && s.Signaled() {
		return Ending{statusSignalBase + int(s.Signal()), s.Signal()}
	}
	return Ending{Status: state.ExitCode()}
}

// A child is a running program and the pipe that it prints to.
type child struct {
	pipe     *os.File
	output   io.Reader // the pipe, and later what was left in it
	pipeHeld bool      // another process still held the pipe when reading stopped

	ended  chan struct{}
	ending Ending // set before ended is closed
}

// startChild connects a command's stdout to a pipe, and then calls start to launch it. It
// does not use cmd.StdoutPipe, which discards what is unread when the command ends.
func startChild(cmd *exec.Cmd, start func() error) (*child, error) {
	r, w, err := os.Pipe()
	if err == nil {
		defer w.Close()
		if errors.Is(cmd.Err, exec.ErrDot) {
			cmd.Err = nil // a shell also follows a PATH that names the current folder
		}
		cmd.Stdout = w
		if err = start(); err != nil {
			r.Close()
		}
	}
	if err != nil {
		return nil, &StartError{cmd.Args[0], err}
	}
	c := &child{pipe: r, output: r, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the state tells how it ended
		c.ending = endingOf(cmd.ProcessState)
		close(c.ended)
	}()
	return c, nil
}

// Read reads the program's output. Its only error is io.EOF: once [child.endOutputSoon]
// has interrupted the pipe, it goes on with what was left in it.
func (c *child) Read(p []byte) (int, error) {
	n, err := c.output.Read(p)
	if err == nil || err == io.EOF {
		return n, err
	}
	c.output, c.pipeHeld = drain(c.pipe)
	return n, nil
}

// endOutputSoon makes the output end shortly, with what the pipe then holds. The
// pipe would not end by itself while a background process has it open.
func (c *child) endOutputSoon() { time.AfterFunc(lingerTime, func() { interruptReads(c.pipe) }) }

// Wait returns once the program has ended.
func (c *child) Wait() Ending {
	<-c.ended
	return c.ending
}

// StartDetached starts a program that may outlive this one, if it can. A sandbox
// ends all its processes along with this one, so the program gets a few seconds to
// finish before the call returns.
func StartDetached(cmd *exec.Cmd) {
	if cmd.SysProcAttr = detached(); cmd.Start() != nil {
		return
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-ended: // its failure is no concern of this program's
	case <-time.After(5 * time.Second):
	}
}

// UnlessIgnored leaves out the signals that this process was started to ignore,
// as under nohup. Catching one would also undo that for the programs it starts.
func UnlessIgnored(signals ...os.Signal) []os.Signal {
	return slices.DeleteFunc(slices.Clone(signals), signal.Ignored)
}
