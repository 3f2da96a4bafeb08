package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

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
	ns := environmentSession()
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
		RunE: func(cmd *cobra.Command, args []string) error {
			if ns == "" {
				return usagef("adopt needs --ns, the session that is to hold the copies")
			}
			ctx, file := cmd.Context(), cmp.Or(strings.Join(args, ""), "-")
			scope, err := scopeOf(append([]string{ns}, from...))
			if err != nil {
				return err
			}
			in, err := a.openInput(ctx, file)
			if err != nil {
				return errcode.Wrap(errcode.MessageInvalid, err, "%q cannot be read", file)
			}
			defer in.close()
			p, err := a.open(ctx, pannier.Options{})
			if err != nil {
				return err
			}
			bar := a.countProgress("adopting", -1)
			report, err := adopt(ctx, p, scope, in)
			bar.finish()
			if report == nil {
				return err
			}
			return cmp.Or(err, a.printAdopted(ns, report))
		},
	}
	addSessionFlag(cmd, &ns, "the session that adopts, by its `id` (default: $PANNIER_NS)")
	cmd.Flags().StringArrayVar(&from, "from", nil, "also look for spills in the session with this `id` (repeatable)")
	return cmd
}

// adopt returns a report, unless it could not go through the items. It also returns an
// error if any of them failed or is gone.
func adopt(ctx context.Context, p *pannier.Pannier, as spill.Scope, document io.Reader) (*adoptReport, error) {
	done, err := p.Adopt(ctx, as, document)
	first := new(errcode.Partial)
	if err != nil && !errors.As(err, &first) {
		return nil, err
	}
	// Whoever runs the command may read every session, so a locator that is outside
	// the scope is adopted from the session that it names.
	var outside []spill.Locator
	var failed errcode.Partial
	for _, f := range first.Failures {
		if errors.Is(f.Err, errcode.SpillForbidden) {
			outside = append(outside, spill.Locator(f.Item))
		} else {
			failed.Failures = append(failed.Failures, f)
		}
	}
	err = objects.Each(ctx, outside, func(loc spill.Locator) error {
		owner, err := spill.NewScope(loc.Namespace())
		if err != nil {
			return err
		}
		return errors.Unwrap(p.Spills().Adopt(ctx, owner, as.Session(), loc)) // the one failure of a Partial
	})
	second := new(errcode.Partial)
	if err = cmp.Or(ctx.Err(), err); err != nil && !errors.As(err, &second) {
		return nil, err
	}
	done.Spills += len(outside) - len(second.Failures)

	report := &adoptReport{Adoption: done, Failures: []itemFailure{}}
	for _, f := range append(failed.Failures, second.Failures...) {
		if f.Gone() {
			report.Gone = append(report.Gone, f.Item)
		} else {
			report.Failures = append(report.Failures, newItemFailure(f.Item, f.Err))
		}
	}
	switch {
	case len(report.Failures) > 0:
		return report, &errcode.Partial{Failures: append(failed.Failures, second.Failures...)}
	case len(report.Gone) == 0:
		return report, nil
	case layout.IsLocator(report.Gone[0]):
		return report, errcode.New(errcode.SpillNotFound, "%s has expired or was erased; if another session holds it, name that one with --from", report.Gone[0])
	}
	return report, errcode.New(errcode.AttachmentNotFound, "%s has expired or was erased", report.Gone[0])
}

func (a *app) printAdopted(ns string, r *adoptReport) error {
	if a.json {
		return printJSON(a.stdout, r)
	}
	var b strings.Builder
	for _, item := range r.Gone {
		fmt.Fprintln(&b, "gone   ", item)
	}
	for _, f := range r.Failures {
		fmt.Fprintln(&b, f)
	}
	fmt.Fprintf(&b, "The session %q adopted %s and %s.\n", ns, english.Plural(r.Attachments, "attachment", ""), english.Plural(r.Spills, "spill", ""))
	_, err := fmt.Fprint(a.stdout, b.String())
	return err
}
