package main

import (
	"context"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/spill"
)

// checkItems returns the arguments without repeats, or an error unless each is an id or a locator.
func checkItems(args []string) ([]string, error) {
	var items []string
	seen := make(map[string]bool)
	for i, arg := range args {
		_, err := attachment.ParseID(arg)
		if layout.IsLocator(arg) {
			_, err = spill.ParseLocator(arg)
		}
		if err != nil {
			return nil, errcode.New(errcode.Of(err),
				"argument %d is neither an id (sha256:<64 lower-case hex digits>) nor a locator (spill://<session>/<the same>), so nothing was done", i+1)
		}
		if !seen[arg] {
			seen[arg] = true
			items = append(items, arg)
		}
	}
	return items, nil
}

// eachItem calls do with the index of each item, several at a time. The items
// must be distinct. It returns each call's error and one error for them all. If
// it was interrupted, the list is nil.
func eachItem(ctx context.Context, items []string, do func(int) error) ([]error, error) {
	index := make(map[string]int, len(items))
	for i, item := range items {
		index[item] = i
	}
	errs := make([]error, len(items))
	err := objects.Each(ctx, items, func(item string) error {
		i := index[item]
		errs[i] = do(i)
		return errs[i]
	})
	if err != nil && ctx.Err() != nil {
		return nil, err
	}
	return errs, err
}
