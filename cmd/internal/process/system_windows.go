package process

import (
	"io"
	"os"
	"strings"
	"syscall"
	"time"
)

// lingerTime is how long a program's output is still read after it has ended.
// It is long because whatever is then left in the pipe is lost.
const lingerTime = 2 * time.Second

var passedSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

func asksToStop(os.Signal) bool { return true }

// reachedChildToo is always true: the console sends its events to every process that shares it.
func reachedChildToo(os.Signal) bool { return true }

// interruptReads closes the pipe, which on Windows has no deadlines.
func interruptReads(pipe *os.File) { pipe.Close() }

func drain(*os.File) (rest io.Reader, held bool) { return strings.NewReader(""), true }

// keepReading does nothing, since interruptReads has closed the pipe.
func keepReading(*os.File) {}

// detached are the attributes of a process that a Ctrl-C for Pannier must not reach.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Group returns 0, since Windows has no process groups with ids.
func Group() int { return 0 }
