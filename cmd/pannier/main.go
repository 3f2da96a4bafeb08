// Command pannier keeps AI agents' images and long tool output in an S3 bucket
// or a local folder. Run "pannier help" for its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/cmd/internal/process"
	_ "github.com/pannier/pannier/cmd/internal/runner/startup" // for a faster start
	"github.com/pannier/pannier/errcode"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), process.UnlessIgnored(os.Interrupt, syscall.SIGTERM)...)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// ioFailed is the code of a failure of the command's own input or output,
// which the library never sees.
const ioFailed errcode.Code = "IO_FAILED"

// A usageError is a command line that makes no sense.
type usageError string

func (e usageError) Error() string { return string(e) }

func usagef(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

// An exitError sets the exit status. Its error is printed, unless it is nil.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.status) }

// run executes a command line and returns the exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	defer a.finishRenewals(ctx)
	root := a.rootCommand()
	root.SetArgs(args)
	accepted := false // any error before that is an error in the command line
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// Cobra would make the first two checks only after this function.
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), refuseEmpty(cmd), a.readSharedFlags(cmd), a.refuseOtherBucket(cmd))
		accepted = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)

	status := exitFailure
	if exit, ok := errors.AsType[exitError](err); ok {
		if status, err = exit.status, exit.err; err == nil {
			return status
		}
	}
	if failed, ok := errors.AsType[*process.StartError](err); ok {
		status = failed.Status()
	}
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		a.note("interrupted")
		return exitInterrupted
	case misused || !accepted:
		fmt.Fprintf(stderr, "pannier: %s\nRun '%s --help' for usage.\n", oneLine(err.Error()), cmd.CommandPath())
		return exitUsage
	}
	a.report(err)
	return status
}
