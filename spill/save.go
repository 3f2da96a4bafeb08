package spill

import (
	"context"
	"io"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/text/spillfile"
)

// Save stores text of any length up to the limit under a session's namespace,
// in bounded memory. The same text in the same namespace gives the same locator
// and is not uploaded again; if it is damaged, Save repairs it.
//
// Nothing is published unless text is read to its end. If reading it fails, the
// error is SPILL_BAD_REQUEST and wraps the cause. Cancellation is noticed
// between reads, so a source that can block should end with ctx too.
func (s *Store) Save(ctx context.Context, ns string, text io.Reader) (Ref, error) {
	if err := checkNamespace(ns); err != nil {
		return Ref{}, err
	}
	sp := s.newSpool()
	defer sp.Close()
	ref, err := encode(ctx, sp, ns, text, s.limits.MaxBytes)
	if err != nil {
		return Ref{}, err
	}
	_, id, err := ref.Locator.split()
	if err != nil {
		return Ref{}, err
	}
	err = s.objects.Publish(ctx, objects.Content{
		Base:  s.tenant.Spill(ns, id),
		Check: spillfile.Check,
		Write: func(_ context.Context, put objects.Put) error { return put(bodyOf(sp)) },
	})
	if err != nil {
		return Ref{}, err
	}
	return ref, nil
}

// encode writes text to dst in the stored format.
func encode(ctx context.Context, dst io.Writer, ns string, text io.Reader, limit int64) (Ref, error) {
	w := spillfile.NewWriter(dst, ns)
	defer w.Abort()
	var size int64
	lastLineOpen := false
	// Not io.ReadFull: it would pass a source's own io.ErrUnexpectedEOF, such as
	// a cut upload's, for the end of the text.
	for end := false; !end; {
		space := w.Space()
		n, err := text.Read(space)
		end = err == io.EOF
		switch size += int64(n); {
		case ctx.Err() != nil:
			return Ref{}, ctx.Err()
		case size > limit:
			return Ref{}, spillfile.TooLarge(limit)
		case err != nil && !end:
			return Ref{}, sourceFailed(err)
		case n > 0:
			lastLineOpen = space[n-1] != '\n'
		}
		if err := w.Commit(n); err != nil {
			return Ref{}, err
		}
	}
	index, err := w.Finish()
	if err != nil {
		return Ref{}, err
	}
	ref := Ref{Locator: newLocator(ns, index.ID()), Bytes: size, Lines: index.NewlinesBefore(index.Chunks())}
	if lastLineOpen {
		ref.Lines++
	}
	return ref, nil
}

func sourceFailed(err error) error {
	if errcode.Of(err) != "" {
		return err
	}
	return errcode.Wrap(errcode.SpillBadRequest, err, "the text could not be read to its end, so none of it was kept")
}
