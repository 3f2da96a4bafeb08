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
	uploads, err := s.inspect([]admission.Input{in})
	if err == nil {
		err = s.validate(ctx, uploads)
	}
	if err != nil {
		return Content{}, nil, err
	}
	u := uploads[0]
	save = func(ctx context.Context) error { return s.publish(ctx, u, func() error { return nil }) }
	return Content{ref: u.ref(), verified: &verified{data: u.Data, ref: u.ref()}}, save, nil
}
