package table

import "bytes"

// A Sample is the start of a table, as a [Reader] understands it.
type Sample struct {
	Delimiter rune
	Markdown  bool       // it is drawn with bars and a rule
	Skipped   int        // rows above the table, not counting empty ones
	Header    []string   // as it is written, or nil if there is none
	Columns   []string   // the keys of the objects that a Reader returns
	Types     []string   // of each column: [Text], [Number], [Boolean] or [Ambiguous]
	Rows      [][]string // the rows of data that have a cell for each column, as they are written
	FirstLine int        // of the first of them
}

// ReadSample reads the start of a text as a table. It leaves out the last row,
// which may be cut short. It fails if there is only one column, or if more than
// a few rows differ from the others in width.
func ReadSample(start []byte) (s Sample, ok bool) {
	r := NewReader(bytes.NewReader(start))
	if r.begin() != nil || len(r.columns) < 2 {
		return Sample{}, false
	}
	for data, ok := r.nextData(); ok && r.upcoming.cells != nil; data, ok = r.nextData() {
		if r.ragged.count+r.remarks.count > 2+len(s.Rows)/20 {
			return Sample{}, false
		}
		if !r.isRagged(data) {
			if s.Rows = append(s.Rows, data.cells); len(s.Rows) == 1 {
				s.FirstLine = data.line
			}
			for i := range r.columns {
				r.columns[i].value(data, i) // for the sums by which totals are known
			}
		}
	}
	s.Delimiter, s.Markdown, s.Skipped = rune(r.rows.delimiter[0]), r.rows.drawn, r.titles.count
	s.Header = r.header.cells[:r.header.used()]
	for _, col := range r.columns {
		s.Columns, s.Types = append(s.Columns, col.name), append(s.Types, col.kind)
	}
	return s, r.remarks.count <= 2+len(s.Rows)/20
}
