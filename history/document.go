package history

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/text/bom"
)

// An input is JSON that has been indexed: all of a call's, or a batch of a stream's lines.
type input struct {
	text      []byte
	index     *jsonindex.Index
	documents []jsonindex.Value
	torn      []jsonindex.TornLine

	calls           dialect.Calls
	documentsBefore int // in the stream's earlier batches
}

// parse reads a document, or a stream of them. In JSON Lines it passes over the
// lines that are not JSON, unless there are so many that it must be something else.
func parse(text []byte) (*input, error) {
	index, err := jsonindex.Parse(text)
	if err == nil {
		return &input{text: text, index: index, documents: index.Documents(), calls: dialect.Calls{}}, nil
	}
	if in, linesErr := parseLines(text, 0); linesErr == nil {
		whole := 0
		for _, d := range in.documents {
			if d.IsObject() && (d.Offset() < len(bom.UTF8+"{") || text[d.Offset()-1] == '\n') {
				whole++
			}
		}
		if whole >= len(in.torn) && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
			return in, nil
		}
	}
	return nil, invalid("the document cannot be read as JSON: %v", err)
}

func parseLines(text []byte, linesBefore int) (*input, error) {
	index, torn, err := jsonindex.ParseLines(text, linesBefore)
	if err != nil {
		return nil, invalid("the document cannot be read as JSON: %v", err)
	}
	return &input{text: text, index: index, documents: index.Documents(), torn: torn, calls: dialect.Calls{}}, nil
}

// find walks some of the input's documents.
func (in *input) find(documents []jsonindex.Value) (*dialect.Found, error) {
	found := dialect.Find(documents, in.calls)
	if len(found.Slots) > MaxMedia {
		return nil, invalid("the document has more than %d images and files; divide it", MaxMedia)
	}
	return found, nil
}

// A revision is what becomes of one value: edits, a line of the report, or both.
type revision struct {
	of     jsonindex.Value
	edits  []jsonindex.Edit
	change Change // with no action, it is not reported
}

func editsOf(revisions []revision) (edits []jsonindex.Edit) {
	for i := range revisions {
		edits = append(edits, revisions[i].edits...)
	}
	return jsonindex.Outermost(edits)
}

// revise returns the input with revisions applied. Of two edits to one value, the earlier counts.
func (in *input) revise(revisions []revision) *Document {
	d := &Document{text: in.index.Apply(editsOf(revisions)), documentsBefore: in.documentsBefore}
	for _, line := range in.torn {
		d.changes = append(d.changes, change{offset: line.Offset, Change: &Change{
			Document: line.Document, Action: Torn, Code: errcode.MessageInvalid, Detail: "a line is not JSON, and is left as it is: " + line.Err.Error(),
		}})
	}
	for i := range revisions {
		if r := &revisions[i]; r.change.Action != "" {
			d.changes = append(d.changes, change{&r.change, r.of, r.of.Offset()})
		}
	}
	slices.SortStableFunc(d.changes, func(a, b change) int { return cmp.Compare(a.offset, b.offset) })
	return d
}

// A change is a line of the report. Its path is worked out only if it is asked for.
type change struct {
	*Change
	of     jsonindex.Value
	offset int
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
	changes, _ := d.ReportWithin(math.MaxInt)
	return changes
}

// ReportWithin is [Document.Report] for a host that must bound its size. It returns
// as many changes as take about so many bytes of JSON, and the number of all. Those
// that are routine are the first to be left out.
func (d *Document) ReportWithin(limit int) (changes []Change, total int) {
	kept := make(map[int]Change)
	for _, routine := range []bool{false, true} {
		for i, line := range d.changes {
			if line.Action.IsRoutine() != routine || limit <= 0 {
				continue
			}
			c := *line.Change
			if line.of.Exists() {
				c.Document, c.Path = line.of.Place()
			}
			c.Document, c.Reasons = c.Document+d.documentsBefore, slices.Clone(c.Reasons)
			kept[i], limit = c, limit-200-len(c.Path)-len(c.Detail)
		}
	}
	changes = make([]Change, 0, len(kept))
	for i := range d.changes {
		if c, ok := kept[i]; ok {
			changes = append(changes, c)
		}
	}
	return changes, len(d.changes)
}

// messageOf returns an error's text without its code or cause.
func messageOf(err error) string {
	if coded, ok := errors.AsType[*errcode.Error](err); ok {
		return coded.Message
	}
	return err.Error()
}

// errorAt adds a value's position in the input to a coded error.
func (in *input) errorAt(v jsonindex.Value, err error) error {
	coded, ok := errors.AsType[*errcode.Error](err)
	if !ok {
		return err
	}
	document, path := v.Place()
	return errcode.Wrap(coded.Code, coded.Cause, "document %d at %q: %s", in.documentsBefore+document+1, path, coded.Message)
}
