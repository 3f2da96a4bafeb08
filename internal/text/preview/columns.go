package preview

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/text/redact"
	"github.com/pannier/pannier/internal/text/shown"
)

// This file counts the values in the columns of rows, and finds the rows that stand out.

const (
	maxAlignedColumns = 12
	minAlignedRows    = 100
)

// A column is one place in the rows of a table.
type column struct {
	name     string
	isSecret bool
	valueTally[*pick]
}

func newColumns(names []string) []column {
	columns := make([]column, len(names))
	for i, name := range names {
		columns[i].name, columns[i].isSecret = name, redact.IsSecretName(name)
	}
	return columns
}

func hasSecrets(columns []column) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return c.isSecret })
}

// countRow counts the cells of a line. It reports whether any column still has few values.
func countRow(columns []column, l line, cells [][]byte) (goOn bool) {
	if len(cells) != len(columns) && hasSecrets(columns) {
		return true // a secret may have moved into another column
	}
	var row *pick
	for i := range min(len(columns), len(cells)) {
		c := &columns[i]
		if c.isSecret {
			continue
		}
		if v := c.add(cells[i], 1); v != nil {
			if row == nil {
				row = &pick{line: l}
			}
			v.rows = append(v.rows, row)
		}
		goOn = goOn || !c.varied
	}
	return goOn
}

// maskSecretColumns masks the cells of columns such as "password" in every line that is shown.
func (o *output) maskSecretColumns(columns []column, split func([][]byte, []byte) [][]byte) {
	if !hasSecrets(columns) {
		return
	}
	o.maskRow = func(text []byte) []byte {
		cells := split(nil, text)
		if len(cells) > len(columns) || len(cells) < len(columns) && len(bytes.TrimSpace(text)) > 0 {
			return []byte(redact.Mask) // there is no telling which cell is which
		}
		for i, cell := range cells {
			if columns[i].isSecret && len(bytes.Trim(cell, "-:")) > 0 && !bytes.HasSuffix([]byte(columns[i].name), cell) {
				text = bytes.ReplaceAll(text, cell, []byte(redact.Mask))
			}
		}
		return text
	}
}

// maskAlignedSecrets masks the columns that hold secrets, if the first line has titles that
// two spaces or a tab set apart, and most of the lines below it have as many cells.
func (o *output) maskAlignedSecrets() {
	start := o.start[:min(len(o.start), 4<<10)]
	var titles []string
	for _, title := range splitAtGaps(nil, firstLine(start)) {
		titles = append(titles, string(title))
	}
	columns, fitting := newColumns(titles), 0
	if len(columns) < 2 || !hasSecrets(columns) {
		return
	}
	for row := range bytes.Lines(start) {
		if len(splitAtGaps(nil, row)) == len(columns) {
			fitting++
		}
	}
	if 2*fitting > bytes.Count(start, newline) {
		o.maskSecretColumns(columns, splitAtGaps)
	}
}

// alignedCell matches words with single spaces between them.
var alignedCell = lazy.Regexp(`\S+( \S+)*`)

// splitAtGaps appends the aligned cells of a line to dst.
func splitAtGaps(dst [][]byte, text []byte) [][]byte {
	return append(dst, alignedCell().FindAll(shown.StripEscapes(text), -1)...)
}

var columnTitles = lazy.Regexp(`^\s*[A-Z%][^\s:=]*( ?[^\s:=]+)*( {2,}|\t)[A-Z%][^:=]*$`)

// addAlignedColumns adds the rows with rare values, if most lines of the text have the
// same number of words, as in a list of processes or the log of a web server. The log
// of a failure is often as regular, so there the rows must have a header.
func (l *layout) addAlignedColumns(o *output, needsHeader bool) {
	width := usualWords(o.start[:min(len(o.start), sniffBytes)])
	if width < 3 {
		return
	}
	names := make([]string, min(width, maxAlignedColumns))
	header := shown.StripEscapes(trimLineEnding(firstLine(o.start)))
	hasHeader := len(header) < longLineBytes && len(splitWords(nil, header)) == width && columnTitles().Match(header)
	if needsHeader && !hasHeader {
		return
	}
	for i := range names {
		if names[i] = fmt.Sprintf("Word %d", i+1); hasHeader {
			names[i] = "Column " + string(splitWords(nil, header)[i])
		}
	}
	columns, rows, others := newColumns(names), 0, 0
	if o.maskRow == nil { // some columns may be only one space apart
		o.maskSecretColumns(columns, splitWords)
	}
	var cells [][]byte
	for row := range linesOf(o.start) {
		text := row.text
		if o.maskRow != nil {
			text = o.maskRow(text) // or else a secret would be listed as a column's value
		}
		// A row may have more words, since what is rare often takes more to say.
		if cells = splitWords(cells[:0], text); len(cells) < width || hasHeader && row.number == 1 {
			others++
		} else if rows++; !countRow(columns, row, cells) || others > 20+rows/10 {
			return
		}
	}
	var rare []rarity[*pick]
	for _, c := range columns {
		if found := c.rarities(c.name, rows); len(found) > 0 && rows >= minAlignedRows && !c.tooMany {
			rare = append(rare, found...)
			if entry := fmt.Sprintf("[%s of %d rows%s: %s]\n", displayed(c.name, 40), rows, o.coverage(), c.describe(true)); len(l.intro+entry) < 600 {
				l.intro += entry
			}
		}
	}
	l.add("rows with rare values", rareRows(rare))
}

// usualWords returns how many words nine in ten of the first lines have at least, or 0 if
// the lines differ too much to be rows.
func usualWords(start []byte) int {
	var widths []int
	var words [][]byte
	for l := range linesOf(start) {
		if words = splitWords(words[:0], l.text); isPassing(l.text) {
			return 0 // it is the log of some tests
		}
		if widths = append(widths, len(words)); len(widths) == minAlignedRows {
			slices.Sort(widths)
			// The last column may have several words, as a command has.
			if low := widths[len(widths)/10]; widths[len(widths)/2] <= 2*low {
				return low
			}
			break
		}
	}
	return 0
}

// splitWords appends the words of a line to dst.
func splitWords(dst [][]byte, text []byte) [][]byte {
	text = shown.StripEscapes(text)
	for at := 0; at < len(text); at++ {
		start := at
		for at < len(text) && text[at] > ' ' {
			at++
		}
		if at > start {
			dst = append(dst, text[start:at])
		}
	}
	return dst
}
