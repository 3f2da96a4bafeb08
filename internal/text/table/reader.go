package table

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A Reader returns a table's rows as objects. It guesses no types, since only
// the user knows whether 00123 or 1,234 is a number: every value is a string.
type Reader struct {
	text    io.Reader
	warn    func(string)
	rows    *csv.Reader
	layout  layout
	header  []string // as it is written
	columns []string // with a distinct name for each
	skipped int      // rows above the header, not counting empty ones
	ragged  bool
}

// NewReader returns a reader of UTF-8 text. It calls warn with a sentence
// wherever it has had to guess at what was meant.
func NewReader(text io.Reader, warn func(string)) *Reader {
	return &Reader{text: text, warn: warn}
}

// Read returns the next row by its columns' names, or [io.EOF].
func (r *Reader) Read() (map[string]any, error) {
	if r.rows == nil {
		if err := r.readHeader(); err != nil {
			return nil, err
		}
	}
	row, err := readRow(r.rows)
	if err != nil {
		return nil, err
	}
	if !r.ragged && r.isRagged(row) {
		r.ragged = true
		line, _ := r.rows.FieldPos(0)
		r.warn(fmt.Sprintf("Line %d has %d cells, and the header has %d; later lines may differ too. Look for a stray quote or delimiter.",
			line, len(row), len(r.columns)))
	}
	object := make(map[string]any, len(r.columns))
	for i, name := range r.columns {
		if object[name] = ""; i < len(row) {
			object[name] = row[i]
		}
	}
	for i := len(r.columns); i < usedWidth(row); i++ {
		object[unusedName("", i, object)] = row[i]
	}
	return object, nil
}

func (r *Reader) isRagged(row []string) bool {
	return usedWidth(row) > len(r.columns) || len(row) < len(r.columns)
}

func (r *Reader) readHeader() error {
	buffered := bufio.NewReaderSize(r.text, SampleBytes)
	sample, err := buffered.Peek(SampleBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var text io.Reader = buffered
	if EndsRowsWithReturn(sample) {
		text, sample = returnsAsNewlines{buffered}, bytes.ReplaceAll(sample, []byte("\r"), []byte("\n"))
	}
	r.layout = detect(sample)
	r.rows = newCSVReader(text, r.layout)
	header, err := readRow(r.rows)
	titled := false
	for ; err == nil && (r.skipped < r.layout.titleRows || isSeparatorLine(header)); r.skipped++ {
		titled = titled || !isSeparatorLine(header)
		header, err = readRow(r.rows)
	}
	if err != nil {
		return err
	}
	if titled {
		line, _ := r.rows.FieldPos(0)
		r.warn(fmt.Sprintf("The header is taken to be line %d, and the lines above it are left out.", line))
	}
	r.header = slices.Clone(header[:usedWidth(header)])
	taken := make(map[string]any)
	for i, name := range r.header {
		name = unusedName(strings.TrimSpace(name), i, taken)
		taken[name], r.columns = true, append(r.columns, name)
	}
	return nil
}

// EndsRowsWithReturn reports whether the first row of a table ends with a
// carriage return alone, as Excel for the Mac writes it.
func EndsRowsWithReturn(start []byte) bool {
	first := bytes.IndexAny(start, "\r\n")
	return first >= 0 && start[first] == '\r' && !bytes.HasPrefix(start[first:], []byte("\r\n"))
}

// isSeparatorLine recognises the line "sep=;", by which a file tells Excel its delimiter.
func isSeparatorLine(row []string) bool {
	return usedWidth(row) == 1 && strings.HasPrefix(row[0], "sep=") && len(row[0]) <= len("sep=;")
}

// unusedName adds the column's number to a name that is empty or taken.
func unusedName(name string, column int, taken map[string]any) string {
	for name == "" || taken[name] != nil {
		name = fmt.Sprintf("%s_%d", name, column+1)
	}
	return name
}

func newCSVReader(text io.Reader, l layout) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.TrimLeadingSpace = l.delimiter, l.padded
	r.LazyQuotes, r.FieldsPerRecord, r.ReuseRecord = true, -1, true
	return r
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
