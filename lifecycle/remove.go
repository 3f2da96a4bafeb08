package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/store"
)

// errSpared means that an object listed as expired must stay after all.
var errSpared = errors.New("spared")

// A stopError is a failure after which no object may be deleted.
type stopError struct{ error }

// remove deletes an object that was listed as expired. For a base key, marked is
// when its latest marker was written, or zero if it has none.
func (s *sweep) remove(ctx context.Context, o object, marked time.Time) error {
	life, err := s.confirm(ctx, o.parsed, o.Modified)
	if err != nil {
		return err
	}
	// Copies and markers have random names that no later write uses, so it does
	// not matter when a DELETE for one lands, or how often.
	switch o.parsed.Role {
	case layout.Marker:
		err = s.removeHiddenCopy(ctx, o.Key)
	case layout.Copy:
		_, err = s.lookAgain(ctx, o)
	case layout.Base:
		err = s.guardBase(ctx, o, marked, life)
	}
	if err != nil {
		return err
	}
	return s.backend.Delete(ctx, o.Key)
}

// guardBase makes it safe to send a DELETE for a base key.
//
// A base key is named after its content, so a writer may store it again while
// our DELETE is still on its way. A marker tells writers not to rely on the key
// until the marker itself expires. The DELETE is sent only in the first quarter
// of the marker's life, which leaves it the other three to land. A recent
// marker is reused, so that markers do not pile up on a key that cannot be deleted.
func (s *sweep) guardBase(ctx context.Context, o object, marked time.Time, life time.Duration) error {
	markedLocally := s.clock.local(marked)
	if marked.IsZero() || s.since(markedLocally) >= life/5 {
		markedLocally = s.now()
		if err := objects.Mark(ctx, s.backend, layout.NewMarker(o.parsed.Base)); err != nil {
			return err
		}
	}
	life, err := s.lookAgain(ctx, o)
	if err == nil && s.since(markedLocally) >= life/4 {
		return errSpared
	}
	return err
}

// removeHiddenCopy deletes the copy that a marker hides, if it is still there. It
// holds erased content, which readers would find again once the marker is gone.
func (s *sweep) removeHiddenCopy(ctx context.Context, marker string) error {
	hidden, ok := layout.HiddenBy(marker)
	if !ok {
		return nil
	}
	_, err := s.backend.Stat(ctx, hidden)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.backend.Delete(ctx, hidden)
}

// lookAgain is [sweep.confirm] with an age that is read anew. No checksum covers a
// listing, and since it was made, the key may have been deleted and written again.
func (s *sweep) lookAgain(ctx context.Context, o object) (time.Duration, error) {
	info, err := s.backend.Stat(ctx, o.Key)
	if err != nil {
		return 0, err
	}
	return s.confirm(ctx, o.parsed, info.Modified)
}

// confirm returns errSpared unless an object has expired by the store's clock and
// the latest policy. It also returns the life of markers under that policy.
func (s *sweep) confirm(ctx context.Context, key layout.Key, written time.Time) (time.Duration, error) {
	p, err := s.policy.current(ctx)
	if err != nil {
		return 0, stopError{err}
	}
	if !expired(p, key, written, s.clock.began) {
		return 0, errSpared
	}
	return markerLife(p, key), nil
}
