package spill

import (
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

	// Occurrences is how many matches Lines shows, of which a line can hold
	// several. It is counted only for OnlyMatching and ForModel.
	Occurrences int64 `json:"occurrences,omitempty"`

	Skipped    int64 `json:"skipped,omitempty"`    // the earlier matches that Last left out
	ContextCut bool  `json:"contextCut,omitempty"` // some lines of context did not fit
	TimedOut   bool  `json:"timedOut,omitempty"`   // the search stopped at its context's deadline
}

// A Line is a matching line, or context for one. With OnlyMatching, it is one match.
type Line struct {
	Number int64 `json:"line"`
	Match  bool  `json:"match"`

	// Text is valid UTF-8 with no NUL and no line ending. If the line is long,
	// Clipped is set, and Text is the part around the first match, or its start.
	Text    string `json:"text"`
	Offset  int64  `json:"offset"` // of Text's first byte in the spill
	Clipped bool   `json:"clipped,omitempty"`
	Lossy   bool   `json:"lossy,omitempty"` // as in a [Page]

	// MoreMatches says that a clipped line matches again after Text. A query
	// with OnlyMatching or ForModel gives those matches too.
	MoreMatches bool `json:"moreMatches,omitempty"`
}

// Search returns the next matching lines, within a byte budget and sized for a
// model or a UI. It stops fetching once it has enough. If any match is left,
// the result holds at least one, with as much context as fits.
//
// If ctx reaches its deadline, Search returns what it has found, with TimedOut
// and a cursor. If that is nothing, it returns the error as well, unless the
// query is ForModel and the cursor has moved.
func (s *Store) Search(ctx context.Context, as Scope, loc Locator, q Query) (SearchResult, error) {
	if q.OnlyMatching {
		if q.Invert {
			return SearchResult{}, errInvertedMatches()
		}
		q.Context, q.Before, q.After = 0, 0, 0
	}
	search, err := s.search(ctx, as, loc, q)
	if err != nil {
		return SearchResult{}, err
	}
	defer search.text.release()
	c := newCollector(search)
	err = search.run(c.add)

	result, size := c.result, search.text.size
	switch {
	case search.timedOut(err):
		result.TimedOut, result.NextOffset = true, max(c.cursor, search.reached)
		if result.Matches > 0 || q.ForModel && result.NextOffset > q.Offset {
			err = nil
		}
	case err != nil:
		return SearchResult{}, err
	case c.full || search.limited():
		result.NextOffset = c.cursor
	default:
		result.NextOffset = size
	}
	result.NextOffset = min(result.NextOffset, size)
	result.EOF = result.NextOffset == size
	return result, err
}

func errInvertedMatches() error {
	return errcode.New(errcode.SpillBadRequest, "an inverted search selects lines with no match, so it has no matches to list or tally")
}

// Count returns the number of matching lines.
func (s *Store) Count(ctx context.Context, as Scope, loc Locator, q Query) (int64, error) {
	q.Context, q.Before, q.After, q.ForModel = 0, 0, 0, false
	search, err := s.search(ctx, as, loc, q)
	if err != nil {
		return 0, err
	}
	defer search.text.release()
	err = search.run(func([]span, span) error { return nil })
	return search.matches, err
}
