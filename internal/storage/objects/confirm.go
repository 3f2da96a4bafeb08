package objects

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

const (
	// While the store is up, Confirm relies on no answer older than confirmWithin. It
	// refreshes one older than refreshAfter in the background, so a conversation whose
	// turns follow closely never has to wait.
	confirmWithin = time.Minute
	refreshAfter  = 15 * time.Second

	// maxSilence ends Confirm's wait for a store that is alive but does not answer, or
	// whose backend knows nothing of [store.WithPatience].
	maxSilence = store.TurnPatience + 500*time.Millisecond

	// maxRechecked bounds the contents that were gone and that one call asks about one by one.
	maxRechecked = 64
)

// Confirm returns those of the base keys whose content is no longer stored. It takes
// content that was there within the last minute to be there still, and asks about the
// rest. If the store fails, or is silent for a few seconds, it goes by what it last knew.
func (s *Store) Confirm(ctx context.Context, bases ...string) (gone []string) {
	var stale, unknown []string
	now, wait := s.now(), !s.presence.inOutage()
	for _, base := range bases {
		last, known := s.presence.get(base)
		switch age := now.Sub(last.asked); {
		case !known || last.gone(): // what was gone may have been stored again this moment
			unknown = append(unknown, base)
		case age >= confirmWithin && wait:
			stale = append(stale, base)
		case age >= refreshAfter:
			s.refresh(ctx, base)
		}
	}
	if wait && len(stale)+len(unknown) > 0 && s.ask(ctx, stale, unknown) != nil && ctx.Err() == nil {
		s.presence.noteOutage()
	}
	for _, base := range bases {
		if last, known := s.presence.get(base); known && last.gone() {
			gone = append(gone, base)
		}
	}
	return gone
}

// refresh asks in the background whether content is stored.
func (s *Store) refresh(ctx context.Context, base string) {
	s.background.add("confirm "+base, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), confirmWithin)
		defer cancel()
		if _, err := s.Stat(ctx, base); errors.Is(err, errcode.StoreUnavailable) || ctx.Err() != nil {
			s.presence.noteOutage()
		}
	})
}

// ask finds out whether contents are stored, and leaves the answers in s.presence.
// It gives up once maxSilence has passed since the last answer.
func (s *Store) ask(ctx context.Context, stale, unknown []string) error {
	ctx, cancel := context.WithCancel(store.WithPatience(ctx, store.TurnPatience))
	defer cancel()
	silence := time.AfterFunc(maxSilence, cancel)
	defer silence.Stop()
	answered := func() { silence.Reset(maxSilence) }

	unknown, err := s.lookUp(ctx, unknown, answered)
	if err != nil {
		return err
	}
	if len(unknown) > maxRechecked {
		unknown = slices.DeleteFunc(unknown, s.knownGone)
	}
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(maxWorkers)
	for _, base := range append(stale, unknown...) {
		g.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			_, err := s.Stat(ctx, base)
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			answered()
			return nil
		})
	}
	return g.Wait()
}

// knownGone reports whether content was gone when this node last looked, within the hour.
func (s *Store) knownGone(base string) bool {
	last, known := s.presence.get(base)
	return known && last.gone() && s.now().Sub(last.asked) < recheckAfter
}
