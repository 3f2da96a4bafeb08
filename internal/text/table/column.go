package table

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// The types of columns.
const (
	Text      = "text"
	Number    = "number"
	Boolean   = "boolean"
	Ambiguous = "ambiguous" // text such as 1,234, which may be about a thousand or about one
)

// A column turns its cells into values.
type column struct {
	name  string
	kind  string
	shape shape
	mark  string // the decimal mark, once a cell has shown it
	unit  string
	note  string // what was assumed in choosing the kind

	missing int
	strays  lineList // cells that are not of the column's kind
	stray   string   // the first of them

	sum, subtotal float64 // of all rows, and of those since the last row of totals
}

// A census counts the forms of a column's cells in the sample.
type census struct {
	points, commas int // numbers that can be read with only that decimal mark
	whole, unclear int // those that read the same with either, and those that read differently
	words, truths  int // truths are the words that are true or false
	units          map[string]bool

	code, word, example string // a cell that is a code, one that is a word, and one that is unclear
}

func takeCensus(rows []row, column int) census {
	c := census{units: make(map[string]bool)}
	for _, r := range rows {
		cell := r.cell(column)
		n := readNumeral(cell)
		switch {
		case isMissing(cell):
		case n.isCode:
			c.code = cell
		case !n.isNumber() || strings.Count(cell, ".") == 3 && !strings.Contains(cell, ","): // an IP address
			c.words, c.word = c.words+1, cell
			if _, ok := readTruth(cell); ok {
				c.truths++
			}
			continue
		case n.isAmbiguous():
			c.unclear, c.example = c.unclear+1, cell
		case n.withComma == "":
			c.points++
		case n.withPoint == "":
			c.commas++
		default:
			c.whole++
		}
		if n.unit != "" {
			c.units[n.unit] = true
		}
	}
	return c
}

func (c census) numbers() int { return c.points + c.commas + c.whole + c.unclear }

func (c census) isNumeric() bool { return c.code == "" && len(c.units) < 2 && c.numbers() > 2*c.words }

// mark returns the decimal mark that the cells show, if any.
func (c census) mark() string {
	switch {
	case c.commas > c.points:
		return ","
	case c.points > 0:
		return "."
	}
	return ""
}

// chooseKinds gives each column its type, from the sample's rows.
func chooseKinds(columns []column, rows []row, delimiter string) {
	censuses, marks := make([]census, len(columns)), make(map[string]bool)
	for i := range columns {
		if censuses[i] = takeCensus(rows, i); censuses[i].isNumeric() {
			marks[censuses[i].mark()] = true
		}
	}
	for i, c := range censuses {
		col := &columns[i]
		col.kind = Text
		switch {
		case c.isNumeric():
			col.kind, col.mark = Number, c.mark()
			for unit := range c.units { // there is at most one
				col.unit = unit
			}
			if col.mark == "" && c.unclear > 0 {
				col.chooseMark(c, marks, delimiter)
			}
		case c.truths > 0 && c.truths == c.words && c.numbers() == 0 && c.code == "":
			col.kind = Boolean
		case c.code != "":
			if c.numbers() > 0 {
				col.note = fmt.Sprintf("is text, since %.30q is a code", c.code)
			}
		case len(c.units) > 1:
			col.note = "is text, since it has amounts in several units"
		case 10*c.numbers() > c.words:
			col.note = fmt.Sprintf("is text, since many cells are like %.30q", c.word)
		}
	}
}

// chooseMark decides how to read a column in which every separator is followed by
// three digits, given the decimal marks that the table's other columns show.
func (col *column) chooseMark(c census, marks map[string]bool, delimiter string) {
	// Semicolons are used where the comma is the decimal mark.
	usual := "."
	if delimiter == ";" {
		usual = ","
	}
	groups := !strings.Contains(c.example, usual) // by the usual mark, the separator is for thousands
	switch {
	case marks["."] != marks[","]:
		if col.mark = "."; marks[","] {
			col.mark = ","
		}
	case groups && c.whole > 0: // decimals beside whole numbers would not all have three digits
		col.mark = usual
	case !groups && usual == "." && (c.whole < 3 || c.unclear < 5): // too few cells to doubt the decimal point
		col.mark = usual
	default:
		n := readNumeral(c.example)
		col.kind = Ambiguous
		col.note = fmt.Sprintf("is ambiguous, and is left as text: %.30q may be %s or %s. Convert it with gsub and tonumber", c.example, n.withPoint, n.withComma)
		return
	}
	value, _ := col.number(c.example)
	col.note = fmt.Sprintf("could be read in two ways, and %.30q is taken to be %s", c.example, value)
}

// number reads a cell of a column of numbers.
func (col *column) number(cell string) (json.Number, bool) {
	n := readNumeral(cell)
	if col.mark == "" && (n.withPoint == "") != (n.withComma == "") {
		if col.mark = "."; n.withPoint == "" {
			col.mark = ","
		}
	}
	digits := n.withPoint
	if col.mark == "," {
		digits = n.withComma
	}
	col.unit = cmp.Or(col.unit, n.unit)
	return json.Number(digits), digits != "" && (col.mark != "" || !n.isAmbiguous()) && (n.unit == "" || n.unit == col.unit)
}

// value returns a cell as a query gets it, and adds it to the column's sums.
func (col *column) value(r row, i int) any {
	cell, isText := r.cell(i), col.kind != Number && col.kind != Boolean
	switch {
	case isText && i < len(r.cells):
		return r.cells[i]
	case isText:
		return ""
	case isMissing(cell):
		col.missing++
		return nil
	}
	if col.kind == Boolean {
		if truth, ok := readTruth(cell); ok {
			return truth
		}
	} else if n, ok := col.number(cell); ok {
		amount, _ := n.Float64() // a number out of range only spoils the sums
		col.sum, col.subtotal = col.sum+amount, col.subtotal+amount
		return n
	}
	col.strays.add(r.line)
	col.stray = cmp.Or(col.stray, cell)
	return r.cells[i]
}

// readTruth reads true or false, in any case.
func readTruth(cell string) (truth, ok bool) {
	truth = strings.EqualFold(cell, "true")
	return truth, truth || strings.EqualFold(cell, "false")
}

func (col *column) notes() (notes []string) {
	add := func(format string, args ...any) {
		notes = append(notes, fmt.Sprintf("The column %.40q %s.", col.name, fmt.Sprintf(format, args...)))
	}
	if col.note != "" {
		add("%s", col.note)
	}
	if col.strays.count > 0 {
		add("has %[1]ss, but not on %[2]s, where cells such as %.30[3]q stay text, which sorts above any %[1]s; `%[1]ss` selects the rest", col.kind, col.strays, col.stray)
	}
	if col.missing > 0 {
		add("has cells with no value, which are null: %d", col.missing)
	}
	if col.unit != "" {
		add("has numbers without their %s sign", col.unit)
	}
	return notes
}
