package objects

import (
	"context"
	"slices"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

const (
	// pageSize is the number of keys that an S3 server lists in one reply.
	pageSize = 1000
	// maxOwners bounds the other sessions whose objects one use or one Keep extends.
	maxOwners = 8
)

// A holding is what one owner has of one content.
type holding struct {
	base    string
	entries []store.Info // the base key and the copies that have no marker, newest first
	marked  bool         // there is a marker, so a DELETE may be on its way to the base key
}

// doomed reports whether an entry may be deleted at any moment, whatever its age.
func (h holding) doomed(entry store.Info) bool { return h.marked && entry.Key == h.base }

// newest returns the newest entry that is not doomed.
func (h holding) newest() (store.Info, bool) {
	if i := slices.IndexFunc(h.entries, func(e store.Info) bool { return !h.doomed(e) }); i >= 0 {
		return h.entries[i], true
	}
	return store.Info{}, false
}

// A listing is what the store holds of one content.
type listing struct {
	entries []store.Info    // every owner's, leaving out hidden copies, newest first
	marked  map[string]bool // by base key
	garbled bool            // a key did not parse, and may be anyone's marker
	partial bool            // only one owner's keys were listed
}

func newListing(keys []store.Info) listing {
	l, hidden := listing{marked: make(map[string]bool)}, make(map[string]bool)
	for _, info := range keys {
		switch key, ours := layout.Parse(info.Key); {
		case !ours:
			l.garbled = true
		case key.Role == layout.Marker:
			l.marked[key.Base] = true
			if copyKey, ok := layout.HiddenBy(info.Key); ok {
				hidden[copyKey] = true
			}
		default:
			l.entries = append(l.entries, info)
		}
	}
	l.entries = slices.DeleteFunc(l.entries, func(e store.Info) bool { return hidden[e.Key] })
	slices.SortStableFunc(l.entries, func(a, b store.Info) int { return b.Modified.Compare(a.Modified) })
	return l
}

// of returns one owner's part of the listing, cut to the entries that are worth trying.
func (l listing) of(base string) holding {
	h := holding{base: base, marked: l.garbled || l.marked[base]}
	for _, e := range l.entries {
		if len(h.entries) < maxTried && layout.BaseOf(e.Key) == base {
			h.entries = append(h.entries, e)
		}
	}
	return h
}

// readable returns the entries to read from, in order: the owner's own, and then others'.
func (l listing) readable(base string) []store.Info {
	entries := l.of(base).entries
	limit := len(entries) + maxTried
	for _, e := range l.entries {
		if len(entries) < limit && layout.BaseOf(e.Key) != base {
			entries = append(entries, e)
		}
	}
	return entries
}

// reliedOn returns the holdings that must last for an owner to go on reading the
// content: its own, or else the tenant's. Failing both, it returns those of several
// sessions, because any one of them may be erased.
func (l listing) reliedOn(base string) []holding {
	for _, base := range []string{base, layout.ContentOf(base)} {
		if h := l.of(base); len(h.entries) > 0 {
			return []holding{h}
		}
	}
	var holdings []holding
	for _, e := range l.entries {
		base := layout.BaseOf(e.Key)
		if len(holdings) < maxOwners && !slices.ContainsFunc(holdings, func(h holding) bool { return h.base == base }) {
			holdings = append(holdings, l.of(base))
		}
	}
	return holdings
}

// nextDue returns the object whose age decides when a use must next renew something.
// It takes the newest object of each holding that is relied on, and returns the oldest
// of those. It reports false if there is no such holding, or one has only a doomed entry.
func (l listing) nextDue(base string) (due store.Info, ok bool) {
	for _, h := range l.reliedOn(base) {
		newest, found := h.newest()
		if !found {
			return store.Info{}, false
		}
		if !ok || newest.Modified.Before(due.Modified) {
			due, ok = newest, true
		}
	}
	return due, ok
}

// largest returns the size of the largest entry.
func (l listing) largest() (size int64) {
	for _, e := range l.entries {
		size = max(size, e.Size)
	}
	return size
}

// list returns the listing of every owner's objects of one content.
func (s *Store) list(ctx context.Context, base string) (listing, error) {
	keys, _, err := s.keys(ctx, layout.ContentOf(base), 0)
	return newListing(keys), err
}

// listOwn is [Store.list] for a caller that needs only one owner's objects. An image
// that thousands of sessions hold then costs it three requests, however many they are.
func (s *Store) listOwn(ctx context.Context, base string) (listing, error) {
	prefixes := layout.SessionPrefixes(base)
	if prefixes == nil {
		return s.list(ctx, base)
	}
	keys, whole, err := s.keys(ctx, layout.ContentOf(base), pageSize)
	if whole || err != nil {
		return newListing(keys), err
	}
	// Markers are listed last. One is written before its object is deleted, so in
	// this order no listing misses both.
	keys = nil
	for _, prefix := range prefixes {
		more, _, err := s.keys(ctx, prefix, 0)
		if err != nil {
			return listing{}, err
		}
		keys = append(keys, more...)
	}
	l := newListing(keys)
	l.partial = true
	return l, nil
}

// keys lists a prefix. Unless limit is 0, it stops at that many keys, and then
// reports that they may not be the whole.
func (s *Store) keys(ctx context.Context, prefix string, limit int) (keys []store.Info, whole bool, err error) {
	for info, err := range s.Backend.List(ctx, prefix) {
		if err != nil {
			return nil, false, err
		}
		if keys = append(keys, info); len(keys) == limit {
			return keys, false, nil
		}
	}
	return keys, true, nil
}

// learn remembers what a listing shows of one content, for the owner of a base key.
func (s *Store) learn(start inquiry, base string, l listing) {
	if len(l.entries) == 0 {
		s.presence.missed(start, base)
		s.live.sightings.Remove(base)
		return
	}
	s.presence.found(start, l.entries[0].Key)
	if due, ok := l.nextDue(base); ok {
		s.live.note(base, due, proof{})
	}
}
