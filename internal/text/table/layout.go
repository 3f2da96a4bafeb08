// Package table reads tables as spreadsheets, databases and models write them: CSV
// with any usual delimiter, or drawn with bars as in Markdown. It finds the header,
// tells numbers from text, leaves out rows that are not data, and says what it has
// assumed. It imports only the standard library.
package table

import (
	"bytes"
	"slices"
	"strings"
)

// SampleBytes is how much of a table's start decides its layout and its columns' types.
const SampleBytes = 64 << 10

// layoutRows is how many rows decide the layout. They outnumber those of any title.
const layoutRows = 100

// A layout says how a table is written.
type layout struct {
	delimiter string
	drawn     bool // with bars and a rule under the header, and no quotes
	width     int  // the usual number of cells in a row
	firstLine int  // where the table starts, below any title
}

// detect picks the delimiter that gives the most rows the same width.
func detect(sample []byte) layout {
	if l, ok := detectDrawn(sample); ok {
		return l
	}
	best, bestRows := layout{delimiter: ",", width: 1}, 0
	// On a tie the earlier one wins. The comma is last but one because numbers in a
	// table with tabs or semicolons often hold a decimal comma.
	for _, delimiter := range []string{"\t", ";", ",", "|"} {
		rows := readRows(sample, layout{delimiter: delimiter}, layoutRows)
		width, count, used := 0, 0, 0
		counts := make(map[int]int)
		for _, r := range rows {
			if counts[len(r.cells)]++; counts[len(r.cells)] >= count {
				width, count = len(r.cells), counts[len(r.cells)]
			}
			used = max(used, r.used())
		}
		used = min(width, used) // spreadsheets add empty columns on the right
		// Skip a title, whose rows leave most columns empty or have too few cells.
		first := slices.IndexFunc(rows, func(r row) bool { return 2*r.used() > used && len(r.cells) >= used })
		if first > 0 && len(rows[first-1].cells) == used-1 && used > 2 && isNumeric(rows[first]) {
			first-- // a header that does not name the column of row labels, or the last one
		}
		if used < 2 || first < 0 || count <= bestRows {
			continue
		}
		best, bestRows = layout{delimiter: delimiter, width: width, firstLine: rows[first].line}, count
	}
	return best
}

func isNumeric(r row) bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return shapeOf(cell) != wordShape })
}

// detectDrawn looks for a line with bars over a rule, and rows like it below.
func detectDrawn(sample []byte) (layout, bool) {
	if !bytes.Contains(sample, []byte("|")) {
		return layout{}, false
	}
	lines := strings.Split(strings.ReplaceAll(string(sample), "\r", ""), "\n")
	for i := range len(lines) - 1 {
		if !strings.Contains(lines[i], "|") || isRule(lines[i]) || !isRule(lines[i+1]) {
			continue
		}
		// Inside a quoted cell, it is only a part of another table.
		if strings.Count(strings.Join(lines[:i], ""), `"`)%2 == 1 && strings.ContainsAny(lines[0], ",;\t") {
			break
		}
		return layout{delimiter: "|", drawn: true, width: len(splitDrawn(lines[i])), firstLine: i + 1}, true
	}
	return layout{}, false
}

// readRows returns a sample's rows from the table's first line on, up to a number.
func readRows(sample []byte, l layout, most int) (rows []row) {
	s := newScanner(bytes.NewReader(sample), l)
	for r, ok := s.next(); ok && len(rows) < most; r, ok = s.next() {
		if r.line >= l.firstLine && !isSeparatorLine(r) {
			rows = append(rows, r)
		}
	}
	return rows
}

// isSeparatorLine recognises the line "sep=;", by which a file tells Excel its delimiter.
func isSeparatorLine(r row) bool {
	return r.used() == 1 && strings.HasPrefix(r.cells[0], "sep=") && len(r.cells[0]) <= len("sep=;")
}

// EndsRowsWithReturn reports whether a table's rows end with a carriage return
// alone, as Excel for the Mac writes them.
func EndsRowsWithReturn(start []byte) bool {
	newlines := bytes.Count(start, []byte("\n"))
	return bytes.Count(start, []byte("\r")) > 2*newlines && !bytes.Contains(start, []byte("\r\r\n"))
}
