package table

import (
	"bytes"
	"slices"
)

// A Sample is the start of a table, as a [Reader] understands it.
type Sample struct {
	Delimiter rune
	Skipped   int        // rows above the header, not counting empty ones
	Header    []string   // as it is written
	Columns   []string   // the keys of the objects that a Reader returns
	Rows      [][]string // the rows that have one cell for each column
}

// ReadSample reads the start of a text as a table. It leaves out the last row,
// which may be cut short. It fails if there is only one column, or if more than
// a few rows differ from the header in width.
func ReadSample(start []byte) (s Sample, ok bool) {
	r := NewReader(bytes.NewReader(start), func(string) {})
	if r.readHeader() != nil || len(r.columns) < 2 {
		return Sample{}, false
	}
	s = Sample{Delimiter: r.layout.delimiter, Skipped: r.skipped, Header: r.header, Columns: r.columns}
	for ragged := 0; ragged <= 2+len(s.Rows)/20; {
		switch row, err := readRow(r.rows); {
		case err != nil || r.rows.InputOffset() == int64(len(start)):
			return s, true
		case r.isRagged(row):
			ragged++
		default:
			s.Rows = append(s.Rows, slices.Clone(row))
		}
	}
	return Sample{}, false
}
