//go:build unix

package process

import (
	"io"
	"os/exec"
	"syscall"
)

// watchdogScript ends its own process group when its stdin ends. That happens
// however this program dies, even by SIGKILL.
const watchdogScript = `trap '' TERM; echo; read line; kill -s TERM 0; sleep 1; kill -s KILL 0`

// A group is the process group of a server and all that it starts.
type group struct {
	id       int
	watchdog *exec.Cmd // nil on a system that has no shell
	lifeline io.Closer // the watchdog's stdin, which the garbage collector must not close
}

func startInGroup(cmd *exec.Cmd) (*group, error) {
	g := startWatchdog()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	if err := cmd.Start(); err != nil {
		g.kill()
		return nil, err
	}
	if g.id == 0 {
		g.id = cmd.Process.Pid
	}
	return g, nil
}

// startWatchdog returns a new group that a watchdog leads, or else one with no id.
func startWatchdog() *group {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Env, watchdog.Dir = []string{"PATH=/usr/bin:/bin"}, "/"
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, inErr := watchdog.StdinPipe()
	ready, outErr := watchdog.StdoutPipe()
	if inErr != nil || outErr != nil || watchdog.Start() != nil {
		return &group{}
	}
	_, _ = ready.Read(make([]byte, 1)) // it has set its trap
	return &group{watchdog.Process.Pid, watchdog, lifeline}
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }

func (g *group) kill() {
	g.signal(syscall.SIGKILL)
	if g.watchdog != nil {
		g.lifeline.Close()
		_ = g.watchdog.Wait()
	}
}

func (g *group) signal(sig syscall.Signal) {
	if g.id != 0 { // 0 would mean this program's own group
		_ = syscall.Kill(-g.id, sig) // fails only if the group is empty
	}
}
