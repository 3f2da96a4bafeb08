package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	maxValues     = 12 // a field with more distinct values than this gets only an example
	maxValueBytes = 48
)

// A valueTally counts the distinct values of a field or column, as long as they
// are few. They tell a reader what to filter by.
type valueTally struct {
	values  []valueCount // in the order first seen
	tooMany bool
}

type valueCount struct {
	text  string
	count int
}

// add counts a value, given as it will be shown.
func (t *valueTally) add(text []byte, count int) {
	if t.tooMany {
		return
	}
	for i := range t.values {
		if t.values[i].text == string(text) {
			t.values[i].count += count
			return
		}
	}
	// Long values are cut, so two of them could not be told apart.
	t.tooMany = len(t.values) == maxValues || len(text) > maxValueBytes
	t.values = append(t.values, valueCount{string(text[:min(len(text), maxValueBytes+1)]), count})
}

func (t *valueTally) merge(other valueTally) {
	for _, v := range other.values {
		t.add([]byte(v.text), v.count)
	}
	t.tooMany = t.tooMany || other.tooMany
}

// rarest returns the least common value, if the values are few and not all the same.
func (t *valueTally) rarest() (text string, ok bool) {
	if t.tooMany || len(t.values) < 2 {
		return "", false
	}
	return slices.MinFunc(t.values, func(a, b valueCount) int { return cmp.Compare(a.count, b.count) }).text, true
}

// describe lists the values, the commonest first. If they are many, or all
// different, it gives an example. It gives counts only if they are complete.
func (t *valueTally) describe(complete bool) string {
	if len(t.values) == 0 {
		return ""
	}
	values := slices.Clone(t.values)
	slices.SortStableFunc(values, func(a, b valueCount) int { return cmp.Compare(b.count, a.count) })
	if t.tooMany || len(values) > 1 && values[0].count == 1 {
		return "e.g. " + displayed(values[0].text, maxValueBytes)
	}
	var list []string
	for _, v := range values {
		text := displayed(v.text, maxValueBytes)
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

// displayed returns a name or value from the text as part of one line of a notice.
func displayed(stored string, size int) string {
	text := strings.Map(func(r rune) rune {
		if r < ' ' {
			return ' '
		}
		return r // Map has replaced any byte that is not UTF-8
	}, stored)
	return shorten(text, size)
}

// fitLines joins as many lines as fit in room. If some are left out, the last
// line says how many, in the given format.
func fitLines(lines []string, room int, more string) string {
	text := strings.Join(lines, "")
	if len(text) <= room {
		return text
	}
	room -= len(fmt.Sprintf(more, len(lines)))
	n, size := 0, 0
	for ; size+len(lines[n]) <= room; n++ {
		size += len(lines[n])
	}
	return text[:size] + fmt.Sprintf(more, len(lines)-n)
}
