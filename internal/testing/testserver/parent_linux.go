package testserver

import (
	"os/exec"
	"syscall"
)

// endWithParent keeps a server from outliving a test that panics or times out.
func endWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
