package main

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/cmd/internal/runner"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store/storeurl"
)

func (a *app) agentCommands() []*cobra.Command {
	return []*cobra.Command{a.initCommand(), a.runCommand(), a.mcpCommand(), a.hookCommand()}
}

func (a *app) runCommand() *cobra.Command {
	var o runner.Options
	var limits spill.Limits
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
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.Flag("threshold").Changed {
				o.Threshold = &threshold
			}
			if o, err = a.completeRunOptions(o, limits); err != nil {
				return err
			}
			if len(args) > 0 {
				return a.runAndPrint(cmd.Context(), args, o)
			}
			result := runner.Filter(cmd.Context(), a.stdin, "", status, o)
			if err := a.printResult(result); err != nil || result.Err == nil {
				return err
			}
			return exitError{status: exitFailure}
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // flags after the command's name are the command's
	addNamespaceFlag(cmd, &o.Namespace, "the session that owns the spill")
	flags.IntVar(&threshold, "threshold", runner.DefaultThreshold, "longest output to print as it is, in bytes")
	flags.IntVar(&o.SuccessThreshold, "success-threshold", 0, "a higher threshold for a command whose exit status is 0")
	flags.IntVar(&status, "status", 0, "read from stdin the output of a command that ended with exit status `N`")
	addSpillFlags(cmd, &limits)
	addCharsetFlag(cmd, &o.Charset)
	return cmd
}

// completeRunOptions adds the store to o. It refuses bad flags now, before the
// command starts, while nothing can be lost.
func (a *app) completeRunOptions(o runner.Options, limits spill.Limits) (runner.Options, error) {
	threshold := *cmp.Or(o.Threshold, new(runner.DefaultThreshold))
	if min(threshold, o.SuccessThreshold) < 0 || max(threshold, o.SuccessThreshold) > 1<<30 {
		return o, usagef("a threshold must be between 0 and 1 GiB")
	}
	const leastNoticeBytes = 1 << 10
	limits.NoticeBytes = cmp.Or(limits.NoticeBytes, min(max(threshold, leastNoticeBytes), defaultNoticeBytes))
	if _, err := a.spillsIn(brokenBackend{}, limits); err != nil {
		return o, usageError(err.Error())
	}
	o.Redact, o.StoreFlags = limits.Redact, a.storeFlags
	o.Spills = func(ctx context.Context) *spill.Store {
		backend, err := a.backend(ctx)
		if err != nil {
			backend = brokenBackend{err} // so that there is still a notice
		}
		a.startDailySweep(ctx, backend)
		spills, _ := a.spillsIn(backend, limits) // it has accepted these limits above
		return spills
	}
	_, err := charset.NewReader(nil, o.Charset)
	return o, err
}

// storeFlags returns the flags that lead to the same store from any shell and
// folder. A store's URL holds no credential: one that did would not have opened.
func (a *app) storeFlags() (flags []string) {
	if location := a.store; location != "" {
		folder, _ := storeurl.Folder(location) // none for a bucket
		flags = append(flags, "--store", cmp.Or(folder, location))
	}
	if a.tenant != "default" {
		flags = append(flags, "--tenant", a.tenant)
	}
	return flags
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
