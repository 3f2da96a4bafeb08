package pannier

import (
	"context"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/store"
)

// Usage is what a tenant has in the store. It counts what [Pannier.EraseTenant]
// would remove: every stored copy, and spills at their compressed size.
type Usage struct {
	store.Tally             // the sum of the other two
	Attachments store.Tally `json:"attachments"`
	Spills      store.Tally `json:"spills"`
}

func newUsage(attachments, spills store.Tally) Usage {
	return Usage{Tally: sum(attachments, spills), Attachments: attachments, Spills: spills}
}

func sum(a, b store.Tally) store.Tally {
	return store.Tally{Objects: a.Objects + b.Objects, Bytes: a.Bytes + b.Bytes}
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
	return newUsage(attachments, spills), nil
}

// UsageByTenant is [Pannier.Usage] for every tenant that has content in a backend.
func UsageByTenant(ctx context.Context, backend store.Backend) (map[string]Usage, error) {
	attachments, err := objects.CountByTenant(ctx, backend, layout.Attachments.Prefix())
	if err != nil {
		return nil, err
	}
	spills, err := objects.CountByTenant(ctx, backend, layout.Spills.Prefix())
	if err != nil {
		return nil, err
	}
	usage := make(map[string]Usage)
	for _, area := range []map[layout.Tenant]store.Tally{attachments, spills} {
		for tenant := range area {
			usage[string(tenant)] = newUsage(attachments[tenant], spills[tenant])
		}
	}
	return usage, nil
}
