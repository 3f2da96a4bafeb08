package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/spill"
)

// adoptReport is adopt's JSON.
type adoptReport struct {
	pannier.Adoption
	Failures []itemFailure `json:"failures"`
}

func (a *app) adoptCommand() *cobra.Command {
	var from []string
	cmd := &cobra.Command{
		Use:   "adopt --ns NS [FILE]",
		Short: "Give a session its own copy of all that a document names",
		Long: `Give a session its own copy of every attachment and spill that a file, or stdin,
names. Those references and locators then work for the session, whatever becomes
of their first owner. The file is any text, such as a fork's log or a sub-agent's
answer. If some items are gone, the rest are still adopted, and the exit status is 1.

A spill is copied from the session that its locator names. Give --from for one that
another session holds: a spill://_/ locator, or one that the parent itself adopted.`,
		Example: `  pannier adopt --ns fork-2 --from chat-1 history.jsonl
  pannier adopt --ns chat-1 < sub-agent-answer.txt`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.withStores(func(ctx context.Context, args []string) error {
			if a.namedSession() == "" {
				return usagef("adopt needs --ns, the session that is to hold the copies")
			}
			scope, err := scopeOf(append([]string{a.namedSession()}, from...))
			if err != nil {
				return err
			}
			in, err := a.openInput(ctx, args, "", errcode.MessageInvalid)
			if err != nil {
				return err
			}
			defer in.close()
			bar := a.countProgress("adopting", -1)
			done, failures, err := adopt(ctx, a.stores, scope, in)
			bar.finish()
			if err != nil {
				return err
			}
			return a.printAdopted(done, failures)
		}),
	}
	a.addSessionFlag(cmd, "the session that adopts, by its `id` (default: $PANNIER_NS)")
	cmd.Flags().StringArrayVar(&from, "from", nil, "also look for spills in the session with this `id` (repeatable)")
	return cmd
}

// adopt is [pannier.Pannier.Adopt] for a user who may read every session: a locator
// that is outside the scope is adopted from the session that it names.
func adopt(ctx context.Context, p *pannier.Pannier, as spill.Scope, document io.Reader) (pannier.Adoption, []errcode.Failure, error) {
	first, second := new(errcode.Partial), new(errcode.Partial)
	done, err := p.Adopt(ctx, as, document)
	if err != nil && !errors.As(err, &first) {
		return done, nil, err
	}
	var outside []spill.Locator
	var failures []errcode.Failure
	for _, f := range first.Failures {
		if errors.Is(f.Err, errcode.SpillForbidden) {
			outside = append(outside, spill.Locator(f.Item))
		} else {
			failures = append(failures, f)
		}
	}
	err = objects.Each(ctx, outside, func(loc spill.Locator) error {
		owner, err := spill.NewScope(loc.Namespace())
		if err != nil {
			return err
		}
		return errors.Unwrap(p.Spills().Adopt(ctx, owner, as.Session(), loc)) // the one failure of a Partial
	})
	errors.As(err, &second) // its only other error is ctx's
	done.Spills += len(outside) - len(second.Failures)
	return done, append(failures, second.Failures...), ctx.Err()
}

// printAdopted prints the report, and returns an error if any item failed or is gone.
func (a *app) printAdopted(done pannier.Adoption, failures []errcode.Failure) error {
	r := adoptReport{done, []itemFailure{}}
	for _, f := range failures {
		if f.Gone() {
			r.Gone = append(r.Gone, f.Item)
		} else {
			r.Failures = append(r.Failures, newItemFailure(f.Item, f.Err))
		}
	}
	lines := slices.Concat(linesOf(r.Gone, func(item string) string { return "gone    " + item }), linesOf(r.Failures, itemFailure.String))
	err := a.print(r, append(lines, fmt.Sprintf("The session %q adopted %s and %s.",
		a.namedSession(), english.Plural(r.Attachments, "attachment", ""), english.Plural(r.Spills, "spill", "")))...)
	switch {
	case len(r.Failures) > 0:
		return &errcode.Partial{Failures: failures}
	case len(r.Gone) == 0:
		return err
	case layout.IsLocator(r.Gone[0]):
		return errcode.New(errcode.SpillNotFound, "%s has expired or was erased; if another session holds it, name that one with --from", r.Gone[0])
	}
	return errcode.New(errcode.AttachmentNotFound, "%s has expired or was erased", r.Gone[0])
}
