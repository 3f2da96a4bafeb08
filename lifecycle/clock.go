package lifecycle

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/store"
)

var errMarkerNotShown = errcode.New(errcode.StoreUnavailable, "the store does not show a marker that was just written; run `pannier doctor`")

// A storeClock is one reading of the clock that stamps objects. The reading is
// never advanced by this node's clock, so no fault of that clock can make an
// object look older than it is.
type storeClock struct {
	stored time.Time // by the store's clock
	asked  time.Time // by this node's, just before

	// began is a time on the store's clock before the sweep listed anything, and
	// ages are judged at it. An object that only expired after it was listed may
	// be newer than the listing said: on a server that ignores the condition, a
	// repeated PUT that lands late writes even a copy again.
	began time.Time
}

// local returns a time on this node's clock no later than t on the store's.
func (c storeClock) local(t time.Time) time.Time { return c.asked.Add(t.Sub(c.stored)) }

// readClock reads the store's clock, unless this sweep already has. That takes a
// write beside one of the expired objects. A folder may deny the write, as when
// it belongs to another user, so several are tried.
func (s *sweep) readClock(ctx context.Context, expired []object) (err error) {
	const places = 8
	for i := 0; i < len(expired) && s.clock.stored.IsZero(); i += len(expired)/places + 1 {
		if s.clock, err = s.probe(ctx, expired[i].parsed.Base); !errors.Is(err, errcode.StoreDenied) {
			return err
		}
	}
	if err != nil {
		return errcode.Wrap(errcode.StoreDenied, err, "a sweep needs the rights to read, to delete and to write markers")
	}
	return nil
}

// probe writes a marker for content that does not exist, beside a base key, and
// reads its time.
func (s *sweep) probe(ctx context.Context, beside string) (storeClock, error) {
	const zeros = 62 // an attachment's first two digits name its folder
	nothing := path.Dir(beside) + "/" + path.Base(beside)[:2] + strings.Repeat("0", zeros)
	// Try a delete first, so that credentials without that right leave no marker behind.
	if err := s.backend.Delete(ctx, layout.NewMarker(nothing)); err != nil {
		return storeClock{}, err
	}
	marker, asked := layout.NewMarker(nothing), s.now()
	if err := objects.Mark(ctx, s.backend, marker); err != nil {
		return storeClock{}, err
	}
	info, err := s.backend.Stat(ctx, marker)
	if errors.Is(err, store.ErrNotFound) || err == nil && info.Modified.IsZero() {
		err = errMarkerNotShown
	}
	// A marker that stays behind expires like any other.
	_ = s.backend.Delete(ctx, marker)
	if err != nil {
		return storeClock{}, err
	}
	return storeClock{stored: info.Modified, asked: asked, began: info.Modified.Add(-s.since(s.began))}, nil
}
