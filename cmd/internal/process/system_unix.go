//go:build unix

package process

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// lingerTime is how long a program's output is still read after it has ended.
// A filter that it started, such as tee, may need a moment to finish.
const lingerTime = 250 * time.Millisecond

// maxPipeBytes is the most that a pipe holds on any usual system.
const maxPipeBytes = 1 << 20

var passedSignals = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2}

func asksToStop(sig os.Signal) bool { return sig != unix.SIGUSR1 && sig != unix.SIGUSR2 }

// reachedChildToo reports whether a signal seems to come from the keyboard. A
// terminal sends those to every process in the foreground, and many programs
// take a second Ctrl-C as an order to quit without cleaning up.
func reachedChildToo(sig os.Signal) bool {
	return (sig == unix.SIGINT || sig == unix.SIGQUIT) && slices.ContainsFunc([]int{unix.Stdin, unix.Stdout, unix.Stderr}, func(fd int) bool {
		foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
		return err == nil && foreground == syscall.Getpgrp()
	})
}

func interruptReads(pipe *os.File) { _ = pipe.SetReadDeadline(time.Now()) }

// drain returns what is waiting in a pipe, and whether a process still holds it.
func drain(pipe *os.File) (rest io.Reader, held bool) {
	waiting, size := make([]byte, maxPipeBytes), 0
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // os.Pipe has made it non-blocking
			for !held {
				n, err := unix.Read(int(fd), waiting[size:])
				if n == 0 {
					return
				}
				size += max(0, n)
				held = size == len(waiting) || err != nil && err != unix.EINTR
			}
		})
	}
	return bytes.NewReader(waiting[:size]), held
}

// keepReading leaves a pipe to a process that discards what comes. With no reader,
// the next write would kill the writer by SIGPIPE.
func keepReading(pipe *os.File) {
	discard := exec.Command("cat")
	discard.Stdin, discard.Dir, discard.SysProcAttr = pipe, "/", detached()
	if discard.Start() == nil {
		_ = discard.Process.Release()
	}
}

// detached are the attributes of a process that signals to Pannier's group must not reach.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Group returns the id of this program's process group.
func Group() int { return syscall.Getpgrp() }
