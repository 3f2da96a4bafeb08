package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
)

// attached is what the attach command prints for each file with --json.
type attached struct {
	Name string         `json:"name"`
	Ref  attachment.Ref `json:"ref"`
}

func (f attached) String() string {
	kind := f.Ref.MediaType
	if f.Ref.Width > 0 {
		kind += fmt.Sprintf("  %dx%d", f.Ref.Width, f.Ref.Height)
	}
	return fmt.Sprintf("%s  %s  %d bytes  %s", f.Ref.ID, kind, f.Ref.Bytes, f.Name)
}

func (a *app) attachCommand() *cobra.Command {
	var mediaType, charset string
	var limits admission.Limits
	cmd := &cobra.Command{
		Use:   "attach [flags] FILE...",
		Short: "Validate and store images and other files, and print their references",
		Long: `Validate images, PDFs and the other files that models take, and store each under
its SHA-256. Either all the files are stored or none is. A file's type comes from
its bytes, not its name, and text needs --type. Attaching a file again renews it,
and repairs it if it is damaged. The file "-" is stdin.

With --ns the files belong to that session, and "pannier erase --ns" removes them.
With no session they belong to the tenant.`,
		Example: `  pannier attach before.png after.jpg
  pannier attach --json --ns chat-1 report.pdf
  pannier attach --type text/csv sales.csv`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			results, err := a.attach(cmd.Context(), files, mediaType, charset, limits)
			if err != nil {
				return err
			}
			return a.print(results, linesOf(results, attached.String)...)
		},
	}
	cmd.Flags().StringVar(&mediaType, "type", "", "declare the files' media `type`, which text needs; other bytes are refused")
	a.addSessionFlag(cmd, "the session that the files belong to, by its `id` (default: $PANNIER_NS)")
	addAdmissionFlags(cmd, &limits)
	addCharsetFlag(cmd, &charset)
	return cmd
}

// addAdmissionFlags lets a command's user set every admission limit.
func addAdmissionFlags(cmd *cobra.Command, l *admission.Limits) {
	checker, _ := admission.NewChecker(admission.Limits{}, 0) // the defaults cannot be refused
	d, flags := checker.Limits(), cmd.Flags()
	flags.StringSliceVar(&l.AllowTypes, "allow", nil, "also admit files of this media `type`, such as application/zip (repeatable)")
	flags.Int64Var(&l.MaxBytes, "max-file-bytes", d.MaxBytes, "largest attachment")
	flags.IntVar(&l.MaxItems, "max-files", d.MaxItems, "most attachments in a batch")
	flags.Int64Var(&l.MaxBatchBytes, "max-batch-bytes", d.MaxBatchBytes, "most bytes in a batch")
	flags.IntVar(&l.MaxSide, "max-side", d.MaxSide, "longest side of an image, in pixels")
	flags.Int64Var(&l.MaxPixels, "max-pixels", d.MaxPixels, "most pixels in an image")
	flags.IntVar(&l.MaxFrames, "max-frames", d.MaxFrames, "most frames in an animation")
	flags.Int64Var(&l.MaxAnimationPixels, "max-animation-pixels", d.MaxAnimationPixels, "most pixels in all of an animation's frames")
}

func (a *app) attach(ctx context.Context, files []string, mediaType, charset string, limits admission.Limits) ([]attached, error) {
	if err := a.open(ctx, pannier.Options{AttachmentLimits: limits}); err != nil {
		return nil, err
	}
	attachments, err := a.attachmentsOf(a.namedSession())
	if err != nil {
		return nil, err
	}
	bar := a.countProgress("attaching", -1)
	defer bar.finish()
	if charset != "" {
		mediaType, _, _ = strings.Cut(mediaType, ";") // or a charset in the type would convert it again
	}
	batch := admission.NewBatch(attachments.Limits())
	results := make([]attached, len(files))
	for i, file := range files {
		if file != "-" {
			results[i].Name = admission.CleanName(file)
		}
		in, err := a.openInput(ctx, files[i:], charset, errcode.AttachmentUnreadable)
		if err == nil {
			err = batch.Add(results[i].Name, mediaType, in, in.size)
			in.close()
		}
		if err != nil {
			return nil, err
		}
		bar.add(1)
	}
	refs, err := attachments.Admit(ctx, batch.Inputs())
	for i, ref := range refs {
		results[i].Ref = ref
	}
	return results, err
}

func (a *app) openCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "open ID",
		Short:             "Write an attachment's verified bytes to stdout",
		Long:              "Write an attachment to stdout. No byte is written until all have matched the id.",
		Example:           "  pannier open sha256:5d41… > screenshot.png",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withStores(func(ctx context.Context, args []string) error {
			bar := a.countProgress("fetching", -1)
			content, err := a.stores.Attachments().OpenID(ctx, attachment.ID(args[0]))
			bar.finish()
			if err != nil {
				return err
			}
			if isTerminal(a.stdout) {
				return usagef("the attachment is %s, which would garble the terminal; redirect it to a file", content.Ref().MediaType)
			}
			_, err = content.Reader().WriteTo(a.stdout)
			return err
		}),
	}
}
