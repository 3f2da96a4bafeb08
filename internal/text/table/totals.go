package table

import (
	"math"
	"slices"
	"strings"
)

var totalWords = []string{"total", "totals", "subtotal", "sub-total", "sum", "summe", "gesamt", "zwischensumme", "totale", "totaal", "合计", "总计", "合計", "小計", "小计", "итого"}

// totalLabel returns the cell by which a row calls itself a total, such as "Total:"
// or "Europe Total". Alone is set if the cell says nothing else.
func totalLabel(r row) (label string, alone bool) {
	isWord := func(word string) bool {
		return slices.ContainsFunc(totalWords, func(total string) bool { return len(total) == len(word) && strings.EqualFold(total, word) })
	}
	for i := range r.cells {
		label = r.cell(i)
		words := strings.TrimRight(label, ": ")
		first, _, _ := strings.Cut(words, " ")
		if last := words[strings.LastIndexByte(words, ' ')+1:]; len(label) < 60 && (isWord(first) || isWord(last)) {
			return label, first == words || strings.EqualFold(words, "grand total") || strings.EqualFold(words, "sub total")
		}
	}
	return "", false
}

// addsUp reports whether a row has the sum of a column, over all the rows above it
// or those since the last row of totals.
func (r *Reader) addsUp(candidate row) bool {
	for i := range r.columns {
		if col := r.columns[i]; col.kind == Number { // a copy, which reading the cell may change
			n, _ := col.number(candidate.cell(i))
			amount, _ := n.Float64()
			tolerance := max(0.011, 1e-6*math.Abs(amount)) // for rounding
			if amount != 0 && min(math.Abs(amount-col.sum), math.Abs(amount-col.subtotal)) < tolerance {
				return true
			}
		}
	}
	return false
}

// leavesOutAsTotal reports whether a row holds totals, and so is not data. A label is
// not enough, since a film or a firm can have that name. What is in doubt is kept, with a note.
func (r *Reader) leavesOutAsTotal(candidate row, isLast bool) bool {
	label, alone := totalLabel(candidate)
	if label == "" && !isLast || !slices.ContainsFunc(r.columns, func(col column) bool { return col.kind == Number }) {
		return false
	}
	sparse := candidate.filled() < len(r.columns)
	addsUp := r.addsUp(candidate)
	switch {
	case label == "":
		if addsUp && r.rowsRead > 2 {
			r.keptTotals.add(candidate.line)
		}
	case slices.Contains(r.Sought, label):
		r.keptTotals.add(candidate.line)
		r.startSubtotals()
	case addsUp && (alone || sparse || r.rowsRead > 1), alone && (sparse || isLast):
		r.totals.add(candidate.line)
		r.startSubtotals()
		return true
	case alone || sparse:
		r.keptTotals.add(candidate.line)
	}
	return false
}

func (r *Reader) startSubtotals() {
	for i := range r.columns {
		r.columns[i].subtotal = 0
	}
}
