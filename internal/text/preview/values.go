package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/text/redact"
)

const (
	maxValues     = 12 // a field with more distinct values than this gets only an example
	maxValueBytes = 48
	maxTokenBytes = 300 // of a value, as it is remembered
	maxRareRows   = 20  // for each value

	// A value is rare if no more than one row in so many has it.
	rareOneIn = 20
)

// A valueTally counts the distinct values of a field or column, as long as they are
// few. They tell a reader what to filter by. It remembers the first rows with each.
type valueTally[Row any] struct {
	values  []*valueCount[Row] // in the order first seen
	total   int
	tooMany bool // some values did not fit in the list
	varied  bool // no value has half of the rows either, so counting has stopped
}

type valueCount[Row any] struct {
	text  string
	count int
	rows  []Row
}

// add counts a value. It returns the value's entry if that has room for another row.
func (t *valueTally[Row]) add(text []byte, count int) *valueCount[Row] {
	if t.total += count; t.varied {
		return nil
	}
	text = text[:min(len(text), maxTokenBytes)]
	for _, v := range t.values {
		if v.text == string(text) {
			if v.count += count; v.count > maxRareRows {
				return nil
			}
			return v
		}
	}
	if len(t.values) == maxValues {
		t.tooMany, t.varied = true, 2*t.commonest().count < t.total
		return nil
	}
	t.values = append(t.values, &valueCount[Row]{text: string(text), count: count})
	return t.values[len(t.values)-1]
}

func (t *valueTally[Row]) merge(other valueTally[Row]) {
	for _, v := range other.values {
		if into := t.add([]byte(v.text), v.count); into != nil {
			into.rows = append(into.rows, v.rows...)
		}
	}
	t.tooMany, t.varied = t.tooMany || other.tooMany, t.varied || other.varied
}

func byCount[Row any](a, b *valueCount[Row]) int { return cmp.Compare(a.count, b.count) }

func (t *valueTally[Row]) commonest() *valueCount[Row] { return slices.MaxFunc(t.values, byCount) }

// A rarity is a value that stands out in its field.
type rarity[Row any] struct {
	*valueCount[Row]
	field     string
	isFailure bool
}

// rarities returns the values that few rows have or that name a failure, given the field's
// name and the number of rows, some of which may lack the field.
func (t *valueTally[Row]) rarities(field string, rows int) (list []rarity[Row]) {
	common := 0
	for _, v := range t.values {
		if v.count*rareOneIn > rows {
			common += v.count
		}
	}
	// Where the rare values are many, as with times and sizes, none stands out.
	standOut := !t.varied && (t.total-common)*5 <= rows || t.total*rareOneIn <= rows
	for _, v := range t.values {
		isRare := standOut && v.count*rareOneIn <= rows && !isFraction(v.text)
		isFailure := !t.varied && v.count < rows && mentionsFailure([]byte(v.text)) || isRare && mentionsFailure([]byte(field))
		if isRare || isFailure {
			list = append(list, rarity[Row]{v, field, isFailure})
		}
	}
	return list
}

func isFraction(text string) bool {
	return strings.Contains(text, ".") && strings.Trim(text, "0123456789.-") == ""
}

func mentionsFailure(text []byte) bool {
	v, _ := judge(text)
	return v.weight >= failureWeight
}

// rareRows sorts rarities, with failures first and then the rarest, and returns their rows. The values
// take turns, so that each has a row before any has many. In a turn a failure gives ten rows, and another value one.
func rareRows[Row comparable](list []rarity[Row]) (rows []Row) {
	slices.SortStableFunc(list, func(a, b rarity[Row]) int {
		if a.isFailure != b.isFailure {
			if a.isFailure {
				return -1
			}
			return 1
		}
		return byCount(a.valueCount, b.valueCount)
	})
	seen := map[Row]bool{}
	for turn := range maxRareRows {
		for _, v := range list {
			from, to := turn, turn+1
			if v.isFailure {
				from, to = turn*maxRareRows/2, (turn+1)*maxRareRows/2
			} else if turn > 1 && v.count > maxRareRows/2 && v != list[0] {
				continue // two rows are enough of a value that is fairly common, such as "skipped"
			}
			for _, row := range v.rows[min(from, len(v.rows)):min(to, len(v.rows))] {
				if !seen[row] {
					rows, seen[row] = append(rows, row), true
				}
			}
		}
	}
	return rows
}

// describe lists the values, the commonest first. If they are many, or all
// different, it gives an example. It gives counts only if they are complete.
func (t *valueTally[Row]) describe(complete bool) string {
	if len(t.values) == 0 {
		return ""
	}
	switch commonest := t.commonest(); {
	case t.varied || len(t.values) > 1 && (commonest.count == 1 || len(commonest.text) > maxValueBytes):
		return "e.g. " + displayed(commonest.text, maxValueBytes)
	case t.tooMany:
		return "mostly " + displayed(commonest.text, maxValueBytes)
	}
	var list []string
	for _, v := range slices.SortedStableFunc(slices.Values(t.values), func(a, b *valueCount[Row]) int { return byCount(b, a) }) {
		text := cmp.Or(displayed(v.text, maxValueBytes), `""`)
		if complete && v.count > 1 {
			text += fmt.Sprintf(" ×%d", v.count)
		}
		list = append(list, text)
	}
	if !complete {
		list = append(list, "…")
	}
	return strings.Join(list, ", ")
}

// canBeQuoted reports whether a value may stand in an example query: it is short, and no secret.
func canBeQuoted(text string) bool {
	return displayed(text, maxValueBytes) == text && !strings.Contains(text, redact.Mask)
}
