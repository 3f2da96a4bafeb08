package spill

import "slices"

const (
	// lineCost is the room that is kept for what is printed around a line's text: its number and offset.
	lineCost = 64
	// leastCost is charged for even the shortest line, which bounds their number.
	leastCost = 8
	// maxLineWidth is the most that a result shows of a line in one piece.
	maxLineWidth = 1 << 10
)

// A collector turns a search's lines into a result that fits a budget.
type collector struct {
	*search
	view  view
	room  int // what is left of the budget
	width int // the most that is shown of a line in one piece

	result SearchResult
	parts  int64 // how many of the result's Lines match
}

func newCollector(s *search, room int) *collector {
	s.Before = min(s.Before, room/leastCost+1) // more could never be shown
	return &collector{
		search: s, view: view{dropEscapes: !s.AsStored},
		room: room, width: max(8, min(maxLineWidth, room/2-lineCost)),
		result: SearchResult{Lines: []Line{}, Skipped: s.skipped},
	}
}

// collect runs the search until the result is full.
func (c *collector) collect() (SearchResult, error) {
	next, timedOut, err := c.next(c.run(c.add))
	if err != nil && !timedOut {
		return SearchResult{}, err
	}
	c.result.NextOffset, c.result.EOF, c.result.TimedOut = next, next == c.text.size, timedOut
	return c.result, err
}

// add takes a matching line with the context before it, or a line of context
// that follows one. It returns errEnough once the result is full.
func (c *collector) add(before []span, at span) error {
	if !at.match {
		return c.addAfter(at)
	}
	first := true
	err := c.eachPart(at, func(part Line) error {
		if err := c.addMatch(before, part); err != nil {
			return err
		}
		if first {
			c.result.Matches++
		}
		before, first = nil, false
		return nil
	})
	if err == nil {
		c.cursor = at.end + 1
	}
	return err
}

// addMatch takes a match together with the context before it, or neither, so
// that the next result starts with both. The first match is always taken, and
// its context gives way to leave half the budget for what follows.
func (c *collector) addMatch(before []span, match Line) error {
	first := c.parts == 0
	if !c.spend(match) && !first || c.parts == c.MaxMatches {
		return errEnough
	}
	group := []Line{match}
	reserve := c.room / 2
	// Nearest first, so that it is the farthest context that is left out.
	for _, at := range slices.Backward(before) {
		context, err := c.lineStart(at)
		if err != nil {
			return err
		}
		if first && c.room-c.cost(context) < reserve {
			c.result.ContextCut = true
			break
		}
		if !c.spend(context) {
			return errEnough
		}
		group = append(group, context)
	}
	slices.Reverse(group)
	c.result.Lines = append(c.result.Lines, group...)
	c.parts++
	return nil
}

func (c *collector) addAfter(at span) error {
	context, err := c.lineStart(at)
	if err != nil {
		return err
	}
	if !c.spend(context) {
		c.result.ContextCut = true
		return errEnough
	}
	c.result.Lines = append(c.result.Lines, context)
	return nil
}

// passed counts an occurrence that the result shows, and moves the cursor past it.
func (c *collector) passed(o occurrence) {
	c.result.Occurrences++
	c.cursor = o.end
}

// spend charges a line to the budget, and reports whether there was room.
func (c *collector) spend(line Line) bool {
	c.room -= c.cost(line)
	return c.room >= 0
}

func (c *collector) cost(line Line) int {
	printed := len(GrepFormat{LineNumbers: true}.Format([]Line{line}))
	if c.hasContext() {
		printed += len(separator)
	}
	return max(printed, leastCost)
}
