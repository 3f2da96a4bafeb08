package spill

import (
	"bytes"
	"errors"

	"github.com/pannier/pannier/internal/text/shown"
)

// The parts of a long line share about sharedWidth bytes, but each
// shows at least leastWidth bytes around its match.
const (
	sharedWidth = 2880
	leastWidth  = 120
)

// eachPart calls take with what a result shows of a matching line: the line, the
// parts of it around its matches, or the matches alone.
func (c *collector) eachPart(at span, take func(Line) error) error {
	if c.OnlyMatching {
		return c.eachOccurrence(at, func(o occurrence) error {
			match := Line{Number: at.number, Match: true, Offset: o.start}
			match.Text, match.Lossy, match.Clipped = c.view.match(o, c.width)
			err := take(match)
			if err == nil {
				c.passed(o)
			}
			return err
		})
	}
	line, err := c.lineStart(at)
	switch {
	case err != nil:
		return err
	case c.Invert:
		return take(line)
	case line.Clipped || at.start < c.Offset:
		return c.allParts(at, line, take)
	}
	var count int64
	if err := c.eachOccurrence(at, func(occurrence) error { count++; return nil }); err != nil {
		return err
	}
	if err = take(line); err == nil {
		c.result.Occurrences += count
	}
	return err
}

// allParts takes as many parts of a long line as show all its matches. The more
// matches there are, the shorter the parts. If the pattern matches only empty
// text, it takes the line's start.
func (c *collector) allParts(at span, start Line, take func(Line) error) error {
	count := 0
	err := c.eachOccurrence(at, func(occurrence) error {
		if count++; count == sharedWidth/leastWidth {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if count == 0 {
		start.Clipped = true
		return take(start)
	}
	shownTo := at.start
	return c.eachOccurrence(at, func(o occurrence) error {
		if o.end > shownTo {
			rest := at
			rest.start = min(shownTo, o.start)
			part, end, err := c.clip(rest, o, min(c.width, sharedWidth/count+len(o.stored)))
			if err != nil {
				return err
			}
			part.Clipped, shownTo = true, end
			if err := take(part); err != nil {
				return err
			}
		}
		c.passed(o)
		return nil
	})
}

// lineStart returns a line, or its start if it is long. A short line that carriage
// returns redraw, such as a progress bar, is given as it was drawn last.
func (c *collector) lineStart(at span) (Line, error) {
	if !c.AsStored && at.end-at.start <= c.view.reach(c.width) {
		raw, err := c.text.appendBytes(nil, at.start, at.end)
		if text, loss := shown.Line(raw); len(text) <= c.width || err != nil {
			return Line{Number: at.number, Match: at.match, Text: text, Offset: at.start, Clipped: loss.Redrawn, Lossy: loss.Replaced}, err
		}
	}
	line, _, err := c.clip(at, occurrence{start: at.start, end: at.start}, c.width)
	return line, err
}

// clip returns at most width bytes of a line, with an occurrence in their middle
// unless the line ends too soon after it. It also returns where they end.
func (c *collector) clip(at span, o occurrence, width int) (Line, int64, error) {
	reach := c.view.reach(width)
	from, to := max(at.start, o.start-reach), min(at.end, o.start+reach)
	raw, err := c.text.appendBytes(nil, from, to)
	if err != nil {
		return Line{}, 0, err
	}
	if to == at.end {
		raw = bytes.TrimSuffix(raw, []byte{'\r'})
	}
	whole := len(raw)
	start, end := min(int(o.start-from), whole), int(min(o.end-from, int64(whole)))
	skip := 0
	if !c.AsStored { // as shown, a carriage return ends a line
		skip = bytes.LastIndexByte(raw[:start], '\r') + 1
		if i := bytes.IndexByte(raw[end:], '\r'); i >= 0 && end+i > 0 {
			raw = raw[:end+i]
		}
	}
	lead := max((width-c.view.width(raw[start:end]))/2, width-c.view.width(raw[start:]))
	skip += c.view.fitTail(raw[skip:start], lead)
	stop := skip + c.view.fitHead(raw[skip:], width)

	line := Line{Number: at.number, Match: at.match, Offset: from + int64(skip)}
	line.Clipped = line.Offset > at.start || stop < whole || to < at.end
	line.Text, line.Lossy = c.view.text(raw[skip:stop])
	return line, from + int64(stop), nil
}

// match returns at most width bytes of an occurrence's text, without the
// carriage return that $ takes with it at the end of a line.
func (v view) match(o occurrence, width int) (text string, lossy, clipped bool) {
	raw := bytes.TrimSuffix(o.stored, []byte{'\r'})
	n := v.fitHead(raw, width)
	text, lossy = v.text(raw[:n])
	return text, lossy, n < len(raw)
}
