package spill

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
)

// GrepFormat says how [Store.Grep] writes lines.
type GrepFormat struct {
	LineNumbers bool // as with grep -n

	// Separators puts "--" between lines that are not adjacent, as grep does
	// when it is given any -C. In Grep, it is implied by a query's context.
	Separators bool
}

// Format returns the lines of a [SearchResult] as grep(1) would print them. A
// clipped line starts with a label that gives its offset.
func (f GrepFormat) Format(lines []Line) string {
	var out []byte
	var previous int64
	for _, line := range lines {
		out = f.appendNumber(f.appendSeparator(out, previous, line.Number), line.Number, line.Match)
		if line.Clipped {
			out = fmt.Appendf(out, "[part from offset %d] ", line.Offset)
		}
		out, previous = append(append(out, line.Text...), '\n'), line.Number
	}
	return string(out)
}

// FormatAll returns the lines of a [SessionResult], each spill's under its locator.
func (f GrepFormat) FormatAll(spills []Matches) string {
	var out []byte
	for _, s := range spills {
		out = fmt.Appendf(out, "%s\n%s", s.Locator, f.Format(s.Lines))
	}
	return string(out)
}

const separator = "--\n"

func (f GrepFormat) appendSeparator(out []byte, previous, number int64) []byte {
	if f.Separators && previous > 0 && number > previous+1 {
		return append(out, separator...)
	}
	return out
}

func (f GrepFormat) appendNumber(out []byte, number int64, match bool) []byte {
	if !f.LineNumbers {
		return out
	}
	if out = strconv.AppendInt(out, number, 10); match {
		return append(out, ':')
	}
	return append(out, '-')
}

// Grep writes all that a query selects to w as grep(1) would, and returns the
// number of matching lines. Lines are written whole and exactly as stored,
// however long, in bounded memory; [Store.Search] is the one for models.
func (s *Store) Grep(ctx context.Context, w io.Writer, as Scope, loc Locator, q Query, format GrepFormat) (int64, error) {
	search, err := s.search(ctx, as, loc, q, false)
	if err != nil {
		return 0, err
	}
	defer search.text.release()
	format.Separators = format.Separators || search.hasContext()
	p := printer{out: bufio.NewWriterSize(w, 64<<10), search: search, format: format}
	err = search.run(func(before []span, line span) error {
		for _, context := range before {
			if err := p.print(context); err != nil {
				return err
			}
		}
		return p.print(line)
	})
	return search.matches, cmp.Or(err, p.out.Flush())
}

// A printer writes the lines of a search whole, as they are stored.
type printer struct {
	out      *bufio.Writer // keeps its first error, and returns it from every later write
	search   *search
	format   GrepFormat
	previous int64 // the number of the line printed last
}

func (p *printer) print(line span) error {
	prefix := p.format.appendSeparator(p.out.AvailableBuffer(), p.previous, line.number)
	p.previous = line.number
	if p.search.OnlyMatching {
		return cmp.Or(p.write(prefix), p.printMatches(line))
	}
	if err := p.write(p.format.appendNumber(prefix, line.number, line.match)); err != nil {
		return err
	}
	if err := p.search.text.visit(line.start, line.end, p.write); err != nil {
		return err
	}
	return p.write(newline)
}

// printMatches prints each match on a line of its own. When a search is
// inverted, it is the lines of context that hold matches.
func (p *printer) printMatches(line span) error {
	if line.match == p.search.Invert {
		return nil
	}
	return p.search.eachOccurrence(line, func(o occurrence) error {
		prefix := p.format.appendNumber(p.out.AvailableBuffer(), line.number, line.match)
		return cmp.Or(p.write(prefix), p.write(o.stored), p.write(newline))
	})
}

func (p *printer) write(b []byte) error {
	_, err := p.out.Write(b)
	return err
}
