package history

import (
	"io"
	"slices"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A change is a line of the report. Its path is worked out only if it is asked for.
type change struct {
	*Change
	of     jsonindex.Value // missing if the change has its position already
	offset int             // in the input, by which the report is sorted
}

// A Document is the result of stowing or restoring. It shares memory with the
// input, which must not change while the Document is in use.
type Document struct {
	text            jsonindex.Edited
	changes         []change
	documentsBefore int
	tokens          int64
}

// Bytes returns a copy of the document.
func (d *Document) Bytes() []byte { return d.text.Bytes() }

// Size returns the document's length in bytes.
func (d *Document) Size() int64 { return d.text.Size() }

// Reader returns a new reader of the document. It makes no copy of the whole.
func (d *Document) Reader() io.Reader { return d.text.Reader() }

// WriteTo writes the document, and makes no copy of the whole.
func (d *Document) WriteTo(w io.Writer) (int64, error) { return io.Copy(w, d.Reader()) }

// Tokens returns the estimate of the tokens in a request that was fitted to a profile,
// or in the largest request of a batch. It is 0 for any other document.
func (d *Document) Tokens() int64 { return d.tokens }

// Report lists the changes, in the order of the document. It is never nil.
func (d *Document) Report() []Change {
	changes := make([]Change, len(d.changes))
	for i, line := range d.changes {
		changes[i] = d.place(line)
	}
	return changes
}

// ReportWithin is [Document.Report] for a host that must bound its size. It returns
// the changes that fit in about limit bytes of JSON, and the number of all changes.
// Those that are routine are the first to be left out.
func (d *Document) ReportWithin(limit int) (changes []Change, total int) {
	const fieldBytes = 200 // about what a change takes beside its path and detail
	kept := make([]bool, len(d.changes))
	for _, routine := range []bool{false, true} {
		for i, line := range d.changes {
			if line.IsRoutine() == routine && limit > 0 {
				kept[i], limit = true, limit-fieldBytes-len(d.place(line).Path)-len(line.Detail)
			}
		}
	}
	changes = []Change{}
	for i, line := range d.changes {
		if kept[i] {
			changes = append(changes, d.place(line))
		}
	}
	return changes, len(d.changes)
}

// place returns a copy of a change, with its position filled in.
func (d *Document) place(line change) Change {
	c := *line.Change
	if line.of.Exists() {
		c.Document, c.Path = line.of.Place()
	}
	c.Document, c.Reasons = c.Document+d.documentsBefore, slices.Clone(c.Reasons)
	return c
}
