package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A shape is the rough kind of a cell. A header, a row of units or a footnote gives
// itself away by having words in columns that otherwise have none.
type shape int

const (
	wordShape shape = iota
	yearShape
	figureShape // any other number, or what starts with a digit, such as a date
	blankShape
)

func shapeOf(cell string) shape {
	cell = strings.TrimSpace(cell)
	if isMissing(cell) {
		return blankShape
	}
	if len(cell) == 4 {
		if year, _ := strconv.Atoi(cell); 1900 <= year && year <= 2100 {
			return yearShape
		}
	}
	if n := readNumeral(cell); isDigit(cell[0]) || n.isNumber() {
		return figureShape
	}
	return wordShape
}

// usualShapes returns the commonest shape in each column, blanks aside.
func usualShapes(rows []row, width int) []shape {
	shapes := make([]shape, width)
	for i := range shapes {
		var counts [blankShape + 1]int
		for _, r := range rows[:min(len(rows), layoutRows)] {
			counts[shapeOf(r.cell(i))]++
		}
		shapes[i] = shape(slices.Index(counts[:], slices.Max(counts[:blankShape])))
	}
	return shapes
}

// isHeader reports whether a table's first row names its columns. It does unless
// it looks like the rows below it.
func isHeader(first row, rows []row, shapes []shape) bool {
	like, unlike := 0, 0 // figures that have their column's shape, and those that do not
	recurring := 0       // words that are also in a row below
	counting := true     // the cells are 0, 1, 2 and so on
	for i, usual := range shapes {
		cell := first.cell(i)
		counting = counting && (cell == strconv.Itoa(i) || first.cell(0) == "" && (i == 0 || cell == strconv.Itoa(i-1)))
		switch own := shapeOf(cell); {
		case own == blankShape:
		case usual == wordShape:
			if slices.ContainsFunc(rows, func(r row) bool { return r.cell(i) == cell && !slices.Equal(r.cells, first.cells) }) {
				recurring++
			}
		case own == wordShape || own == figureShape && isDigit(cell[0]) != isDigit(cell[len(cell)-1]) && !resembles(cell, rows, i):
			return true
		case own == usual:
			like++
		default: // as when years name columns of amounts
			unlike++
		}
	}
	// Pandas names columns 0, 1, 2 if they have no other names.
	return counting && len(shapes) > 2 || like <= unlike && 2*recurring <= len(shapes)
}

// resembles tells a cell such as "12 €" from a name such as "2019 sales", by whether
// a cell of its column ends as it does.
func resembles(cell string, rows []row, column int) bool {
	return slices.ContainsFunc(rows, func(r row) bool { return strings.HasSuffix(r.cell(column), cell[len(cell)-1:]) })
}

// isUnits reports whether the row under the header continues it, as a row of units does:
// it has words in columns of figures, and no figures.
func isUnits(r row, shapes []shape) bool {
	misplaced, others := 0, 0
	for i, usual := range shapes {
		switch own := shapeOf(r.cell(i)); {
		case own == blankShape:
		case usual == wordShape:
			others++
		case own == wordShape:
			misplaced++
		default:
			return false
		}
	}
	return misplaced > 1 || misplaced == 1 && others == 0
}

// unusedName adds the column's number to a name that is empty or taken.
func unusedName(name string, column int, taken map[string]bool) string {
	for name == "" || taken[name] {
		name = fmt.Sprintf("%s_%d", name, column+1)
	}
	taken[name] = true
	return name
}
