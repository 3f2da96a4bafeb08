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

func (a *app) attachCommand() *cobra.Command {
	var mediaType, charset string
	var limits admission.Limits
	ns := environmentSession()
	cmd := &cobra.Command{
		Use:   "attach [flags] FILE...",
		Short: "Validate and store images and other files, and print their references",
		Long: `Validate images, PDFs and the other files that models take, and store each under
its SHA-256. Either all the files are stored or none is. A file's type comes from
its bytes, not its name. Attaching a file again renews it, and repairs it if it is
damaged. The file "-" is stdin.

With --ns the files belong to that session, and "pannier erase --ns" removes them.
With no session they belong to the tenant.`,
		Example: `  pannier attach before.png after.jpg
  pannier attach --json --ns chat-1 report.pdf`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) error {
			results, err := a.attach(cmd.Context(), ns, files, mediaType, charset, limits)
			if err != nil {
				return err
			}
			if a.json {
				return printJSON(a.stdout, results)
			}
			for _, r := range results {
				size := ""
				if r.Ref.Width > 0 {
					size = fmt.Sprintf("  %dx%d", r.Ref.Width, r.Ref.Height)
				}
				if _, err := fmt.Fprintf(a.stdout, "%s  %s%s  %d bytes  %s\n", r.Ref.ID, r.Ref.MediaType, size, r.Ref.Bytes, r.Name); err != nil {
					return err
				}
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&mediaType, "type", "", "refuse files that are not of this media `type`")
	addSessionFlag(cmd, &ns, "the session that the files belong to, by its `id` (default: $PANNIER_NS)")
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

func (a *app) attach(ctx context.Context, ns string, files []string, mediaType, charset string, limits admission.Limits) ([]attached, error) {
	p, err := a.open(ctx, pannier.Options{AttachmentLimits: limits})
	if err != nil {
		return nil, err
	}
	attachments, err := attachmentsOf(p, ns)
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
		in, err := a.openInput(ctx, file)
		if err == nil {
			if err = in.convert(charset); err == nil {
				err = batch.Add(results[i].Name, mediaType, in, in.size)
			}
			in.close()
		}
		if err != nil && errcode.Of(err) == "" {
			return nil, errcode.Wrap(errcode.AttachmentUnreadable, err, "%q cannot be read", file)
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
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := a.open(cmd.Context(), pannier.Options{})
			if err != nil {
				return err
			}
			bar := a.countProgress("fetching", -1)
			content, err := p.Attachments().OpenID(cmd.Context(), attachment.ID(args[0]))
			bar.finish()
			if err != nil {
				return err
			}
			if isTerminal(a.stdout) {
				return usagef("the attachment is %s, which would garble the terminal; redirect it to a file", content.Ref().MediaType)
			}
			_, err = content.Reader().WriteTo(a.stdout)
			return err
		},
	}
}
