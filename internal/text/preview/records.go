package preview

import (
	"slices"
	"strings"
)

// This file remembers the records of JSON in which a value was seen for the first few times.
// A record is a top-level value, or an object or array that is an element of an array or a map.

const (
	maxRecordCells = 60 // in each
	maxRecords     = 4000
	recordBytes    = 280 // as shown
)

// A recorder holds the cells of the records that are open, outermost first.
type recorder struct {
	cells   []cell
	waiting []*valueCount[*record] // the values that want the record in which they stand, once it has ended
	first   int                    // the first cell of the innermost container
	kept    int                    // how many records have been handed to values
}

// A cell is a string, number or word in a record.
type cell struct {
	shape *shape
	value []byte
}

// A recordMark is the state of a recorder where a container began.
type recordMark struct {
	cells, waiting int
	line           int64
}

// A record has its own cells, after those that the records around it had so far, which serve as its heading.
type record struct {
	line  int64
	cells []cell
}

func (r *recorder) mark(line int64) recordMark {
	r.first = len(r.cells)
	return recordMark{len(r.cells), len(r.waiting), line}
}

func (r *recorder) truncate(to recordMark) {
	r.cells, r.waiting, r.first = r.cells[:min(to.cells, len(r.cells))], r.waiting[:min(to.waiting, len(r.waiting))], 0
}

// addCell adds a value to the innermost record. If wants is not nil, it gets that record.
func (r *recorder) addCell(of *shape, value []byte, wants *valueCount[*record]) {
	if wants != nil && r.kept < maxRecords && len(r.waiting) < maxRecords {
		r.waiting = append(r.waiting, wants)
	}
	// In a record that is full, the value replaces the last one, since the latest may name a secret.
	if n := len(r.cells); n < min(r.first+maxRecordCells, maxDepth*maxRecordCells) {
		r.cells = slices.Grow(r.cells, 1)[:n+1] // this reuses the memory of an earlier cell's value
	}
	last := &r.cells[len(r.cells)-1]
	last.shape, last.value = of, append(last.value[:0], value[:min(len(value), maxTokenBytes)]...)
}

// endRecord gives the record that began at a mark to the values that wait for it.
func (r *recorder) endRecord(from recordMark) {
	if waiting := r.waiting[min(from.waiting, len(r.waiting)):]; len(waiting) > 0 {
		kept := &record{line: from.line}
		for _, c := range r.cells {
			kept.cells = append(kept.cells, cell{c.shape, slices.Clone(c.value)})
		}
		for _, v := range waiting {
			v.rows = append(v.rows, kept)
		}
		r.kept++
	}
	r.truncate(from)
}

// format returns the record as a line of a notice. It is flat, and leaves out what is the same in all records.
func (r *record) format() string {
	var fields []string
	for _, c := range r.cells {
		if values := c.shape.values.values; len(values) != 1 || values[0].count*rareOneIn <= c.shape.siblings {
			fields = append(fields, strings.TrimPrefix(displayed(c.shape.key, 40)+":"+displayed(string(c.value), recordBytes/2), ":"))
		}
	}
	return numbered(r.line, shorten("{"+strings.Join(fields, ",")+"}", recordBytes))
}
