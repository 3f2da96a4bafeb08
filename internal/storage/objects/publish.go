package objects

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/store"
)

// trustUnchangedFor is how long an object that this node has written or checked is
// not read back, as long as the server lists the same ETag for it.
const trustUnchangedFor = 15 * time.Minute

// Content is something to publish or renew.
type Content struct {
	// Base is the base key of the owner that the call is made for.
	Base string

	// Borrowed says that, if only other owners hold the content, the promise is to rest
	// on their objects. Otherwise the call gives this owner an object of its own.
	Borrowed bool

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

	// InMemory says that Write holds a stored object whole, so it must wait for room.
	InMemory bool
}

// write calls c.Write, once there is any memory that it needs for an object of the given size.
func (s *Store) write(ctx context.Context, c Content, size int64, put Put) error {
	if c.InMemory {
		size = min(max(size, 0), copyingBytes)
		if err := s.memory.Acquire(ctx, size); err != nil {
			return err
		}
		defer s.memory.Release(size)
	}
	return c.Write(ctx, put)
}

// A Put stores a body. It does not read the body after it returns.
type Put func(store.Body) error

// Publish makes sure that the owner has a sound object that holds c, and that it is
// young enough to last three quarters of the maximum age from now. It never changes
// an object: age is renewed, and damage repaired, by a copy under a new name.
func (s *Store) Publish(ctx context.Context, c Content) error {
	// Equal calls share their work. But work that began before this call may rest on an
	// object that has been erased or has aged since. So a call that has only waited for
	// another goes round once more, and any work that it shares then began after it did.
	for range 2 {
		didTheWork := false
		_, err := s.writes.Do(ctx, fmt.Sprint(c.Base, c.TrustFor, c.Borrowed, store.Patience(ctx)), func() (struct{}, error) {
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
	start := s.presence.begin()
	l, err := s.listOwn(ctx, c.Base)
	if err != nil {
		return err
	}
	holdings := []holding{l.of(c.Base)}
	if others := l.reliedOn(c.Base); c.Borrowed && len(others) > 0 {
		holdings = others
	}
	for _, h := range holdings {
		key, err := s.publishIn(ctx, c, h, l.largest(), start.at)
		if err != nil {
			return err
		}
		s.presence.found(start, key)
	}
	return nil
}

// publishIn makes the promise for one owner, and returns the key that it rests on.
func (s *Store) publishIn(ctx context.Context, c Content, h holding, size int64, start time.Time) (string, error) {
	for attempt := range 4 {
		if key, err := s.findReliable(ctx, c, h, start); key != "" || err != nil {
			return key, err
		}
		// The base key is tried only once, because MinIO can answer "exists" for a
		// key that it does not list.
		key := h.base
		if len(h.entries) > 0 || h.marked || attempt > 0 {
			key = layout.NewCopy(h.base)
		}
		err := s.write(ctx, c, size, func(body store.Body) error { return s.create(ctx, key, body) })
		if !errors.Is(err, store.ErrExists) {
			return key, err
		}
		// "Exists" proves neither age nor soundness, so the next listing decides.
		l, err := s.listOwn(ctx, h.base)
		if err != nil {
			return "", err
		}
		h = l.of(h.base)
	}
	return "", errcode.New(errcode.StoreUnavailable, "the store keeps calling new objects taken, yet does not return them; try again")
}

// findReliable returns the key of an owner's object that a promise made at the
// given time can rest on, or "" if there is none.
func (s *Store) findReliable(ctx context.Context, c Content, h holding, start time.Time) (string, error) {
	for _, entry := range h.entries {
		// A renewal does not count, because the node that wrote it may yet withdraw it.
		if h.doomed(entry) || layout.IsRenewal(entry.Key) {
			continue
		}
		if ok, err := young(ctx, s.policy.Current, entry, start); !ok {
			return "", err
		}
		err := s.check(ctx, c, h.base, entry)
		if err == nil {
			s.emit(observe.Duplicate)
			return entry.Key, nil
		}
		if !s.tryAnother(h.base, entry.Key, err) {
			return "", err
		}
	}
	return "", nil
}

// check returns nil if a listed object is sound.
func (s *Store) check(ctx context.Context, c Content, base string, entry store.Info) error {
	now := s.now()
	if live, _ := s.live.get(base); live.Key == entry.Key && live.Size == entry.Size {
		since := now.Sub(live.sound.at)
		// Without the read, nothing confirms the listed age, so it must be the one that this node knows.
		unchanged := entry.ETag != "" && entry.ETag == live.sound.etag && entry.Modified.Sub(live.sound.written) < clockSlack
		if since < c.TrustFor || unchanged && since < trustUnchangedFor {
			return nil
		}
	}
	err := c.Check(ctx, asListed{s.Backend, entry.Modified}, entry.Key)
	if err == nil {
		s.live.note(base, entry, proof{at: now, etag: entry.ETag, written: entry.Modified})
	}
	return err
}

// create stores content under a base key or a copy's.
func (s *Store) create(ctx context.Context, key string, body store.Body) error {
	now, base := s.now(), layout.BaseOf(key)
	if err := s.Backend.Create(ctx, key, body); err != nil {
		return err
	}
	s.live.note(base, store.Info{Key: key, Size: body.Size(), Modified: now}, proof{at: now, etag: body.KnownMD5(), written: now})
	if key != base {
		s.emit(observe.Copy)
	}
	return nil
}
