package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/request/dialect"
	"github.com/pannier/pannier/internal/request/plan"
	"github.com/pannier/pannier/spill"
)

// StowOptions are a host's choices for [Store.Stow].
type StowOptions struct {
	// Namespace is the session that spills are saved under. It is required
	// unless KeepText is set.
	Namespace string

	// KeepText leaves tools' output where it is, however long.
	KeepText bool
}

// Stow stores a document's inline media and replaces each with a reference, and
// spills each tool's output that is over the threshold and replaces it with a
// notice. What users and the model wrote is never spilled.
//
// Nothing is lost. Media that cannot be admitted stays where it is, and is
// reported as [Inline]. If the store fails then so does the call, and trying
// again is safe. Stowing the result again changes nothing and makes no request.
//
// A document that is not JSON, or is past a limit, is MESSAGE_INVALID.
func (s *Store) Stow(ctx context.Context, doc []byte, o StowOptions) (*Document, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	threshold := MaxBytes
	if !o.KeepText {
		if _, err := spill.NewScope(o.Namespace); err != nil {
			return nil, err
		}
		threshold = s.spills.Limits().Threshold
	}
	index, err := parse(doc)
	if err != nil {
		return nil, err
	}
	places, outputs, err := find(index.Documents(), threshold)
	if err != nil {
		return nil, err
	}
	if err := checkInline(ctx, places, s.admit); err != nil {
		return nil, err
	}
	revisions, err := s.spillAll(ctx, o.Namespace, toSpill(outputs, threshold))
	if err != nil {
		return nil, err
	}
	for _, p := range places {
		if p.fault != nil {
			revisions = append(revisions, revision{of: p.Block, change: Change{Action: Inline, Code: errcode.Of(p.fault), Detail: p.faultDetail()}})
		} else if p.state == inline {
			revisions = append(revisions, revision{
				of: p.Block, edits: []jsonindex.Edit{p.Data.Replace(plan.Quote(formatReference(p.reference)))},
				change: Change{Action: Stowed, ID: p.ID, Detail: fmt.Sprintf("%s, %d bytes", p.MediaType, p.Bytes)},
			})
		}
	}
	return revise(index, revisions), nil
}

// admit stores inline media. It validates before it asks the store anything, so
// that media which stays inline costs no request each time it is stowed.
func (s *Store) admit(ctx context.Context, p *place) (attachment.Ref, error) {
	in, err := s.decode(p)
	if err != nil {
		return attachment.Ref{}, err
	}
	content, save, err := s.attachments.Check(ctx, in)
	if err != nil {
		return attachment.Ref{}, err
	}
	return content.Ref(), save(ctx)
}

// toSpill returns the parts of outputs that are over the threshold. JSON keeps
// its shape and loses only its long strings, unless what is left would be over
// the threshold too.
func toSpill(outputs []dialect.Output, threshold int) (parts []dialect.Output) {
	for _, out := range outputs {
		var long []dialect.Output
		left := len(out.Value.Raw())
		for s := range out.Value.Strings() {
			text := s.Text()
			if len(text) > threshold {
				long = append(long, dialect.Output{Value: s})
			}
			// Notices are not counted, so a second stow comes to the same decision.
			if len(text) > threshold || bytes.Contains(text, []byte(locatorScheme)) {
				left -= len(s.Raw())
			}
		}
		if left > threshold && out.AsText != nil && !out.Value.IsString() {
			long = []dialect.Output{out}
		}
		parts = append(parts, long...)
	}
	return parts
}

func (s *Store) spillAll(ctx context.Context, ns string, outputs []dialect.Output) ([]revision, error) {
	revisions := make([]revision, len(outputs))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallelism)
	for i, out := range outputs {
		g.Go(func() (err error) {
			revisions[i], err = s.spill(ctx, ns, out)
			return errorAt(out.Value, err)
		})
	}
	return revisions, g.Wait()
}

func (s *Store) spill(ctx context.Context, ns string, out dialect.Output) (revision, error) {
	text, replace := out.Value.Raw(), out.AsText
	if out.Value.IsString() {
		text, replace = out.Value.Text(), func(quoted string) []jsonindex.Edit { return []jsonindex.Edit{out.Value.Replace(quoted)} }
	}
	saved, err := s.spills.Spill(ctx, ns, bytes.NewReader(text))
	switch {
	case errors.Is(err, errcode.SpillTooLarge):
		return revision{of: out.Value, change: Change{Action: Inline, Code: errcode.SpillTooLarge, Detail: messageOf(err)}}, nil
	case err != nil:
		return revision{}, err
	}
	return revision{
		of: out.Value, edits: replace(plan.Quote(saved.Text)),
		change: Change{Action: Spilled, Locator: saved.Ref.Locator, Detail: fmt.Sprintf("%d bytes in %d lines", saved.Ref.Bytes, saved.Ref.Lines)},
	}, nil
}
