package pannier

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
)

// An Adoption says what [Pannier.Adopt] did.
type Adoption struct {
	// Attachments and Spills count what the session now holds of all that the document names.
	Attachments int `json:"attachments"`
	Spills      int `json:"spills"`

	// Gone holds the ids and locators of what is no longer stored.
	Gone []string `json:"gone"`
}

// Adopt gives the scope's session its own copy of every attachment and spill that a
// document names, with the same promise as storing them. Those references and locators
// then work for the session, whatever becomes of their first owner. The document is
// any text, of any length, such as a fork's log or a sub-agent's answer.
//
// A spill's source must be in the scope, so name the parent or the sub-agent as an
// ancestor. Adopt takes all that it can. If some items are forbidden or fail, the
// error is an [*errcode.Partial] that lists them. Adopting again is safe and cheap.
func (p *Pannier) Adopt(ctx context.Context, as spill.Scope, document io.Reader) (Adoption, error) {
	done := Adoption{Gone: []string{}}
	attachments, err := p.attachments.ForSession(as.Session())
	if err != nil {
		return done, err
	}
	found, err := findNames(ctx, document)
	if err != nil {
		return done, err
	}
	// A tool's output can hold thousands of digests of other things, so those that are
	// not certain to be attachments are first looked for in bulk.
	absent := make(map[attachment.ID]bool)
	for _, id := range attachments.Confirm(ctx, slices.DeleteFunc(slices.Clone(found.refs), found.isCertain)...) {
		absent[id] = true
	}
	refs := slices.DeleteFunc(found.refs, func(r attachment.Ref) bool { return absent[r.ID] })

	var failed errcode.Partial
	// count sorts the failures of a step, and returns how many of its items were adopted.
	count := func(items int, err error) (int, error) {
		partial := new(errcode.Partial)
		if err != nil && !errors.As(err, &partial) {
			return 0, err
		}
		for _, f := range partial.Failures {
			if f.Gone() {
				done.Gone = append(done.Gone, f.Item)
			} else {
				failed.Failures = append(failed.Failures, f)
			}
		}
		return items - len(partial.Failures), nil
	}
	if done.Attachments, err = count(len(refs), attachments.Keep(ctx, refs...)); err != nil {
		return done, err
	}
	if done.Spills, err = count(len(found.locators), p.spills.Adopt(ctx, as, as.Session(), found.locators...)); err != nil {
		return done, err
	}
	if len(failed.Failures) > 0 {
		return done, &failed
	}
	return done, nil
}
