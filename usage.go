package pannier

import (
	"context"

	"github.com/pannier/pannier/store"
)

// Usage is what a tenant has in the store. It counts what [Pannier.EraseTenant]
// would remove: every stored copy, and spills at their compressed size.
type Usage struct {
	store.Tally             // the sum of the other two
	Attachments store.Tally `json:"attachments"`
	Spills      store.Tally `json:"spills"`
}

// Usage lists all the tenant's objects and counts them. It reads no content, and
// takes about one request for each thousand objects.
func (p *Pannier) Usage(ctx context.Context) (Usage, error) {
	attachments, err := p.attachments.Usage(ctx)
	if err != nil {
		return Usage{}, err
	}
	spills, err := p.spills.Usage(ctx)
	if err != nil {
		return Usage{}, err
	}
	sum := store.Tally{Objects: attachments.Objects + spills.Objects, Bytes: attachments.Bytes + spills.Bytes}
	return Usage{Tally: sum, Attachments: attachments, Spills: spills}, nil
}
