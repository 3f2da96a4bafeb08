package objects

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// Newest returns the newest readable object of each of a tenant's attachments, in no
// order. It looks only at the keys that selects accepts.
func (s *Store) Newest(ctx context.Context, tenant layout.Tenant, selects func(layout.Key) bool) (newest []store.Info, err error) {
	var keys []store.Info
	for info, err := range s.attachmentKeys(ctx, tenant, selects) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, info)
	}
	for _, l := range byContent(keys) {
		if len(l.entries) > 0 {
			newest = append(newest, l.entries[0])
		}
	}
	return newest, nil
}

// attachmentKeys yields the keys of a tenant's attachments that selects accepts. No
// index leads to one session's, so it has to list them all. If they fill a page, it
// lists each sixteenth of them at the same time. An error comes after all that was found.
func (s *Store) attachmentKeys(ctx context.Context, tenant layout.Tenant, selects func(layout.Key) bool) iter.Seq2[store.Info, error] {
	const firstDigits = "0123456789abcdef"
	prefix := tenant.Prefix(layout.Attachments)
	collect := func(prefix string, limit int) (found []store.Info, more bool, err error) {
		for info, err := range s.Backend.List(ctx, prefix) {
			if limit--; err != nil || limit == 0 {
				return found, err == nil, err
			}
			if key, ours := layout.Parse(info.Key); ours && selects(key) {
				found = append(found, info)
			}
		}
		return found, false, nil
	}
	return func(yield func(store.Info, error) bool) {
		found, more, err := collect(prefix, pageSize)
		if more {
			var parts [len(firstDigits)][]store.Info
			var errs [len(firstDigits)]error
			var listings sync.WaitGroup
			for i, digit := range firstDigits {
				listings.Go(func() { parts[i], _, errs[i] = collect(prefix+string(digit), 0) })
			}
			listings.Wait()
			found, err = slices.Concat(parts[:]...), cmp.Or(errs[:]...)
		}
		for _, info := range found {
			if !yield(info, nil) {
				return
			}
		}
		if err != nil {
			yield(store.Info{}, err)
		}
	}
}
