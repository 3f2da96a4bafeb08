package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// spilled is what the spill command prints with --json.
type spilled struct {
	spill.Ref
	Preview string `json:"preview"`
}

func (a *app) spillCommand() *cobra.Command {
	var ns, charset string
	var limits spill.Limits
	cmd := &cobra.Command{
		Use:   "spill [flags] [FILE]",
		Short: "Save long output, and print the notice that replaces it",
		Long: `Save a file or stdin under a session, whatever its length. It is stored exactly,
except that UTF-16 with a byte order mark becomes UTF-8.

Print the notice that a model gets in its place: the locator, the
size, a preview, and the tool call to make next. The preview shows the failures
in a log, the shape of JSON, the columns of a table or the files of a diff.`,
		Example: `  make 2>&1 | pannier spill --ns build-42
  pannier spill --ns build-42 --json build.log | jq -r .locator`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out, err := a.spill(cmd.Context(), ns, append(args, "-")[0], charset, limits)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a.stdout, spilled{*out.Ref, out.Text})
			}
			_, err = fmt.Fprintln(a.stdout, out.Text)
			return err
		},
	}
	addNamespaceFlag(cmd, &ns, "the session that owns the spill")
	addSpillFlags(cmd, &limits)
	addCharsetFlag(cmd, &charset)
	return cmd
}

// addSpillFlags lets a command's user set the limits on saving.
func addSpillFlags(cmd *cobra.Command, l *spill.Limits) {
	flags := cmd.Flags()
	flags.Int64Var(&l.MaxBytes, "max-spill-bytes", 0, "longest text to save, up to 4 GiB (default 1 GiB)")
	flags.IntVar(&l.NoticeBytes, "notice-bytes", 0, "longest notice (default 4096)")
	flags.IntVar(&l.HeadPercent, "head-percent", 0, "preview only the two ends, and give the start this share; 100 leaves out the end")
	flags.BoolVar(&l.Redact, "redact", false, "mask secrets in the saved text too, and not only in its notice")
}

// defaultNoticeBytes is the default of [spill.Limits.NoticeBytes].
const defaultNoticeBytes = 4 << 10

// spillsIn returns the spill store for a command that saves output whatever its length.
func (a *app) spillsIn(backend store.Backend, limits spill.Limits) (*spill.Store, error) {
	limits.Threshold = max(limits.NoticeBytes, defaultNoticeBytes) // a notice may not be longer than the threshold
	return spill.New(backend, spill.Options{Tenant: a.tenant, Limits: limits})
}

func (a *app) spill(ctx context.Context, ns, file, charset string, limits spill.Limits) (spill.Output, error) {
	backend, err := a.backend(ctx)
	if err != nil {
		return spill.Output{}, err
	}
	spills, err := a.spillsIn(backend, limits)
	if err != nil {
		return spill.Output{}, err
	}
	in, err := a.openInput(ctx, file)
	if err != nil {
		return spill.Output{}, errcode.Wrap(errcode.SpillBadRequest, err, "%q cannot be read", file)
	}
	defer in.close()
	if err := in.convert(charset); err != nil {
		return spill.Output{}, err
	}
	if limit := spills.Limits().MaxBytes; in.size > limit {
		return spill.Output{}, errcode.New(errcode.SpillTooLarge,
			"%q is %d bytes, over the limit of %d; split it, or raise --max-spill-bytes", file, in.size, limit)
	}
	var text io.Reader = in
	if file != "-" || !isTerminal(a.stdin) {
		bar := a.byteProgress("saving", in.size)
		defer bar.finish()
		text = io.TeeReader(in, bar)
	}
	return spills.Spill(ctx, ns, text)
}

func (a *app) catCommand() *cobra.Command {
	var as []string
	cmd := &cobra.Command{
		Use:   "cat [flags] LOCATOR",
		Short: "Write a whole spill to stdout, exactly",
		Long: `Write a spill to stdout exactly as it was saved. Each piece is verified before
it is written, so if the spill is damaged, the output stops there and the exit
status is 1.`,
		Example: "  pannier cat spill://build-42/9f2c… > build.log",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.reading(cmd, as, args[0])
			if err != nil {
				return err
			}
			text, err := r.spills.Read(cmd.Context(), r.scope, r.locator)
			if err != nil {
				return err
			}
			defer text.Close()
			out := a.stdout
			if f, ok := out.(*os.File); ok && isRegular(f) { // anywhere else, a bar may mix with the text
				bar := a.byteProgress("reading", -1)
				defer bar.finish()
				out = io.MultiWriter(out, bar)
			}
			_, err = io.Copy(out, text)
			return err
		},
	}
	addAsFlag(cmd, &as)
	return cmd
}

func isRegular(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}
