package objects

import (
	"context"
	"errors"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/store"
)

// Content is something to publish or renew.
type Content struct {
	Base string

	// Check reads a listed object back through the given backend. It returns
	// nil, [ErrDamaged], [store.ErrNotFound] or the store's failure.
	Check func(ctx context.Context, b store.Backend, key string) error

	// TrustFor skips the Check of an object that this node has written or
	// checked within that time.
	TrustFor time.Duration

	// Write gets the bytes, passes them to put, and returns put's error or its
	// own. It is called only if something has to be written, so it may wait for
	// validation, or fetch the bytes.
	Write func(ctx context.Context, put Put) error
}

// A Put stores a body. It does not read the body after it returns.
type Put func(store.Body) error

// Publish makes sure that a sound object holds c, and that it is young enough
// to last three quarters of the maximum age from now. It never changes an
// object: age is renewed, and damage repaired, by a copy under a new name.
func (s *Store) Publish(ctx context.Context, c Content) error {
	// Equal calls share their work. But work that began before this call may rest
	// on an object that has been erased or has aged since, so its success does not
	// count. The work after it begins later than this call, and does.
	for range 2 {
		didTheWork := false
		_, err := s.writes.Do(ctx, c.Base+" "+c.TrustFor.String(), func() (struct{}, error) {
			didTheWork = true
			return struct{}{}, s.publish(ctx, c)
		})
		if err != nil || didTheWork {
			return err
		}
	}
	s.emit(observe.Duplicate)
	return nil
}

func (s *Store) publish(ctx context.Context, c Content) error {
	start := s.now()
	for attempt := range 4 {
		l, err := s.list(ctx, c.Base)
		if err != nil {
			return err
		}
		if found, err := s.findReliable(ctx, c, l, start); found || err != nil {
			return err
		}
		// The base key is tried only once, because MinIO can answer "exists" for a
		// key that it does not list.
		key := c.Base
		if len(l.entries) > 0 || l.marked || attempt > 0 {
			key = layout.NewCopy(c.Base)
		}
		// "Exists" proves neither age nor soundness, so the next listing decides.
		err = c.Write(ctx, func(body store.Body) error { return s.create(ctx, key, body) })
		if !errors.Is(err, store.ErrExists) {
			return err
		}
	}
	return errcode.New(errcode.StoreUnavailable, "the store keeps calling new objects taken, yet does not return them; try again")
}

// findReliable reports whether a listing holds an object that a promise made at
// the given time can rest on.
func (s *Store) findReliable(ctx context.Context, c Content, l listing, start time.Time) (bool, error) {
	for _, entry := range l.entries {
		// A renewal does not count, because the node that wrote it may yet withdraw it.
		if l.doomed(entry) || layout.IsRenewal(entry.Key) {
			continue
		}
		if ok, err := young(ctx, s.policy.Current, entry.Modified, start); !ok {
			return false, err
		}
		err := s.check(ctx, c, entry)
		if err == nil {
			s.emit(observe.Duplicate)
		}
		if !s.tryAnother(entry.Key, err) {
			return err == nil, err
		}
	}
	return false, nil
}

// check returns nil if a listed object is sound.
func (s *Store) check(ctx context.Context, c Content, entry store.Info) error {
	now := s.now()
	if live, _ := s.live.get(c.Base); live.Key == entry.Key && live.Size == entry.Size && now.Sub(live.sound) < c.TrustFor {
		return nil
	}
	err := c.Check(ctx, asListed{s.Backend, entry.Modified}, entry.Key)
	if err == nil {
		s.live.note(entry, now)
	}
	return err
}

// create stores content under its base key or a copy's.
func (s *Store) create(ctx context.Context, key string, body store.Body) error {
	now := s.now()
	if err := s.Backend.Create(ctx, key, body); err != nil {
		return err
	}
	s.live.note(store.Info{Key: key, Size: body.Size(), Modified: now}, now)
	if _, suffix := layout.Split(key); suffix != "" {
		s.emit(observe.Copy)
	}
	return nil
}
