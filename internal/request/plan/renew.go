package plan

import (
	"context"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/spill"
)

// A renewer is a Source that can renew attachments without opening them.
// [*attachment.Store] is one.
type renewer interface {
	Renew(ctx context.Context, ids ...attachment.ID)
}

// renewSlots renews every stored attachment, even one that became a note, as a
// later request or a tool may still show it. It comes after the attachments are
// opened, because reading one tells its age and so saves a request.
func (j *job) renewSlots(ctx context.Context, slots []Slot) {
	source, ok := j.source.(renewer)
	if !ok || RequireStore(source) != nil {
		return
	}
	var ids []attachment.ID
	for _, s := range slots {
		if s.isStored() {
			ids = append(ids, s.Ref.ID)
		}
	}
	source.Renew(ctx, ids...)
}

// renewOpened renews content from a host's own Source that is no renewer. After
// one failure it stops, so that a store that hangs delays a request only once.
func (j *job) renewOpened(ctx context.Context, content attachment.Content) {
	if _, ok := j.source.(renewer); !ok && !j.renewalFailed.Load() && content.Renew(ctx) != nil {
		j.renewalFailed.Store(true)
	}
}

// WithSpills returns a planner whose RenewLocators acts on spills, which must be
// those of the same tenant.
func (p *Planner) WithSpills(spills *spill.Store) *Planner {
	view := *p
	view.spills = spills
	return &view
}

// RenewLocators renews the spills that texts name and that the scope may read.
// A nil scope stands for the host itself, which may read all of its tenant's.
func (p *Planner) RenewLocators(ctx context.Context, as *spill.Scope, texts []string) {
	if p.spills == nil {
		return
	}
	var locators []spill.Locator
	var namespaces []string
	for _, text := range texts {
		for _, l := range spill.FindLocators(text) {
			locators, namespaces = append(locators, l), append(namespaces, l.Namespace())
		}
	}
	if len(locators) == 0 {
		return
	}
	if as == nil {
		owners, _ := spill.NewScope(namespaces[0], namespaces[1:]...) // a locator's namespace is valid
		as = &owners
	}
	p.spills.Renew(ctx, *as, locators...)
}
