package objects

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/pannier/pannier/internal/base/cache"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/store"
)

// liveKeys remembers, by base key, the newest object that this node has seen. For
// an owner with no object of its own, that is another owner's. With it, a read need
// not search for a copy, and a renewal need not ask for an age. It holds no bytes,
// and may be out of date.
type liveKeys struct {
	now       func() time.Time
	mu        sync.Mutex // makes a lookup and the change that follows it one step
	sightings *cache.Cache[sighting]
}

// A sighting is what this node last learned of one object.
type sighting struct {
	store.Info
	seen  time.Time // when it was last written, listed or, if it is a base key, read
	sound proof
}

// A proof records that this node wrote an object or verified all of it. The zero
// value means that it never has.
type proof struct {
	at      time.Time
	etag    string    // the object's at that time, if it is known
	written time.Time // when the object was written
}

func newLiveKeys(now func() time.Time) *liveKeys {
	return &liveKeys{now: now, sightings: cache.New(cache.Config[sighting]{MaxBytes: 16 << 20, MaxAge: 30 * policy.Day, Now: now})}
}

func (l *liveKeys) get(base string) (sighting, bool) { return l.sightings.Lookup(base) }

// recent returns a sighting, and whether it is new enough for a renewal to rely on its age.
func (l *liveKeys) recent(base string) (sighting, bool) {
	live, ok := l.get(base)
	return live, ok && l.now().Sub(live.seen) < recheckAfter
}

// note records an object, unless a newer one of the same content was seen lately.
func (l *liveKeys) note(base string, info store.Info, sound proof) {
	now := l.now()
	l.mu.Lock()
	defer l.mu.Unlock()
	switch old, _ := l.get(base); {
	case old.Key != info.Key && old.Modified.After(info.Modified) && now.Sub(old.seen) < recheckAfter:
		return
	case old.Key == info.Key && old.Size == info.Size && sound.at.IsZero():
		sound = old.sound
	}
	l.sightings.Put(base, sighting{Info: info, seen: now, sound: sound})
}

// drop forgets an object that turned out to be missing or damaged.
func (l *liveKeys) drop(base, key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old, _ := l.get(base); old.Key == key {
		l.sightings.Remove(base)
	}
}

// noting is a backend that notes each base key that it returns. Reading a copy
// shows too little: a marker may be hiding it from every other node, and only a
// listing tells.
type noting struct {
	store.Backend
	live *liveKeys
}

func (b noting) Get(ctx context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	body, info, err := b.Backend.Get(ctx, key, r)
	if err == nil && key == layout.BaseOf(key) {
		b.live.note(key, store.Info{Key: key, Size: info.Size, Modified: info.Modified}, proof{})
	}
	return body, info, err
}
