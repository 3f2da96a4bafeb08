package pannier

import (
	"cmp"
	"context"

	"github.com/pannier/pannier/store"
)

// EraseSession deletes a session's spills and its attachments, and counts what it
// removed, even if it then fails. What another session has stowed or adopted too
// stays, and so does an attachment that was admitted with no session. See
// [attachment.Store.Erase] for what it cannot reach.
func (p *Pannier) EraseSession(ctx context.Context, ns string) (store.Tally, error) {
	spills, spillErr := p.spills.EraseSession(ctx, ns)
	attachments, err := p.attachments.EraseSession(ctx, ns)
	return sum(attachments, spills), cmp.Or(spillErr, err)
}

// EraseTenant is [Pannier.EraseSession] for all the tenant's attachments and spills.
func (p *Pannier) EraseTenant(ctx context.Context) (store.Tally, error) {
	attachments, err := p.attachments.EraseAll(ctx)
	spills, spillErr := p.spills.EraseAll(ctx)
	return sum(attachments, spills), cmp.Or(err, spillErr)
}
