package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
)

func (a *app) spillCommand() *cobra.Command {
	var charset string
	var limits spill.Limits
	cmd := &cobra.Command{
		Use:   "spill [flags] [FILE]",
		Short: "Save long output, and print the notice that replaces it",
		Long: `Save a file or stdin under a session, whatever its length. It is stored exactly,
except that UTF-16 with a byte order mark becomes UTF-8.

Print the notice that a model gets in its place: the locator, the size, a preview,
and the tool call to make next. The preview shows the failures in a log, the shape
of JSON, the columns of a table or the files of a diff.`,
		Example: `  make 2>&1 | pannier spill --ns build-42
  pannier spill --ns build-42 --json build.log | jq -r .locator`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			out, err := a.spill(cmd.Context(), args, charset, limits)
			if err != nil {
				return err
			}
			return a.print(struct {
				*spill.Ref
				Preview string `json:"preview"`
			}{out.Ref, out.Text}, out.Text)
		},
	}
	a.addOwnerFlag(cmd)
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

func (a *app) spill(ctx context.Context, args []string, charset string, limits spill.Limits) (spill.Output, error) {
	limits.Threshold = max(limits.NoticeBytes, 4<<10) // it has no use here, but a notice may not be longer
	if err := a.open(ctx, pannier.Options{SpillLimits: limits}); err != nil {
		return spill.Output{}, err
	}
	in, err := a.openInput(ctx, args, charset, errcode.SpillBadRequest)
	if err != nil {
		return spill.Output{}, err
	}
	defer in.close()
	if limit := a.stores.Spills().Limits().MaxBytes; in.size > limit {
		return spill.Output{}, errcode.New(errcode.SpillTooLarge,
			"%q is %d bytes, over the limit of %d; split it, or raise --max-spill-bytes", in.name, in.size, limit)
	}
	var text io.Reader = in
	if in.name != "-" || !isTerminal(a.stdin) { // a bar would be drawn over what is typed
		bar := a.byteProgress("saving", in.size)
		defer bar.finish()
		text = io.TeeReader(in, bar)
	}
	return a.stores.Spills().Spill(ctx, a.session(), text)
}

func (a *app) catCommand() *cobra.Command {
	return a.readsSpills(&cobra.Command{
		Use:   "cat [flags] LOCATOR",
		Short: "Write a whole spill to stdout, exactly",
		Long: `Write a spill to stdout exactly as it was saved. Each piece is verified before
it is written, so if the spill is damaged, the output stops there and the exit
status is 1.`,
		Example: "  pannier cat spill://build-42/9f2c… > build.log",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := a.reading(cmd.Context(), args)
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
	})
}

func isRegular(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode().IsRegular()
}
