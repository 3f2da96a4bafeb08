package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxColumnNotes keeps the notes of a wide table short.
const maxColumnNotes = 8

// A lineList counts lines, and keeps the numbers of the first few.
type lineList struct {
	count int
	first []string
}

func (l *lineList) add(line int) {
	if l.count++; l.count <= 3 {
		l.first = append(l.first, strconv.Itoa(line))
	}
}

func (l lineList) String() string {
	switch list := strings.Join(l.first, ", "); {
	case l.count == 1:
		return "line " + list
	case l.count == len(l.first):
		return "lines " + list
	default:
		return fmt.Sprintf("lines %s and %d more", list, l.count-len(l.first))
	}
}

// Notes returns sentences that say what was left out or assumed in the rows that have
// been read. If a query names some columns, it has notes on those columns only.
func (r *Reader) Notes(query string) (notes []string) {
	if len(r.columns) == 0 {
		return nil
	}
	add := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	add(len(r.columns) == 1 && strings.Contains(r.columns[0].name, "  "),
		"No comma, tab, semicolon or bar divides the columns, so each line is one cell. If spaces do, read raw lines and use splits(\" +\").")
	add(r.header.cells == nil, "The first row looks like data, so the table is taken to have no header. Its columns are _1 to _%d.", len(r.columns))
	add(r.titles.count > 0, "The table is taken to start on line %d, and the lines above it are left out.", r.rows.firstLine)
	add(r.unitsLine > 0, "Line %d is taken to hold units, and is left out.", r.unitsLine)
	add(r.headers.count > 0, "The header is repeated on %s, and is left out there.", r.headers)
	add(r.remarks.count > 0, "Text that is not a row is left out: %s.", r.remarks)
	add(r.nextTable > 0, "Another table starts on line %d. It and all that follows are left out.", r.nextTable)
	add(r.totals.count > 0, "Rows of totals are left out: %s. A query that compares a cell with their label gets them.", r.totals)
	add(r.keptTotals.count > 0, "Rows that may hold totals are kept, and would count twice in a sum: %s.", r.keptTotals)
	add(r.rows.strayQuotes.count > 0, "A quote that does not close is taken as plain text: %s.", r.rows.strayQuotes)
	add(r.rows.doubtfulQuotes.count > 0, "A quoted cell holds lines that look like rows, which are lost if the quotes are stray: %s.", r.rows.doubtfulQuotes)
	add(r.ragged.count > 0, "Rows that do not have %d cells may be misread: %s. Look for a stray quote or delimiter.", len(r.columns), r.ragged)
	if i := slices.IndexFunc(r.Fields, func(name string) bool { return !r.names[name] }); i >= 0 {
		var names []string
		for _, col := range r.columns {
			names = append(names, strconv.Quote(col.name))
		}
		add(true, "The table has no column %q. It has %.400s.", r.Fields[i], strings.Join(names, ", "))
	}

	named := func(col column) bool {
		return strings.Contains(query, "."+col.name) || strings.Contains(query, `"`+col.name)
	}
	var onColumns []string
	all := !slices.ContainsFunc(r.columns, named)
	for _, col := range r.columns {
		if all || named(col) || col.kind == Ambiguous {
			onColumns = append(onColumns, col.notes()...)
		}
	}
	notes = append(notes, onColumns[:min(len(onColumns), maxColumnNotes)]...)
	add(len(onColumns) > maxColumnNotes, "There are %d more such notes. Name a column in the query to get its own.", len(onColumns)-maxColumnNotes)
	return notes
}
