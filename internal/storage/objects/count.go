package objects

import (
	"context"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// Count adds up the base keys and copies under prefix. Markers hold no content,
// and files that Pannier did not write are not its own, so neither is counted.
func (s *Store) Count(ctx context.Context, prefix string) (store.Tally, error) {
	var total store.Tally
	for info, err := range s.Backend.List(ctx, prefix) {
		if err != nil {
			return store.Tally{}, err
		}
		if key, ok := layout.Parse(info.Key); ok && key.Role != layout.Marker {
			total.Objects++
			total.Bytes += info.Size
		}
	}
	return total, nil
}
