package preview

import (
	"cmp"
	"slices"
	"strings"
)

// This file remembers the records of JSON in which a value was seen for the first few times.
// A record is a top-level value, or an object or array that is an element of another.

const (
	maxRecordCells = 60 // in each
	maxRecords     = 4000
	recordBytes    = 280 // as shown
)

// records holds the strings, numbers and words of the records that are open, outermost first.
type records struct {
	cells   []cell
	values  []byte
	waiting []*valueCount[*record] // the values that want the record in which they stand
	first   int                    // the first cell of the innermost container
	kept    int
}

type cell struct {
	shape *shape
	end   int // of its value, in values
}

// A recordMark is the state of records where a container began.
type recordMark struct {
	cells, waiting int
	line           int64
}

// A record has its own cells, after those that the records around it had so far. They are its heading.
type record struct {
	line   int64
	cells  []cell
	values string
}

func (r *records) mark(line int64) recordMark {
	r.first = len(r.cells)
	return recordMark{len(r.cells), len(r.waiting), line}
}

func (r *records) truncate(to recordMark) {
	r.cells, r.waiting, r.first = r.cells[:min(to.cells, len(r.cells))], r.waiting[:min(to.waiting, len(r.waiting))], 0
	r.values = r.values[:r.endOf(len(r.cells))]
}

// endOf returns where the values of the first n cells end.
func (r *records) endOf(n int) int {
	if n == 0 {
		return 0
	}
	return r.cells[n-1].end
}

// addCell adds a value to the innermost record. If wants is not nil, it gets that record.
func (r *records) addCell(of *shape, value []byte, wants *valueCount[*record]) {
	if wants != nil && r.kept < maxRecords && len(r.waiting) < maxRecords {
		r.waiting = append(r.waiting, wants)
	}
	if len(r.cells) >= r.first+maxRecordCells || len(r.cells) >= maxDepth*maxRecordCells {
		r.cells = r.cells[:len(r.cells)-1] // the latest is always at hand
		r.values = r.values[:r.endOf(len(r.cells))]
	}
	r.values = append(r.values, value[:min(len(value), maxTokenBytes)]...)
	r.cells = append(r.cells, cell{of, len(r.values)})
}

func (r *records) lastCell() []byte { return r.values[r.endOf(max(0, len(r.cells)-1)):] }

// startEntry begins an entry of a map. Its key is the heading of its value.
func (r *records) startEntry(ofMap recordMark, values *shape, key []byte) {
	r.truncate(ofMap)
	r.addCell(values, key, nil)
}

func (r *records) endRecord(from recordMark) {
	if waiting := r.waiting[min(from.waiting, len(r.waiting)):]; len(waiting) > 0 {
		kept := &record{from.line, slices.Clone(r.cells), string(r.values)}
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
	start := 0
	for _, c := range r.cells {
		if values := c.shape.values.values; len(values) != 1 || values[0].count*rareOneIn <= c.shape.siblings {
			fields = append(fields, displayed(cmp.Or(c.shape.key, `""`), 40)+":"+displayed(r.values[start:c.end], recordBytes/2))
		}
		start = c.end
	}
	return numbered(r.line, shorten("{"+strings.ReplaceAll(strings.Join(fields, ","), `"":`, "")+"}", recordBytes))
}
