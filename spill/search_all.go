package spill

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/ordered"
	"github.com/pannier/pannier/internal/storage/layout"
)

const (
	// openAhead is how many spills a search of a session opens at once. Opening a
	// small one fetches all of it.
	openAhead = 64
	// leastRoom is the part of the budget that must be left to search another spill.
	leastRoom = 256
)

// A SessionResult is the next matches of a [Query] in all of a scope's spills.
type SessionResult struct {
	Spills  []Matches `json:"spills"`  // those with matches, newest first
	Matches int64     `json:"matches"` // how many matching lines they hold

	Searched int `json:"searched"` // the spills searched to their end, in this call and those before it
	Total    int `json:"total"`

	// Cursor says where to search on. It is empty once all has been searched.
	Cursor string `json:"cursor,omitempty"`

	Damaged    []Locator `json:"damaged,omitempty"` // spills that could not be searched
	ContextCut bool      `json:"contextCut,omitempty"`
	TimedOut   bool      `json:"timedOut,omitempty"`
}

// Matches are the lines that a search found in one spill.
type Matches struct {
	Locator Locator `json:"locator"`
	Lines   []Line  `json:"lines"`
}

// SearchAll is [Store.Search] over all that a scope may read, newest first. The
// cursor is empty, or that of the result before. The query's MaxBytes bounds what
// [GrepFormat.FormatAll] prints, and it may have no Offset or Last.
//
// SearchAll renews nothing, or else one search would keep a whole session alive.
func (s *Store) SearchAll(ctx context.Context, as Scope, q Query, cursor string) (SessionResult, error) {
	if q.Offset != 0 || q.Last != 0 {
		return SessionResult{}, errcode.New(errcode.SpillBadRequest, "offset and last need a locator; a search of a whole session goes on from a cursor")
	}
	search, err := newSearch(q, true)
	if err != nil {
		return SessionResult{}, err
	}
	stops, total, err := s.stopsFrom(ctx, as, cursor)
	if err != nil {
		return SessionResult{}, err
	}
	result := SessionResult{Spills: []Matches{}, Searched: total - len(stops), Total: total}
	room, moved := s.budget(q), false
	for at := range s.openInOrder(ctx, stops) {
		heading := len(at.locator) + 1
		if result.Matches > 0 && (room < heading+leastRoom || search.MaxMatches == 0) {
			result.Cursor = at.String()
			break
		}
		var found SearchResult
		err := at.err
		if err == nil {
			search.Offset = at.offset
			c := newCollector(search.over(at.text), room-heading)
			found, err = c.collect()
			if found.Matches > 0 {
				result.Spills = append(result.Spills, Matches{at.locator, found.Lines})
				result.Matches += found.Matches
				result.ContextCut = result.ContextCut || found.ContextCut
				room, search.MaxMatches = c.room, search.MaxMatches-c.parts
			}
		}
		switch {
		case errors.Is(err, errcode.SpillDigestMismatch):
			result.Damaged = append(result.Damaged, at.locator)
		case errors.Is(err, errcode.SpillNotFound): // it was erased after the listing
		case err != nil && (!moved || !errors.Is(ctx.Err(), context.DeadlineExceeded)):
			return SessionResult{}, err
		case !found.EOF:
			at.offset = max(at.offset, found.NextOffset)
			result.Cursor, result.TimedOut = at.String(), err != nil || found.TimedOut
			return result, nil
		}
		result.Searched++
		moved = true
	}
	return result, nil
}

// A place is what a cursor holds: a position in the search of a session. It names a spill
// by its time and id, and not by its rank, so it stays right while other spills come and go.
type place struct {
	saved  int64  // in Unix milliseconds
	tag    uint64 // the start of the id
	offset int64  // in the spill
}

const placeFormat = "%x.%x.%x"

func (p place) String() string { return fmt.Sprintf(placeFormat, p.saved, p.tag, p.offset) }

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(other.saved, p.saved), cmp.Compare(p.tag, other.tag))
}

// A stop is one spill on the way through a session.
type stop struct {
	place
	locator Locator
	text    *text // openInOrder sets text or err
	err     error
}

// stopsFrom returns the spills that are left to search from a cursor on, and how
// many there are in all. A text that several sessions hold counts once.
func (s *Store) stopsFrom(ctx context.Context, as Scope, cursor string) (stops []stop, total int, err error) {
	var from place
	if _, err := fmt.Sscanf(cursor, placeFormat, &from.saved, &from.tag, &from.offset); cursor != "" && (err != nil || from.offset < 0) {
		return nil, 0, errcode.New(errcode.SpillBadRequest, "the cursor must be copied exactly from the last result")
	}
	entries, err := s.List(ctx, as)
	seen := make(map[layout.Digest]bool)
	for _, e := range entries {
		_, id, _ := e.Locator.split() // a listed locator is well formed
		if seen[id] {
			continue
		}
		seen[id] = true
		at := place{saved: e.Saved.UnixMilli(), tag: binary.BigEndian.Uint64(id[:])}
		if cursor != "" && at.tag == from.tag {
			at = from // even if it has been renewed since
		}
		if cursor == "" || at.compare(from) >= 0 {
			stops = append(stops, stop{place: at, locator: e.Locator})
		}
	}
	slices.SortFunc(stops, func(a, b stop) int { return a.compare(b.place) })
	return stops, len(seen), err
}

// openInOrder yields each stop with its text, and opens the next ones meanwhile.
func (s *Store) openInOrder(ctx context.Context, stops []stop) iter.Seq[stop] {
	return func(yield func(stop) bool) {
		var queue ordered.Queue[stop]
		defer queue.Drain()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for len(stops) > 0 || queue.Len() > 0 {
			for ; len(stops) > 0 && queue.Len() < openAhead; stops = stops[1:] {
				at := stops[0]
				queue.Go(func() stop {
					ns, id, _ := at.locator.split()
					at.text = &text{ctx: ctx, store: s, at: address{id: id, sessions: []string{ns}}}
					at.err = at.text.find(nil)
					return at
				})
			}
			if !yield(queue.Next()) {
				return
			}
		}
	}
}
