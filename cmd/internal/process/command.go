package process

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
)

// A Command is a program that runs as it would under a shell: it gets this
// program's signals, and what it leaves in the background lives on.
//
// Reading it yields its stdout and stderr, until shortly after it has ended. They
// share one pipe, since that is the only way to keep their order.
type Command struct {
	*child
	signals chan os.Signal
	stopped chan struct{}
}

// StartCommand starts a program, with no shell. Its error is a [*StartError].
func StartCommand(args []string, stdin io.Reader) (*Command, error) {
	cmd := exec.Command(args[0], args[1:]...)
	c := &Command{signals: make(chan os.Signal, 8), stopped: make(chan struct{})}
	signal.Notify(c.signals, UnlessIgnored(passedSignals...)...)
	var err error
	c.child, err = startChild(cmd, func() error {
		cmd.Stdin, cmd.Stderr = stdin, cmd.Stdout
		return cmd.Start()
	})
	if err != nil {
		signal.Stop(c.signals)
		return nil, err
	}
	go c.passSignals(cmd.Process)
	go func() {
		<-c.ended
		c.endOutputSoon()
	}()
	return c, nil
}

func (c *Command) passSignals(to *os.Process) {
	stop := sync.OnceFunc(func() {
		go func() {
			<-c.ended
			close(c.stopped)
		}()
	})
	for sig := range c.signals {
		if asksToStop(sig) {
			stop()
		}
		if !reachedChildToo(sig) {
			_ = to.Signal(sig) // fails only if the command has ended
		}
	}
}

// Stopped returns a channel that is closed once a signal has asked this program
// to stop and the command has ended, in either order.
func (c *Command) Stopped() <-chan struct{} { return c.stopped }

// LeftBehind reports whether a process that the command started could still
// print when the output ended. Call it only after Read has returned io.EOF.
func (c *Command) LeftBehind() bool { return c.pipeHeld }

// Close stops passing signals on. Call it after Read has returned io.EOF.
func (c *Command) Close() {
	if c.pipeHeld {
		keepReading(c.pipe)
	}
	signal.Stop(c.signals)
	close(c.signals)
	c.pipe.Close()
}
