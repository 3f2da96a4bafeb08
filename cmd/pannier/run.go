package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/cmd/internal/agent/unattended"
	"github.com/pannier/pannier/cmd/internal/runner"
)

func (a *app) runCommand() *cobra.Command {
	var o runner.Options
	var threshold, status int
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command, and replace long output with a notice",
		Long: `Run a command with no shell, pass stdin and signals on to it, and exit with its
status. Its stdout and stderr are joined in the order written, as by 2>&1. Output
over the threshold is saved, and a notice is printed in its place, with the
commands that read, search and query it.

A command that takes over a second shows its progress: the first 1,500 bytes as
they come, and then its latest line, now and then, on stderr. The command runs to
its end even if the store is down.

With --status there is no command. Its output is read from stdin, for a hook that
already holds it. The exit status is then 0, or 1 if long output was not saved.`,
		Example: `  pannier run -- go test ./...
  pannier run --ns build-42 -- sh -c 'make && make check'
  pannier run --status 2 < build.log`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flag("status").Changed == (len(args) > 0) {
				return usagef("give either a command or --status")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flag("threshold").Changed {
				o.Threshold = &threshold
			}
			// Bad flags are refused before the command starts, while nothing can be lost.
			o.Store, o.Namespace = a.unattendedStore(), a.session()
			if err := o.Check(); err != nil {
				return usageError(err.Error())
			}
			if _, err := charset.NewReader(nil, o.Charset); err != nil {
				return err
			}
			if len(args) > 0 {
				return a.runAndPrint(cmd.Context(), args, o)
			}
			in, _ := a.openInput(cmd.Context(), nil, "", ioFailed) // stdin is open already
			defer in.close()
			result := runner.Filter(cmd.Context(), in, "", status, o)
			if err := a.printResult(result); err != nil || result.Err == nil {
				return err
			}
			return exitError{exitFailure, cmd.Context().Err()}
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // flags after the command's name are the command's
	a.addOwnerFlag(cmd)
	flags.IntVar(&threshold, "threshold", runner.DefaultThreshold, "longest output to print as it is, in bytes")
	flags.IntVar(&o.SuccessThreshold, "success-threshold", 0, "a higher threshold for a command whose exit status is 0")
	flags.IntVar(&status, "status", 0, "read from stdin the output of a command that ended with exit status `N`")
	addSpillFlags(cmd, &o.Limits)
	addCharsetFlag(cmd, &o.Charset)
	return cmd
}

func (a *app) unattendedStore() unattended.Store {
	return unattended.Store{Location: a.store, Tenant: a.namedTenant}
}

func (a *app) runAndPrint(ctx context.Context, args []string, o runner.Options) error {
	streams := runner.Streams{Stdin: a.stdin}
	if !a.json {
		streams.Stdout, streams.Stderr = a.stdout, a.stderr
	}
	status, err := runner.Command(ctx, args, streams, o, a.printResult)
	if status == 0 {
		return err
	}
	if err != nil {
		a.report(err)
	}
	return exitError{status: status}
}

func (a *app) printResult(result runner.Result) error {
	if result.Err != nil {
		a.report(result.Err)
	}
	if a.json {
		return printJSON(a.stdout, result)
	}
	_, err := io.WriteString(a.stdout, result.Text)
	return err
}
