package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
)

// errSpared means that an object listed as expired must stay after all.
var errSpared = errors.New("spared")

// A stopError is a failure after which no object may be deleted.
type stopError struct{ error }

// remove deletes an object that was listed as expired. For a base key, marked is
// when its latest marker was written, or zero if it has none.
func (s *sweep) remove(ctx context.Context, o object, marked time.Time) error {
	maxAge, err := s.confirm(ctx, o.area, o.Modified)
	if err != nil {
		return err
	}
	// Copies and markers have random names that no later write uses, so it does
	// not matter when a DELETE for one lands, or how often.
	if o.role != layout.Base {
		// No checksum covers a listing, so the age of content is read again before it is deleted.
		if o.role == layout.Copy {
			info, err := s.backend.Stat(ctx, o.Key)
			if err == nil {
				_, err = s.confirm(ctx, o.area, info.Modified)
			}
			if err != nil {
				return err
			}
		}
		return s.backend.Delete(ctx, o.Key)
	}

	// A base key is named after its content, so a writer may store it again while
	// our DELETE is still on its way. A marker tells writers not to rely on the key
	// until the marker itself expires. The DELETE is sent only in the first quarter
	// of the marker's life, which leaves it the other three to land. A recent
	// marker is reused, so that markers do not pile up on a key that cannot be deleted.
	markedLocally := s.clock.local(marked)
	if marked.IsZero() || s.since(markedLocally) >= maxAge/5 {
		markedLocally = s.now()
		if err := objects.Mark(ctx, s.backend, layout.NewMarker(o.base)); err != nil {
			return err
		}
	}
	// Since the listing, the key may have been deleted and written anew.
	info, err := s.backend.Stat(ctx, o.Key)
	if err != nil {
		return err
	}
	if maxAge, err = s.confirm(ctx, o.area, info.Modified); err != nil {
		return err
	}
	if s.since(markedLocally) >= maxAge/4 {
		return errSpared
	}
	return s.backend.Delete(ctx, o.Key)
}

// confirm returns errSpared unless an object has expired by the store's clock
// and the latest policy, whose maximum age it returns.
func (s *sweep) confirm(ctx context.Context, a Area, written time.Time) (time.Duration, error) {
	p, err := s.policy.current(ctx)
	if err != nil {
		return 0, stopError{err}
	}
	if !p.Expired(a, written, s.clock.began) {
		return 0, errSpared
	}
	return p.maxAge(a), nil
}
