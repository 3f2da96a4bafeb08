package preview

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/text/shown"
	"github.com/pannier/pannier/internal/text/table"
)

const (
	// minSampleRows is how many rows must agree before a text is taken for a table.
	minSampleRows = 5
	// A table with more than maxTitleRows lines above it is taken for a part of a log.
	maxTitleRows = 6
)

var delimiterNames = map[rune]string{',': "commas", '\t': "tabs", ';': "semicolons", '|': "bars"}

// A tableSummary gives the columns of CSV, TSV or a Markdown table. It finds the
// delimiter, the header and the types as a query does, so that the two agree.
type tableSummary struct{ table.Sample }

// logPrefix matches how the lines of a log begin: with a time, a place in a file, or a level.
var logPrefix = lazy.Regexp(`:\d|\(\d|^\W*(?i:info|debug|warn|error|ok)\b|\S+ \S+ \S+ `)

// newTableSummary returns nil unless start looks like a table. A log whose lines
// happen to have the same number of commas, tabs or bars does not.
func newTableSummary(start []byte) *tableSummary {
	if !hasDelimiters(start[:min(len(start), 4<<10)]) {
		return nil
	}
	s, ok := table.ReadSample(start)
	switch {
	case !ok || len(s.Rows) < minSampleRows || s.Skipped > maxTitleRows:
		return nil
	case s.Markdown:
	case len(s.Header) == 0:
		if len(s.Columns) < 3 || !slices.Contains(s.Types, table.Number) || logPrefix().MatchString(s.Rows[0][0]) {
			return nil
		}
	case s.Delimiter == '|' && len(s.Columns) == 2, !isHeader(s.Header, s.Rows):
		return nil // many logs put one bar after the name of a service
	}
	return &tableSummary{s}
}

// hasDelimiters quickly rules out most texts, in which no delimiter is on a third of the lines.
func hasDelimiters(start []byte) bool {
	lines := bytes.Count(start, newline)
	for delimiter := range delimiterNames {
		with := 0
		for text := range bytes.Lines(start) {
			if bytes.IndexByte(shown.StripEscapes(text), byte(delimiter)) >= 0 {
				with++
			}
		}
		if 3*with > lines {
			return true
		}
	}
	return false
}

// isHeader tells a row of column names from the first line of a log.
func isHeader(names []string, rows [][]string) bool {
	for i, name := range names {
		_, after, _ := strings.Cut(name, ":")
		hasTimeOrPosition := after != "" && isDigit(after[0])
		recurs := name != "" && slices.ContainsFunc(rows, func(row []string) bool { return row[i] == name })
		if recurs || len(name) > 100 || hasTimeOrPosition || len(name) > 4 && isDigit(name[0]) && strings.Contains(name, " ") {
			return false
		}
	}
	return true
}

func (s *tableSummary) read(*block) {}

func (s *tableSummary) finish(o *output, _ Exit) view {
	start := o.start
	if table.EndsRowsWithReturn(start) { // the rows are then numbered as if they were lines
		start = bytes.ReplaceAll(start, []byte("\r"), newline)
	}
	columns, rows := newColumns(s.Columns), 0
	var sample []*pick
	var cells [][]byte
	var last line
	for l := range linesOf(start) {
		if cells = s.split(cells[:0], l.text); !slices.ContainsFunc(cells, func(cell []byte) bool { return len(cell) > 0 }) {
			continue
		}
		if l.number < int64(s.FirstLine+3) {
			sample = append(sample, &pick{line: l})
		}
		// A line with too few cells continues a quoted cell of the row above, unless it opens such a cell itself.
		if l.number >= int64(s.FirstLine) && (len(cells) >= len(columns) || bytes.Count(l.text, []byte(`"`))%2 == 1 && bytes.Contains(l.text, []byte{byte(s.Delimiter), '"'})) {
			rows, last = rows+1, l
			countRow(columns, l, cells)
		}
	}
	var rare []rarity[*pick]
	for _, c := range columns {
		rare = append(rare, c.rarities(fieldPath("", c.name), rows)...)
	}
	if !o.isWhole() && o.lines > 1 {
		last = line{text: lastLine(o.last.text), number: o.lines, offset: o.size - 1}
	}
	picks := slices.Concat(sample, []*pick{{line: last}}, rareRows(rare))
	o.maskSecretColumns(columns, s.split)
	legend := "[The first rows and the last:]\n"
	if len(rare) > 0 {
		legend = "[The first rows, the last, and rows with rare values:]\n"
	}
	intro, next := s.introduce(o, rows), Next{Query: s.query(columns, rare), CSV: true}
	return func(room int) body {
		p := body{text: intro + s.describe(columns, (room-len(intro))*3/5) + legend, next: next}
		chosen, _ := (&layout{sections: []section{{picks: picks}}}).choose(o, 0, o.size, min(room-len(p.text), 2*sampleBytes))
		for _, c := range chosen {
			p.text += c.shown
		}
		return p
	}
}

// split appends the cells of a line to dst, without their quotes and padding.
func (s *tableSummary) split(dst [][]byte, text []byte) [][]byte {
	if s.Markdown {
		text = bytes.Trim(bytes.TrimSpace(text), "|")
	}
	for more := true; more; {
		from := 0
		if len(text) > 1 && text[0] == '"' {
			from = 1 + bytes.Index(text[1:], []byte{'"', byte(s.Delimiter)})
			if from == 0 {
				from = len(text)
			}
		}
		end := from + bytes.IndexByte(text[from:], byte(s.Delimiter))
		if more = end >= from; !more {
			end = len(text)
		}
		dst, text = append(dst, bytes.Trim(text[:end], "\" \r\n")), text[min(len(text), end+1):]
	}
	return dst
}

func (s *tableSummary) introduce(o *output, rows int) string {
	header := "under a header"
	if len(s.Header) == 0 {
		header = "with no header"
	}
	count := fmt.Sprint(rows)
	if !o.isWhole() {
		count = fmt.Sprintf("about %d", int64(rows)*max(1, o.lines)/int64(bytes.Count(o.start, newline)+1))
		if o.lines <= 1 {
			count = fmt.Sprintf("over %d", rows)
		}
	}
	return fmt.Sprintf("[A table of %s rows and %d columns, separated by %s, %s. The columns as a query gets them, with their values%s:]\n",
		count, len(s.Columns), delimiterNames[s.Delimiter], header, o.coverage())
}

// describe returns a line for each column that fits in room, with its values if all fit.
func (s *tableSummary) describe(columns []column, room int) string {
	var full, short []string
	for i, c := range columns {
		name := displayed(fieldPath("", c.name), 100) + " " + s.Types[i]
		if s.Types[i] == table.Ambiguous {
			name += " (text, since its separators could mean two things)"
		}
		short = append(short, name+"\n")
		if values := c.describe(true); values != "" {
			name += ": " + values
		}
		full = append(full, name+"\n")
	}
	if len(strings.Join(full, "")) > room {
		full = short
	}
	return fitLines(full, len(full), room, "[… and %d more columns]\n")
}

// query returns an example that picks rows: those with a rare value, or else by their first column.
func (s *tableSummary) query(columns []column, rare []rarity[*pick]) string {
	path, value := fieldPath("", s.Columns[0]), strings.TrimSpace(s.Rows[0][0])
	if len(rare) > 0 {
		path, value = rare[0].field, rare[0].text
	}
	i := slices.IndexFunc(columns, func(c column) bool { return fieldPath("", c.name) == path })
	switch {
	case columns[i].isSecret || !canBeQuoted(path) || !canBeQuoted(value):
		return "."
	case s.Types[i] == table.Text || s.Types[i] == table.Ambiguous:
		value = quoted(value)
	default:
		if value = strings.ToLower(value); !json.Valid([]byte(value)) {
			return "."
		}
	}
	return fmt.Sprintf("select(%s == %s)", path, value)
}

// quoted returns text as a string in JSON, and so in jq.
func quoted(text string) string {
	b, _ := json.Marshal(text) // cannot fail
	return string(b)
}
