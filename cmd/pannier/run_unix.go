//go:build unix

package main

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

// lingerTime is how long a command's output is still read after it has ended.
// A filter that it started, such as tee, may need a moment to finish.
const lingerTime = 250 * time.Millisecond

// maxPipeBytes is the most that a pipe holds on any usual system.
const maxPipeBytes = 1 << 20

var passedSignals = []os.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2}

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

// releasePipe returns what is waiting in a pipe, and whether a process still holds it.
func releasePipe(pipe *os.File) (rest io.Reader, held bool) {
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
	if held {
		// With no reader, the next write would kill that process by SIGPIPE.
		discard := exec.Command("cat")
		discard.Stdin, discard.Dir = pipe, "/"
		startDetached(discard)
	}
	return bytes.NewReader(waiting[:size]), held
}

// detached are the attributes of a process that signals to Pannier's group must not reach.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
