package spill

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

const (
	// tallyMemory bounds the distinct matches that a tally holds, counting
	// tallyOverhead for each beside its text.
	tallyMemory   = 4 << 20
	tallyOverhead = 96
)

// A Tally counts the matches of a [Query].
type Tally struct {
	Lines       int64 `json:"lines"`       // that match
	Occurrences int64 `json:"occurrences"` // matches that are not empty, of which a line can hold several

	// Values are the distinct matches, the most frequent first, as many as fit
	// the query's MaxBytes. Distinct is how many there were.
	Values   []TallyValue `json:"values"`
	Distinct int64        `json:"distinct"`

	// Untallied is how many occurrences are in no value, because they were new
	// when the tally's 4 MiB of memory was full. The values' counts are exact.
	Untallied int64 `json:"untallied,omitempty"`

	// EOF says that the whole text was counted. If the query's MaxMatches or the
	// context's deadline stopped the count, it can go on from NextOffset.
	NextOffset int64 `json:"nextOffset"`
	EOF        bool  `json:"eof"`
}

// A TallyValue is one distinct match. Matches longer than 1 KiB are told apart
// by their start, and Text then ends in an ellipsis.
type TallyValue struct {
	Text      string `json:"text"`
	Count     int64  `json:"count"`
	FirstLine int64  `json:"firstLine"`
	LastLine  int64  `json:"lastLine"`
}

// Tally counts how often each distinct match occurs, as grep -o | sort | uniq -c
// would. If ctx reaches its deadline, it returns the counts so far and a cursor.
func (s *Store) Tally(ctx context.Context, as Scope, loc Locator, q Query) (Tally, error) {
	if q.Invert {
		return Tally{}, errInvertedMatches()
	}
	tally, err := s.tally(ctx, as, loc, q, tallyMemory)
	room := s.budget(q)
	for i, value := range tally.Values {
		if room -= len(value.Text) + lineCost; room < 0 && i > 0 {
			tally.Values = tally.Values[:i]
			break
		}
	}
	return tally, err
}

// tally counts matches, and keeps as many distinct ones as fit in memory bytes.
func (s *Store) tally(ctx context.Context, as Scope, loc Locator, q Query, memory int) (Tally, error) {
	q.Context, q.Before, q.After, q.OnlyMatching = 0, 0, 0, true
	search, err := s.search(ctx, as, loc, q, false)
	if err != nil {
		return Tally{}, err
	}
	defer search.text.release()
	c := counter{search: search, memory: memory, index: map[string]int{}}
	c.Values, c.NextOffset = []TallyValue{}, search.Offset
	switch err := search.run(c.addLine); {
	case search.timedOut(err) && max(c.NextOffset, search.reached) > q.Offset:
		c.NextOffset = max(c.NextOffset, search.reached)
	case err != nil:
		return Tally{}, err
	case !search.limited():
		c.NextOffset = search.text.size
	}
	c.NextOffset = min(c.NextOffset, search.text.size)
	c.EOF, c.Lines, c.Distinct = c.NextOffset == search.text.size, search.matches, int64(len(c.Values))
	slices.SortFunc(c.Values, func(a, b TallyValue) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Text, b.Text))
	})
	return c.Tally, nil
}

// A counter builds a tally from a search's lines.
type counter struct {
	Tally
	search *search
	memory int            // what is left for new values
	index  map[string]int // of each text in Values
}

func (c *counter) addLine(_ []span, line span) (err error) {
	if !c.search.Invert {
		err = c.search.eachOccurrence(line, func(o occurrence) error {
			c.add(o, line.number)
			return nil
		})
	}
	if err == nil {
		c.NextOffset = line.end + 1
	}
	return err
}

func (c *counter) add(o occurrence, line int64) {
	c.Occurrences++
	c.NextOffset = o.end
	if c.memory <= 0 && len(c.Values) == 0 { // a mere count needs no match's text
		c.Untallied++
		return
	}
	text, _, clipped := view{dropEscapes: !c.search.AsStored}.match(o, maxLineWidth)
	if clipped {
		text += "…"
	}
	i, known := c.index[text]
	if !known {
		if c.memory -= len(text) + tallyOverhead; c.memory < 0 {
			c.Untallied++
			return
		}
		i, c.index[text] = len(c.Values), len(c.Values)
		c.Values = append(c.Values, TallyValue{Text: text, FirstLine: line})
	}
	c.Values[i].Count++
	c.Values[i].LastLine = line
}
