package main

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
)

func (a *app) stowCommand() *cobra.Command {
	var settings pannier.Options
	var options history.StowOptions
	cmd := &cobra.Command{
		Use:   "stow [flags] [FILE]",
		Short: "Move a JSON history's images and long tool output into the store",
		Long: `Print a JSON document with its inline media replaced by references, and its long
tool output by notices. Every other byte stays as it is.

The document is a request body, messages, an MCP tool result or a checkpoint, or
JSON Lines of these, as Anthropic, OpenAI, Gemini, Bedrock Converse, the AI SDK
or LangChain write them. With no file, or "-", it is read from stdin.

Media that cannot be admitted stays inline, and is reported on stderr. Files
other than images are admitted only with --allow. With --json, stderr gets every
change, as a line of JSON.`,
		Example: `  pannier stow --ns session-42 history.json > stowed.json
  pannier stow --keep-text --allow application/pdf < log.jsonl > small.jsonl`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.editHistory(cmd.Context(), settings, args, "stowing", func(s *history.Store, doc []byte) (*history.Document, error) {
				return s.Stow(cmd.Context(), doc, options)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Namespace, "ns", defaultNamespace(), "`session` to save long output under ($PANNIER_NS)")
	flags.BoolVar(&options.KeepText, "keep-text", false, "spill nothing, so that restoring gives the whole document back")
	flags.IntVar(&settings.SpillLimits.Threshold, "threshold", 50_000, "longest tool output that is left alone, in `bytes`")
	addAdmissionFlags(cmd, &settings.AttachmentLimits)
	return cmd
}

// editHistory passes the document that args name through edit. It prints the
// result on stdout, and the changes on stderr.
func (a *app) editHistory(ctx context.Context, o pannier.Options, args []string, activity string,
	edit func(*history.Store, []byte) (*history.Document, error),
) error {
	p, err := a.open(ctx, o)
	if err != nil {
		return err
	}
	name := append(args, "-")[0]
	doc, err := a.readHistory(ctx, name)
	if err != nil {
		return err
	}
	bar := a.countProgress(activity, -1)
	edited, err := edit(p.Histories(), doc)
	bar.finish()
	if err != nil {
		return err
	}
	for _, c := range edited.Report() {
		if a.json {
			_ = printJSON(a.stderr, c) // there is nowhere to report a failure of stderr
		} else if c.Action != history.Stowed && c.Action != history.Spilled {
			fmt.Fprintln(a.stderr, "pannier:", oneLine(c.String())+allowHint(c))
		}
	}
	_, err = edited.WriteTo(a.stdout)
	return err
}

// allowHint names the flag that admits a file whose type was refused.
func allowHint(c history.Change) string {
	if c.Action == history.Inline && c.Code == errcode.AttachmentUnsupportedType {
		return ", or admit its type with --allow"
	}
	return ""
}

// readHistory reads a file or stdin as UTF-8. It also takes UTF-16 with a byte
// order mark, which is what Windows PowerShell redirects to a file.
func (a *app) readHistory(ctx context.Context, name string) ([]byte, error) {
	in, err := a.openInput(ctx, name)
	if err != nil {
		return nil, errcode.Wrap(errcode.MessageInvalid, err, "%q cannot be read", name)
	}
	defer in.close()
	if in.size > history.MaxBytes {
		return nil, errcode.New(errcode.MessageInvalid, "%q has %d bytes, and the limit is %d; divide it", name, in.size, history.MaxBytes)
	}
	doc := bytes.NewBuffer(make([]byte, 0, max(in.size, 0)+bytes.MinRead))
	text := transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	if _, err := doc.ReadFrom(io.LimitReader(text, history.MaxBytes+1)); err != nil && ctx.Err() == nil {
		return nil, errcode.Wrap(errcode.MessageInvalid, err, "%q cannot be read", name)
	}
	return doc.Bytes(), ctx.Err()
}
