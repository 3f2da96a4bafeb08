package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// These exit statuses are the ones that shells use.
const (
	exitCannotExecute = 126
	exitNotFound      = 127
	exitSignalBase    = 128
)

// A child is a running command. Reading it yields its stdout and stderr. They
// share one pipe, since that is the only way to keep their order.
type child struct {
	pipe       *os.File
	output     io.Reader // the pipe, and then what was left in it
	leftBehind bool      // another process held the pipe after the command had ended

	signals     chan os.Signal
	lateSignals chan struct{} // closed at the first signal that finds the command ended
	ended       chan struct{}
	ending      ending // set before ended is closed
}

// An ending says how a command ended.
type ending struct {
	status      int
	description string
}

func (a *app) startChild(args []string) (*child, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, exitError{exitCannotExecute, err}
	}
	defer w.Close()
	cmd := exec.Command(args[0], args[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // a shell also follows a PATH that names the current folder
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = a.stdin, w, w

	c := &child{pipe: r, output: r, signals: make(chan os.Signal, 8), lateSignals: make(chan struct{}), ended: make(chan struct{})}
	signal.Notify(c.signals, unlessIgnored(passedSignals...)...)
	if err := cmd.Start(); err != nil {
		c.close()
		return nil, startError(args[0], err)
	}
	go c.passSignals(cmd.Process)
	go func() {
		err := cmd.Wait()
		c.ending = endingOf(cmd.ProcessState, err)
		close(c.ended)
		// The pipe ends at once unless a background process holds it.
		time.AfterFunc(lingerTime, func() { interruptReads(r) })
	}()
	return c, nil
}

func (c *child) passSignals(to *os.Process) {
	for sig := range c.signals {
		select {
		case <-c.ended:
			close(c.lateSignals)
			return
		default:
		}
		if !reachedChildToo(sig) {
			_ = to.Signal(sig) // fails only if the command has just ended
		}
	}
}

func endingOf(state *os.ProcessState, err error) ending {
	if state == nil {
		return ending{exitFailure, fmt.Sprintf("The exit status is not known (%v).", err)}
	}
	if s, ok := state.Sys().(syscall.WaitStatus); ok && s.Signaled() {
		status := exitSignalBase + int(s.Signal())
		return ending{status, fmt.Sprintf("Exit status %d: ended by signal %d (%v).", status, s.Signal(), s.Signal())}
	}
	return ending{state.ExitCode(), fmt.Sprintf("Exit status %d.", state.ExitCode())}
}

// Read never fails. It returns io.EOF once the pipe is closed, or shortly after
// the command has ended.
func (c *child) Read(p []byte) (int, error) {
	n, err := c.output.Read(p)
	if err == nil || err == io.EOF {
		return n, err
	}
	c.output, c.leftBehind = releasePipe(c.pipe)
	return n, nil
}

func (c *child) wait() ending {
	<-c.ended
	return c.ending
}

func (c *child) close() {
	signal.Stop(c.signals)
	close(c.signals)
	c.pipe.Close()
}
