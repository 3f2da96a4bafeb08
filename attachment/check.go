package attachment

import (
	"context"

	"github.com/pannier/pannier/admission"
)

// Check is [Store.Admit] for one input, in two steps. The first validates it and
// makes no request. The second is the returned function, which stores it with
// Admit's promise, and need not be called. The input's bytes must not change
// while either result is in use.
func (s *Store) Check(ctx context.Context, in admission.Input) (c Content, save func(context.Context) error, err error) {
	items, err := s.checker.Inspect([]admission.Input{in})
	if err != nil {
		return Content{}, nil, err
	}
	u := s.newUpload(items[0])
	if err := s.validate(ctx, []upload{u}); err != nil {
		return Content{}, nil, err
	}
	ref := newRef(u.sum(), len(u.Data), u.Info)
	save = func(ctx context.Context) error { return s.publish(ctx, u, func() error { return nil }) }
	return Content{ref: ref, verified: &verified{data: u.Data, ref: ref}}, save, nil
}
