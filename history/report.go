package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/spill"
)

// The actions of [Store.Stow].
const (
	Stowed  message.Action = "stowed"  // media was replaced by a reference
	Spilled message.Action = "spilled" // a tool's output was replaced by a notice
	Inline  message.Action = "inline"  // it could not be stored, and stays as it was
)

// Repaired is the action of [Store.Restore] for media whose bytes were fine, and
// whose block was not, such as a JPEG labelled as a PNG. Its other actions are
// [message.Converted], [message.Noted] and [message.Unfixed].
const Repaired message.Action = "repaired"

// A Change is something that was done to one place in a document.
type Change struct {
	Document int    `json:"document"` // its position in a stream, from 0
	Path     string `json:"path"`     // a JSON Pointer to a block of media, or to a tool's output

	ID      attachment.ID `json:"id,omitempty"`      // of stored media
	Locator spill.Locator `json:"locator,omitempty"` // of a spill

	Action  message.Action   `json:"action"`
	Reasons []message.Reason `json:"reasons,omitempty"`
	Code    errcode.Code     `json:"code,omitempty"` // why it could not be stored or read
	Detail  string           `json:"detail"`         // for people
}

// String returns one line for a log or a terminal.
func (c Change) String() string {
	where, what := fmt.Sprintf("document %d", c.Document+1), string(c.Action)
	if c.Path != "" {
		where += fmt.Sprintf(" at %q", c.Path)
	}
	if len(c.Reasons) > 0 {
		what += fmt.Sprintf(" %v", c.Reasons)
	}
	if c.Code != "" {
		what += " (" + string(c.Code) + ")"
	}
	return where + ": " + what + ": " + c.Detail
}

// A revision is what becomes of one value: edits, a line of the report, or both.
type revision struct {
	of     jsonindex.Value
	edits  []jsonindex.Edit
	change Change // with no action, it is not reported
}

func revise(index *jsonindex.Index, revisions []revision) *Document {
	var d Document
	var edits []jsonindex.Edit
	slices.SortFunc(revisions, func(a, b revision) int { return cmp.Compare(a.of.Offset(), b.of.Offset()) })
	for _, r := range revisions {
		edits = append(edits, r.edits...)
		if r.change.Action != "" {
			r.change.Document, r.change.Path = r.of.Place()
			d.changes = append(d.changes, r.change)
		}
	}
	d.text = index.Apply(edits)
	return &d
}

// messageOf returns an error's text without its code or cause.
func messageOf(err error) string {
	if coded, ok := errors.AsType[*errcode.Error](err); ok {
		return coded.Message
	}
	return err.Error()
}

// errorAt adds a value's place in the document to a coded error.
func errorAt(v jsonindex.Value, err error) error {
	coded, ok := errors.AsType[*errcode.Error](err)
	if !ok {
		return err
	}
	document, path := v.Place()
	return errcode.Wrap(coded.Code, coded.Cause, "document %d at %q: %s", document+1, path, coded.Message)
}
