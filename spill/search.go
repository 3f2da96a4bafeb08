package spill

import (
	"cmp"
	"context"

	"github.com/pannier/pannier/errcode"
)

// A SearchResult is the next matches of a [Query].
type SearchResult struct {
	Lines   []Line `json:"lines"`
	Matches int64  `json:"matches"` // how many matching lines Lines holds, whole or in parts

	// Searching again from NextOffset finds each later match once. EOF says
	// that there are none, because the search has reached the end.
	NextOffset int64 `json:"nextOffset"`
	EOF        bool  `json:"eof"`

	Occurrences int64 `json:"occurrences,omitempty"` // how many matches Lines shows, since a line can hold several

	Skipped    int64 `json:"skipped,omitempty"`    // the earlier matches that Last left out
	ContextCut bool  `json:"contextCut,omitempty"` // some lines of context did not fit
	TimedOut   bool  `json:"timedOut,omitempty"`   // the search stopped at its context's deadline
}

// A Line is a matching line, or context for one. With OnlyMatching, it is one match.
type Line struct {
	Number int64 `json:"line"`
	Match  bool  `json:"match"`

	// Text is valid UTF-8 with no NUL and no line ending. A long line comes as
	// several Lines with Clipped set, each the part around some of its matches.
	Text    string `json:"text"`
	Offset  int64  `json:"offset"` // of Text's first byte in the spill
	Clipped bool   `json:"clipped,omitempty"`
	Lossy   bool   `json:"lossy,omitempty"` // as in a [Page]
}

// Search returns the next matching lines, within a byte budget and sized for a
// model or a UI. It stops fetching once it has enough. If any match is left,
// the result holds at least one, with as much context as fits.
//
// If ctx reaches its deadline, Search returns what it has found, with TimedOut
// and a cursor. Only if the cursor has not moved does it return the error as well.
func (s *Store) Search(ctx context.Context, as Scope, loc Locator, q Query) (SearchResult, error) {
	search, err := s.search(ctx, as, loc, q, true)
	if err != nil {
		return SearchResult{}, err
	}
	return newCollector(search, s.budget(q)).collect()
}

// budget returns the bytes that the result of a query may take.
func (s *Store) budget(q Query) int { return min(cmp.Or(q.MaxBytes, s.limits.PageBytes), maxPageBytes) }

// errInvertedMatches refuses a search that is inverted and also asks for the matches themselves.
func errInvertedMatches() error {
	return errcode.New(errcode.SpillBadRequest, "an inverted search selects lines with no match, so it has no matches to list or tally")
}

// Count returns the number of matching lines.
func (s *Store) Count(ctx context.Context, as Scope, loc Locator, q Query) (int64, error) {
	q.Context, q.Before, q.After = 0, 0, 0
	search, err := s.search(ctx, as, loc, q, false)
	if err != nil {
		return 0, err
	}
	err = search.run(func([]span, span) error { return nil })
	return search.matches, err
}
