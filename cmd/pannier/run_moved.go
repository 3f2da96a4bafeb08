package main

import (
	"os"
	"syscall"

	"github.com/pannier/pannier/cmd/internal/process"
)

// These remain until their callers use package process.
const (
	exitCannotExecute = process.StatusCannotExecute
	exitNotFound      = process.StatusNotFound
)

func endingOf(state *os.ProcessState, _ error) (e struct{ status int }) {
	e.status = state.ExitCode()
	if s, ok := state.Sys().(syscall.WaitStatus); ok && s.Signaled() {
		e.status = 128 + int(s.Signal())
	}
	return e
}

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
