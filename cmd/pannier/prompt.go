package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/message"
)

func (a *app) promptCommand() *cobra.Command {
	var flags profileFlags
	cmd := &cobra.Command{
		Use:   "prompt --provider NAME PART...",
		Short: "Print a model API's list of messages, with attachments fitted to its limits",
		Long: `Print one user message as the JSON list that a model API takes: "messages" for
anthropic, bedrock-converse and openai-chat, "input" for openai, and "contents"
for gemini.

A part that is an attachment id stands for that attachment, and any other part
is text. Parts keep their order. An image that the provider would refuse is
converted. An attachment that is not stored, or a PDF that the provider would
refuse, becomes a note. Each change is reported on stderr. Stored originals
never change.`,
		Example: `  pannier prompt --provider anthropic 'Before:' sha256:5d41… 'After:' sha256:7c21…
  pannier prompt --provider gemini --profile '{"maxSide":3072}' sha256:5d41… 'Describe it.'`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, parts []string) error {
			profile, err := flags.profile(true)
			if err != nil {
				return err
			}
			request, err := a.prompt(cmd.Context(), *profile, parts)
			if err != nil {
				return err
			}
			for _, change := range request.Report() {
				a.reportPart(change)
			}
			if _, err := request.WriteTo(a.stdout); err != nil {
				return err
			}
			_, err = fmt.Fprintln(a.stdout)
			return err
		},
	}
	flags.addTo(cmd)
	return cmd
}

func (a *app) prompt(ctx context.Context, profile message.Profile, parts []string) (*message.Request, error) {
	if err := a.open(ctx, pannier.Options{}); err != nil {
		return nil, err
	}
	refs, err := refsOf(ctx, a.stores.Attachments(), parts)
	if err != nil {
		return nil, err
	}
	var text []string
	var attachments []message.Attachment
	for slot, ref := range refs {
		switch {
		case ref.ID == "":
			text = append(text, parts[slot])
		case ref.Bytes == 0:
			// A message cannot refer to an attachment whose type and size are unknown.
			note := fmt.Sprintf("[attachment %s is not shown: it has expired or was removed]", ref.ID)
			text = append(text, note)
			a.reportPart(message.Change{Slot: slot, Action: history.Noted, Reasons: []history.Reason{history.ReasonExpired}, Detail: note})
		default:
			attachments = append(attachments, message.Attachment{Ref: ref, Order: &slot})
		}
	}
	m, err := message.New(text, attachments...)
	if err != nil {
		return nil, err
	}
	if err := profile.Accepts(m); err != nil {
		return nil, err
	}
	conversation, err := message.Fold([]message.Entry{{Role: message.User, Message: m}})
	if err != nil {
		return nil, err
	}
	bar := a.countProgress("fitting", -1)
	defer bar.finish()
	return a.stores.Messages().Materialize(ctx, conversation, profile, message.RequestOptions{})
}

func (a *app) reportPart(c message.Change) {
	a.note("part %d: %s %v: %s", c.Slot+1, c.Action, c.Reasons, c.Detail)
}

// refsOf returns each part's reference. It is zero for text, and has only an id
// for an attachment that is not stored.
func refsOf(ctx context.Context, store *attachment.Store, parts []string) ([]attachment.Ref, error) {
	refs := make([]attachment.Ref, len(parts))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(16)
	for i, part := range parts {
		// An id read from a file or a pipe may still have its line ending.
		id, err := attachment.ParseID(strings.TrimSpace(part))
		if err != nil {
			continue
		}
		g.Go(func() error {
			content, err := store.OpenID(ctx, id)
			if refs[i] = content.Ref(); errors.Is(err, errcode.AttachmentNotFound) {
				refs[i].ID, err = id, nil
			}
			return err
		})
	}
	return refs, g.Wait()
}
