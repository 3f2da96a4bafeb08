package attachment

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/admission"
)

// parallelWrites is the number of a batch's items that are published at once.
const parallelWrites = 16

// Admit validates a batch, stores it, and returns a reference for each input
// in order, or an error and none. Nothing is written unless the whole batch is
// acceptable. If the store then fails, items already written stay until they
// expire, and trying again is safe.
//
// Bytes that are already stored, young and sound are not uploaded again. If
// they are damaged, Admit repairs them. Bytes that this node has validated lately
// are not validated again. The inputs must not change during the call, and are
// not used after it.
func (s *Store) Admit(ctx context.Context, inputs []admission.Input) ([]Ref, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	uploads, err := s.inspect(inputs)
	if err != nil {
		return nil, err
	}

	// Looking for duplicates waits on the network and validation on the
	// processor, so they overlap. Writes wait for the verdict.
	var invalid error
	judged := make(chan struct{})
	storeCtx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer close(judged)
		if invalid = s.validate(ctx, uploads); invalid != nil {
			stop()
		}
	}()
	verdict := func() error {
		<-judged
		return invalid
	}

	refs := make([]Ref, len(uploads))
	g, storeCtx := errgroup.WithContext(storeCtx)
	g.SetLimit(parallelWrites)
	for i, u := range uploads {
		g.Go(func() error {
			if err := storeCtx.Err(); err != nil {
				return err
			}
			refs[i] = u.ref()
			return s.publish(storeCtx, u, verdict)
		})
	}
	err = g.Wait()
	// A bad batch gets the same answer whatever the store did.
	if err := cmp.Or(verdict(), err); err != nil {
		return nil, err
	}
	return refs, nil
}
