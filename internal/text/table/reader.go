package table

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Reader returns a table's rows as objects. In a column of numbers or of booleans,
// a cell is a json.Number or a bool, or nil if it is empty. Any other cell is a string.
type Reader struct {
	// Sought are strings that the caller compares cells with. A row of totals that
	// has one as its label is not left out.
	Sought []string
	// Fields are the names that the caller reads. One that is no column's gets a note.
	Fields []string

	text      io.Reader
	rows      *scanner
	header    row // it has no cells if the table has none
	unitsLine int
	columns   []column
	names     map[string]bool

	upcoming row // the row after the one being read; it has no cells at the end
	rowsRead int

	titles, headers, remarks, totals, keptTotals, ragged lineList
	nextTable                                            int // the line on which another table starts
}

// NewReader returns a reader of UTF-8 text.
func NewReader(text io.Reader) *Reader { return &Reader{text: text} }

// Read returns the next row by its columns' names, or [io.EOF].
func (r *Reader) Read() (map[string]any, error) {
	if r.rows == nil {
		if err := r.begin(); err != nil {
			return nil, err
		}
	}
	data, ok := r.nextData()
	if !ok {
		return nil, r.rows.err
	}
	object := make(map[string]any, len(r.columns))
	for i := range r.columns {
		object[r.columns[i].name] = r.columns[i].value(data, i)
	}
	for i := len(r.columns); i < data.used(); i++ {
		name := "_" + strconv.Itoa(i+1)
		for r.names[name] {
			name += "_"
		}
		object[name] = data.cells[i]
	}
	return object, nil
}

// begin learns the layout and the columns from the start of the text.
func (r *Reader) begin() error {
	buffered := bufio.NewReaderSize(r.text, SampleBytes)
	sample, err := buffered.Peek(SampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var text io.Reader = buffered
	if EndsRowsWithReturn(sample) {
		text, sample = returnsAsNewlines{buffered}, bytes.ReplaceAll(sample, []byte("\r"), []byte("\n"))
	}
	if end := bytes.LastIndexByte(sample, '\n'); err == nil && end > 0 {
		sample = sample[:end] // the last line may be cut short
	}
	r.rows = newScanner(text, detect(sample))
	r.chooseColumns(readRows(sample, r.rows.layout, math.MaxInt))
	r.upcoming, _ = r.rows.next()
	return nil
}

func (r *Reader) chooseColumns(rows []row) {
	if len(rows) == 0 {
		return
	}
	first, width := rows[0], rows[0].used()
	for _, below := range rows[1:] {
		if len(below.cells) == r.rows.width {
			width = max(width, below.used())
		}
	}
	shapes := usualShapes(rows[1:], width)
	if r.rows.drawn || isHeader(first, rows[1:], shapes) {
		r.header, rows = first, rows[1:]
		if len(rows) > 2 && isUnits(rows[0], shapes) {
			if rows[0].filled() > first.filled()+1 { // the first row only groups the columns that the second names
				r.header, r.rows.firstLine, rows = rows[0], rows[0].line, rows[1:]
			} else {
				r.unitsLine, rows = rows[0].line, rows[1:]
			}
		}
	}
	r.names = make(map[string]bool)
	for i, shape := range shapes {
		r.columns = append(r.columns, column{name: unusedName(r.header.cell(i), i, r.names), shape: shape})
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(candidate row) bool {
		_, isTotal := totalLabel(candidate)
		return isTotal || r.isRemark(candidate) || slices.Equal(candidate.cells, r.header.cells)
	})
	chooseKinds(r.columns, rows, r.rows.delimiter)
}

// nextData returns the next row that is data, and notes those that it passes.
func (r *Reader) nextData() (row, bool) {
	for r.upcoming.cells != nil {
		current := r.upcoming
		below, _ := r.rows.peek(0)
		r.upcoming, _ = r.rows.next()
		switch {
		case isSeparatorLine(current), current.line == r.header.line, current.line == r.unitsLine:
		case current.line < r.rows.firstLine:
			r.titles.add(current.line)
		case slices.Equal(current.cells, r.header.cells) && len(r.columns) > 1:
			r.headers.add(current.line)
		case r.rows.drawn && isRule(below) && !strings.HasPrefix(strings.TrimSpace(below), "+") && isHeader(current, nil, r.shapes()):
			r.nextTable, r.upcoming, r.rows.err = current.line, row{}, io.EOF
		case r.isRemark(current):
			r.remarks.add(current.line)
		case !r.leavesOutAsTotal(current, r.upcoming.cells == nil || r.isRemark(r.upcoming)):
			if r.isRagged(current) {
				r.ragged.add(current.line)
			}
			r.rowsRead++
			return current, true
		}
	}
	return row{}, false
}

func (r *Reader) shapes() (shapes []shape) {
	for _, col := range r.columns {
		shapes = append(shapes, col.shape)
	}
	return shapes
}

// isRemark reports whether a row is one piece of text, such as "(12 rows)" or a footnote.
func (r *Reader) isRemark(candidate row) bool {
	return len(r.columns) > 1 && candidate.used() == 1 &&
		(len(candidate.cells) == 1 || r.columns[0].shape != wordShape) && shapeOf(candidate.cells[0]) == wordShape
}

func (r *Reader) isRagged(data row) bool {
	return data.used() > len(r.columns) || len(data.cells) < len(r.columns)
}

// DecimalComma reports whether any column's numbers are written with one.
func (r *Reader) DecimalComma() bool {
	return slices.ContainsFunc(r.columns, func(col column) bool { return col.mark == "," })
}

type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, b := range p[:n] {
		if b == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
