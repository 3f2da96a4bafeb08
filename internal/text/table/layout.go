// Package table reads CSV and TSV as spreadsheets save them: with commas, tabs,
// semicolons or bars, a title above the header, and empty rows. It imports only
// the standard library.
package table

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
)

// SampleBytes is how much of a table's start decides its layout.
const SampleBytes = 64 << 10

// sampleRows is enough to outnumber the rows of any title.
const sampleRows = 100

// A layout says how a table is written.
type layout struct {
	delimiter rune
	padded    bool // a space follows each delimiter
	titleRows int  // rows above the header, not counting empty ones
}

// detect picks the delimiter that gives the most rows the same width.
func detect(sample []byte) layout {
	best, bestRows := layout{delimiter: ','}, 0
	// On a tie the earlier one wins. The comma is last but one because numbers in a
	// table with tabs or semicolons often hold a decimal comma.
	for _, delimiter := range "\t;,|" {
		rows := readSample(sample, delimiter)
		width, count := usualWidth(rows)
		// Rows above the header are the ones that leave most columns unused.
		header := slices.IndexFunc(rows, func(row []string) bool { return 2*usedWidth(row) > width })
		if width < 2 || header < 0 || count <= bestRows {
			continue
		}
		unpadded := slices.ContainsFunc(rows[header][1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
		best, bestRows = layout{delimiter: delimiter, padded: !unpadded && delimiter != '\t', titleRows: header}, count
	}
	return best
}

func readSample(sample []byte, delimiter rune) (rows [][]string) {
	r := newCSVReader(bytes.NewReader(sample), layout{delimiter: delimiter})
	for len(rows) < sampleRows {
		row, err := readRow(r)
		if err != nil {
			break
		}
		rows = append(rows, slices.Clone(row))
	}
	return rows
}

// usualWidth returns the commonest number of cells in a row, and how many rows have it.
func usualWidth(rows [][]string) (width, count int) {
	counts := make(map[int]int)
	for _, row := range rows {
		if counts[len(row)]++; counts[len(row)] >= count {
			width, count = len(row), counts[len(row)]
		}
	}
	used := 0
	for _, row := range rows {
		used = max(used, usedWidth(row))
	}
	return min(width, used), count // spreadsheets add empty columns on the right
}

// usedWidth counts a row's cells up to the last one that is not blank.
func usedWidth(row []string) int {
	n := len(row)
	for n > 0 && strings.TrimSpace(row[n-1]) == "" {
		n--
	}
	return n
}

// readRow returns the next row that is not blank. The next call reuses its slice.
func readRow(r *csv.Reader) ([]string, error) {
	for {
		if row, err := r.Read(); err != nil || usedWidth(row) > 0 {
			return row, err
		}
	}
}
