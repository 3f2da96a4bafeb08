package main

import (
	"bytes"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/cmd/internal/process"
	"github.com/pannier/pannier/spill"
)

// runOptions are the flags of the run command.
type runOptions struct {
	ns, charset string
	threshold   int64
	limits      spill.Limits
}

// ran is what the run command prints with --json.
type ran struct {
	Status int        `json:"status"`
	Text   string     `json:"text"` // the output, or its notice
	Spill  *spill.Ref `json:"spill,omitempty"`
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command, and replace long output with a notice",
		Long: `Run a command with no shell, pass stdin and signals on to it, and exit with its
status. Its stdout and stderr are joined in the order written, as by 2>&1, and
printed when it ends. Output over the threshold is saved, and a notice is printed
in its place, with the commands that read, search and query it.

The command runs to its end even if the store is down.`,
		Example: `  pannier run -- go test ./...
  pannier run --ns build-42 --threshold 8000 -- sh -c 'make && make check'`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(); err != nil {
				return err
			}
			// An interrupt is passed to the command. It must not stop the saving of the output.
			return a.runAndPrint(context.WithoutCancel(cmd.Context()), args, o)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // flags after the command's name are the command's
	flags.StringVar(&o.ns, "ns", defaultNamespace(), "the session that owns the spill ($PANNIER_NS)")
	flags.Int64Var(&o.threshold, "threshold", 50_000, "longest output to print as it is, in bytes")
	addSpillFlags(cmd, &o.limits)
	addCharsetFlag(cmd, &o.charset)
	return cmd
}

// check refuses bad flags before the command starts, while nothing can be lost.
func (o runOptions) check() error {
	switch l := o.limits; {
	case o.threshold < 0 || o.threshold > 1<<30:
		return usagef("--threshold must be between 0 and 1 GiB")
	case l.MaxBytes < 0 || l.MaxBytes > 4<<30:
		return usagef("--max-spill-bytes must be between 1 and 4 GiB")
	case l.NoticeBytes != 0 && l.NoticeBytes < minNoticeBytes:
		return usagef("--notice-bytes must be at least %d", minNoticeBytes)
	case l.HeadPercent < 0 || l.HeadPercent > 100:
		return usagef("--head-percent must be between 1 and 100")
	}
	if _, err := spill.NewScope(o.ns); err != nil {
		return err
	}
	_, err := charset.NewReader(nil, o.charset)
	return err
}

func (a *app) runAndPrint(ctx context.Context, args []string, o runOptions) error {
	child, err := process.StartCommand(args, a.stdin)
	if err != nil {
		return err
	}
	defer child.Close()

	// Reading from the child never fails, and check has accepted the charset.
	start, _ := io.ReadAll(io.LimitReader(child, o.threshold+1))
	var result ran
	if int64(len(start)) <= o.threshold {
		result.Text, result.Status = string(start), child.Wait().Status
	} else {
		text, _ := charset.NewReader(io.MultiReader(bytes.NewReader(start), child), o.charset)
		result = a.saveOutput(ctx, child, text, o)
	}

	if a.json {
		err = printJSON(a.stdout, result)
	} else {
		_, err = io.WriteString(a.stdout, result.Text)
	}
	if result.Status == 0 {
		return err
	}
	if err != nil {
		a.report(err)
	}
	return exitError{status: result.Status}
}

func (a *app) agentCommands() []*cobra.Command {
	return []*cobra.Command{a.runCommand(), a.mcpCommand()}
}
