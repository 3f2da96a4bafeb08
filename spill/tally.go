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
	tally, err := s.tally(ctx, as, loc, q, true)
	room := s.budget(q)
	for i, value := range tally.Values {
		if room -= len(value.Text) + lineCost; room < 0 && i > 0 {
			tally.Values = tally.Values[:i]
			break
		}
	}
	return tally, err
}

// tally counts matches. Only if byValue is set does it also count each distinct one.
func (s *Store) tally(ctx context.Context, as Scope, loc Locator, q Query, byValue bool) (Tally, error) {
	if byValue && q.Invert {
		return Tally{}, errInvertedMatches()
	}
	q.Context, q.Before, q.After, q.OnlyMatching = 0, 0, 0, true
	search, err := s.search(ctx, as, loc, q, false)
	if err != nil {
		return Tally{}, err
	}
	c := counter{search: search, byValue: byValue, memory: tallyMemory, index: map[string]int{}, tally: Tally{Values: []TallyValue{}}}
	next, _, err := c.next(c.run(c.addLine))
	if err != nil {
		return Tally{}, err
	}
	tally := c.tally
	tally.NextOffset, tally.EOF, tally.Lines, tally.Distinct = next, next == c.text.size, c.matches, int64(len(tally.Values))
	slices.SortFunc(tally.Values, func(a, b TallyValue) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Text, b.Text))
	})
	return tally, nil
}

// A counter builds a tally from a search's lines.
type counter struct {
	*search
	tally   Tally
	byValue bool
	memory  int            // what is left for new values
	index   map[string]int // of each text in the tally's values
}

func (c *counter) addLine(_ []span, line span) (err error) {
	if !c.Invert {
		err = c.eachOccurrence(line, func(o occurrence) error {
			c.tally.Occurrences++
			c.cursor = o.end
			if c.byValue && !c.add(o, line.number) {
				c.tally.Untallied++
			}
			return nil
		})
	}
	if err == nil {
		c.cursor = line.end + 1
	}
	return err
}

// add counts an occurrence under its text, and reports whether there was room to.
func (c *counter) add(o occurrence, line int64) bool {
	text, _, clipped := view{dropEscapes: !c.AsStored}.match(o, maxLineWidth)
	if clipped {
		text += "…"
	}
	i, known := c.index[text]
	if !known {
		if c.memory -= len(text) + tallyOverhead; c.memory < 0 {
			return false
		}
		i, c.index[text] = len(c.index), len(c.index)
		c.tally.Values = append(c.tally.Values, TallyValue{Text: text, FirstLine: line})
	}
	c.tally.Values[i].Count++
	c.tally.Values[i].LastLine = line
	return true
}
