package main

import (
	"io"
	"os"
	"strings"
	"syscall"
	"time"
)

// lingerTime is how long a command's output is still read after it has ended.
// It is long because whatever is then left in the pipe is lost.
const lingerTime = 2 * time.Second

var passedSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

// reachedChildToo is always true: the console sends its events to every process that shares it.
func reachedChildToo(os.Signal) bool { return true }

// interruptReads closes the pipe, which on Windows has no deadlines.
func interruptReads(pipe *os.File) { pipe.Close() }

func releasePipe(*os.File) (rest io.Reader, held bool) { return strings.NewReader(""), true }

// detached are the attributes of a process that a Ctrl-C for Pannier must not reach.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
