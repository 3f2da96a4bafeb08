package objects

import (
	"context"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// Count adds up the base keys and copies under prefix.
func (s *Store) Count(ctx context.Context, prefix string) (total store.Tally, err error) {
	tallies, err := CountByTenant(ctx, s.Backend, prefix)
	for _, t := range tallies {
		total.Objects += t.Objects
		total.Bytes += t.Bytes
	}
	return total, err
}

// CountByTenant adds up each tenant's base keys and copies under prefix. Markers hold no
// content, and files that Pannier did not write are not its own, so neither is counted.
func CountByTenant(ctx context.Context, b store.Backend, prefix string) (map[layout.Tenant]store.Tally, error) {
	tallies := make(map[layout.Tenant]store.Tally)
	for info, err := range b.List(ctx, prefix) {
		if err != nil {
			return nil, err
		}
		if key, ok := layout.Parse(info.Key); ok && key.Role != layout.Marker {
			t := tallies[key.Tenant]
			tallies[key.Tenant] = store.Tally{Objects: t.Objects + 1, Bytes: t.Bytes + info.Size}
		}
	}
	return tallies, nil
}
