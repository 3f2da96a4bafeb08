package preview

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pannier/pannier/internal/text/table"
)

const (
	// minSampleRows is how many rows must agree before a text is taken for a table.
	minSampleRows = 5
	// Under more lines than maxTitleRows, a table is only a part of a log.
	maxTitleRows = 6
)

var delimiterNames = map[rune]string{',': "commas", '\t': "tabs", ';': "semicolons", '|': "bars"}

// A tableSummary gives the columns of CSV or TSV, and counts its rows. It finds
// the delimiter and the header as a query does, so that the two agree.
type tableSummary struct {
	lineSplitter
	table.Sample
	records  int64 // the header and the title included
	inQuotes bool
}

// newTableSummary returns nil unless start looks like a table with a header row.
func newTableSummary(start []byte) *tableSummary {
	sample, ok := table.ReadSample(start)
	if !ok || len(sample.Rows) < minSampleRows || sample.Skipped > maxTitleRows || !isHeader(sample.Header, sample.Rows) {
		return nil
	}
	if sample.Delimiter == '|' && len(sample.Columns) == 2 {
		return nil // many logs put one bar after the name of a service
	}
	s := &tableSummary{Sample: sample}
	s.each = s.addLine
	return s
}

// returnsAsNewlines passes on a table whose rows end with a carriage return alone.
type returnsAsNewlines struct{ io.Writer }

func (w returnsAsNewlines) Write(p []byte) (int, error) {
	return w.Writer.Write(bytes.ReplaceAll(p, []byte("\r"), []byte("\n")))
}

// isHeader tells a row of column names from the first line of a log whose lines
// happen to have the same number of commas or tabs.
func isHeader(names []string, rows [][]string) bool {
	unnamed := 0
	for i, name := range names {
		if name == "" {
			unnamed++
			continue
		}
		_, err := strconv.Atoi(name)
		isYear := err == nil && len(name) == 4
		recurs := slices.ContainsFunc(rows, func(row []string) bool { return row[i] == name })
		if recurs || len(name) > 100 || isDigit(name[0]) && !isYear || hasTimeOrPosition(name) {
			return false
		}
	}
	return 2*unnamed <= len(names) // or else it is a title
}

// hasTimeOrPosition reports whether text holds something like 12:30 or main.go:7.
func hasTimeOrPosition(text string) bool {
	_, after, _ := strings.Cut(text, ":")
	return after != "" && isDigit(after[0])
}

// addLine counts a record unless all its cells are empty, or the line goes on with a quoted field.
func (s *tableSummary) addLine(l *line) {
	if !s.inQuotes && !l.continued && bytes.ContainsFunc(l.text, s.isContent) {
		s.records++
	}
	for at := bytes.IndexByte(l.text, '"'); at >= 0 && at < len(l.text); at++ {
		// A quote in the middle of a bare field, as in 5" disk, opens nothing.
		if l.text[at] == '"' && (s.inQuotes || at == 0 || l.text[at-1] == byte(s.Delimiter) || l.text[at-1] == '"') {
			s.inQuotes = !s.inQuotes
		}
	}
}

func (s *tableSummary) isContent(r rune) bool {
	return r > ' ' && r != s.Delimiter && r != '"' && r != '\uFEFF'
}

func (s *tableSummary) finish() bool {
	s.flush()
	return true
}

func (s *tableSummary) render(e *ends, room int) body {
	text := fmt.Sprintf("[A table of %d rows and %d columns, separated by %s, under a header. A query gets each cell as a string: compare and add with tonumber. "+
		"The columns, with values from the first %d rows:]\n",
		s.records-int64(s.Skipped)-1, len(s.Columns), delimiterNames[s.Delimiter], len(s.Rows))
	var columns, names []string
	for i, name := range s.Columns {
		var values valueTally
		for _, row := range s.Rows {
			values.add([]byte(row[i]), 1)
		}
		names = append(names, displayed(name, 100)+"\n")
		columns = append(columns, displayed(name, 100)+": "+values.describe(false)+"\n")
	}
	if room -= len(text); len(strings.Join(columns, "")) > room*3/4 {
		columns = names
	}
	list := fitLines(columns, room*3/4, "[… and %d more columns]\n")
	sample, _ := e.render(min(room-len(list)-len(sampleMark), sampleBytes), 70)
	return body{text + list + sampleMark + sample.text, sample.notes, Next{Query: s.query(), CSV: true}}
}

// query returns an example that picks rows by their first column.
func (s *tableSummary) query() string {
	if name, value := s.Columns[0], s.Rows[0][0]; len(name)+len(value) < 60 {
		return fmt.Sprintf("select(%s == %s)", fieldPath("", name), quoted(value))
	}
	return "."
}

// quoted returns text as a string in JSON, and so in jq.
func quoted(text string) string {
	b, _ := json.Marshal(text) // cannot fail
	return string(b)
}
