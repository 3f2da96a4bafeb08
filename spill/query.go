package spill

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math"
	"unicode/utf8"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/text/match"
)

// maxRemembered bounds the lines that a search remembers, as context or as the
// last matches.
const maxRemembered = 100_000

// A Query selects lines as grep does. Its defaults are those that suit a model.
//
// A line matches if it does as it is stored, or as it is shown: without terminal
// escapes, with the escapes of JSON strings decoded, and with the text between
// carriage returns as lines of their own.
//
// Memory is bounded whatever the text. The price is that in a line longer than
// 1 MiB, only matches of up to 64 KiB are sure to be found.
type Query struct {
	// Pattern is in RE2 syntax, and at most 8 KiB. Each line of it is an
	// alternative. $ also matches before a \r that ends the line.
	Pattern    string
	Fixed      bool // Pattern is plain text
	IgnoreCase bool // by Unicode's simple case folding
	Word       bool // match only whole words, as with grep -w
	Invert     bool // select the lines that do not match, as with grep -v

	// AsStored matches only the stored bytes, and keeps terminal escapes in the results.
	AsStored bool

	Context       int  // lines to add before and after each match
	Before, After int  // lines of context on one side, in place of Context unless 0
	OnlyMatching  bool // give each match in place of its line, as with grep -o

	Offset int64 // where to start, such as a result's NextOffset

	// MaxMatches, unless it is 0, stops the search after so many matching lines.
	// Where a line's matches are given one by one, it counts those.
	MaxMatches int64

	// Last, unless it is 0, skips all but the last so many matches, counted in the
	// same way. It reads the whole text.
	Last int

	// MaxBytes bounds a result as [GrepFormat.Format] prints it. It is the store's
	// PageBytes by default.
	MaxBytes int
}

// A search is a query running over a text.
type search struct {
	Query
	text    *text
	pattern *match.Pattern
	paged   bool // the result has a budget, so a long line comes in parts
	mayStop bool // the search is likely to end before the text does

	matches int64 // the matching lines so far
	skipped int64 // the matches that Last has left out
	cursor  int64 // the offset after the last match that was taken; run's caller advances it
	reached int64 // run has emitted every match before this offset
	stopped bool  // run ended before the text did, because it had enough
}

// newSearch checks a query, and returns a search that has no text yet.
func newSearch(q Query, paged bool) (search, error) {
	if min(q.Context, q.Before, q.After, q.Last, q.MaxBytes) < 0 || min(q.MaxMatches, q.Offset) < 0 ||
		max(q.Context, q.Before, q.After, q.Last) > maxRemembered {
		return search{}, errcode.New(errcode.SpillBadRequest,
			"no number in a search can be negative, and context and last are at most %d lines", maxRemembered)
	}
	pattern, err := match.Compile(q.Pattern, match.Options{Fixed: q.Fixed, IgnoreCase: q.IgnoreCase, Word: q.Word, AsShown: !q.AsStored})
	if err != nil {
		return search{}, errcode.New(errcode.SpillBadRequest,
			"the pattern cannot be used: %v; write it in RE2 syntax, which has no lookaround or backreferences, or search for it as a fixed string", err)
	}
	s := search{Query: q, pattern: pattern, paged: paged, mayStop: paged || q.MaxMatches > 0}
	s.Before, s.After = cmp.Or(q.Before, q.Context), cmp.Or(q.After, q.Context)
	s.MaxMatches = cmp.Or(q.MaxMatches, math.MaxInt64)
	if paged && q.OnlyMatching {
		if s.Before, s.After = 0, 0; q.Invert {
			return search{}, errInvertedMatches()
		}
	}
	return s, nil
}

// over returns the same search over a text.
func (s search) over(t *text) *search {
	t.history = wholeLine/chunkSize + 2 // so that a line just matched need not be fetched again
	s.text = t
	return &s
}

// search checks a query and opens its text.
func (s *Store) search(ctx context.Context, as Scope, loc Locator, q Query, paged bool) (*search, error) {
	checked, err := newSearch(q, paged)
	if err != nil {
		return nil, err
	}
	t, err := s.open(ctx, as, loc)
	if err != nil {
		return nil, err
	}
	search := checked.over(t)
	return search, search.skipToLast()
}

func (s *search) hasContext() bool { return s.Before > 0 || s.After > 0 }

// limited reports whether the search has all the matching lines it may have.
func (s *search) limited() bool { return s.matches == s.MaxMatches }

// splitsLines reports whether a line's matches may be given one by one, so that
// a cursor may point inside a line.
func (s *search) splitsLines() bool { return (s.OnlyMatching || s.paged) && !s.Invert }

// next returns where to search on, given the error of run. Reaching the deadline of
// the search's context is no error, as long as the search has moved.
func (s *search) next(err error) (offset int64, timedOut bool, _ error) {
	offset = s.text.size
	if timedOut = err != nil && errors.Is(s.text.ctx.Err(), context.DeadlineExceeded); timedOut {
		if offset = max(s.Offset, s.cursor, s.reached); offset > s.Offset {
			err = nil
		}
	} else if s.stopped || s.limited() {
		offset = max(s.Offset, s.cursor)
	}
	return min(offset, s.text.size), timedOut, err
}

// run calls emit for each line to show, in order. A match comes with the
// context that leads up to it. Emit may return errEnough.
func (s *search) run(emit func(before []span, line span) error) error {
	var before []span
	after := 0
	scanner := scanner{text: s.text, pattern: s.pattern, every: s.hasContext() || s.Invert, mayStop: s.mayStop}
	scanner.report = func(line span) (err error) {
		switch line.match = line.match != s.Invert; {
		case line.match && !s.limited():
			s.matches++
			err = emit(before, line)
			before, after = before[:0], s.After
		case after > 0:
			line.match = false // as with grep, what follows the last match is only context
			err = emit(nil, line)
			after--
		case s.Before > 0:
			before = append(before[max(0, len(before)+1-s.Before):], line)
		}
		if err == nil && s.limited() && after == 0 {
			return errEnough
		}
		return err
	}
	start, err := s.scanStart()
	if err != nil {
		return err
	}
	err = scanner.scan(start, s.Offset)
	if s.reached = scanner.line.start; s.splitsLines() {
		s.reached = scanner.line.from
	}
	if s.stopped = errors.Is(err, errEnough); s.stopped {
		return nil
	}
	return err
}

// scanStart returns where to start reading. To resume inside a line, that is a
// little before the cursor, so that ^ and \b do not take the cursor for an edge.
func (s *search) scanStart() (int64, error) {
	if !s.splitsLines() || s.Offset >= s.text.size {
		return s.Offset, nil
	}
	start := max(0, s.Offset-lookBack)
	lead, err := s.text.appendBytes(nil, start, s.Offset)
	skip := bytes.LastIndexByte(lead, '\n') + 1
	if skip == 0 && start > 0 {
		skip = characterStart(lead, utf8.UTFMax-1)
	}
	return start + int64(skip), err
}

// skipToLast moves Offset to just before the last matches and their context, if only those are wanted.
func (s *search) skipToLast() error {
	if s.Last == 0 {
		return nil
	}
	var starts []int64 // an offset to search from for each of the latest matches
	var total int64
	remember := func(start int64) {
		starts = append(starts[max(0, len(starts)+1-s.Last):], start)
		total++
	}
	all := *s
	all.After, all.MaxMatches, all.mayStop = 0, math.MaxInt64, false
	err := all.run(func(before []span, line span) error {
		start := line.start
		if len(before) > 0 {
			start = before[0].start
		}
		if !s.splitsLines() || !s.OnlyMatching && line.end-line.start <= maxLineWidth {
			remember(start)
			return nil
		}
		earlier := total
		err := s.eachOccurrence(line, func(o occurrence) error {
			remember(start)
			start = o.end
			return nil
		})
		if total == earlier && !s.OnlyMatching { // the line matches only empty text, as with ^
			remember(start)
		}
		return err
	})
	if s.skipped = total - int64(len(starts)); s.skipped > 0 {
		s.Offset = starts[0]
	}
	return err
}

// An occurrence is one match within a line.
type occurrence struct {
	start, end int64
	stored     []byte
}

// eachOccurrence calls f for each match in a line that is not empty. It reads a
// long line in pieces that overlap.
func (s *search) eachOccurrence(line span, f func(occurrence) error) error {
	t := s.text
	for from := line.from; from < line.end; {
		at, end := max(line.start, from-lookBack), min(line.end, from+wholeLine+pieceOverlap)
		piece, err := t.appendBytes(nil, at, end)
		if err != nil {
			return err
		}
		// A match that starts in the overlap is left to the next piece.
		more, resume := end < line.end, len(piece)
		if more {
			resume = characterStart(piece, len(piece)-pieceOverlap)
		}
		for start, end := range s.pattern.Matches(t.ctx, piece, int(from-at), more) {
			if start >= resume {
				break
			}
			if resume = max(resume, end); start < end {
				if err := f(occurrence{at + int64(start), at + int64(end), piece[start:end]}); err != nil {
					return err
				}
			}
		}
		if err := t.ctx.Err(); err != nil {
			return err
		}
		from = at + int64(resume)
	}
	return nil
}
