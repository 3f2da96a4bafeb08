package objects

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/errcode"
)

// Each calls do for every item, several at a time, and goes on past failures.
// It returns nil, ctx's error or an [*errcode.Partial].
func Each[Item ~string](ctx context.Context, items []Item, do func(Item) error) error {
	errs := make([]error, len(items))
	var g errgroup.Group
	g.SetLimit(parallel / 2)
	for i, item := range items {
		g.Go(func() error {
			errs[i] = do(item)
			return errs[i]
		})
	}
	if g.Wait() == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	partial := &errcode.Partial{}
	for i, err := range errs {
		if err != nil {
			partial.Failures = append(partial.Failures, errcode.Failure{Item: string(items[i]), Err: err})
		}
	}
	return partial
}
