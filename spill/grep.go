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
	format.Separators = format.Separators || search.hasContext()
	p := printer{search: search, out: bufio.NewWriterSize(w, 64<<10), format: format}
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
	*search
	out      *bufio.Writer // keeps its first error, and returns it from every later write
	format   GrepFormat
	previous int64 // the number of the line printed last
}

func (p *printer) print(line span) error {
	_, _ = p.out.Write(p.format.appendSeparator(p.out.AvailableBuffer(), p.previous, line.number))
	p.previous = line.number
	printPart := func(start, end int64) error {
		_, _ = p.out.Write(p.format.appendNumber(p.out.AvailableBuffer(), line.number, line.match))
		if err := p.text.writeTo(p.out, start, end); err != nil {
			return err
		}
		return p.out.WriteByte('\n')
	}
	switch {
	case !p.OnlyMatching:
		return printPart(line.start, line.end)
	case line.match == p.Invert: // when a search is inverted, it is the lines of context that hold matches
		return nil
	}
	return p.eachOccurrence(line, func(o occurrence) error { return printPart(o.start, o.end) })
}
