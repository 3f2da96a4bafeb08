// Package history keeps big bytes out of a history that stays in its SDK's own
// format. Call [Store.Stow] on what goes into the log, and [Store.Restore] on
// what goes to the model.
//
// Both take a JSON document, or a stream of them as in JSON Lines: a request
// body, a list of messages, one message, an MCP tool result, or a checkpoint
// that holds any of these. They know the formats of Anthropic, OpenAI, Gemini,
// Bedrock Converse, MCP, the AI SDK and LangChain. They replace only media and
// tools' output, and keep every other byte but a byte order mark.
//
// The package imports attachment, spill and message, and no backend or SDK.
package history

import (
	"io"
	"slices"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/request/dialect"
	"github.com/pannier/pannier/internal/request/plan"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/spill"
)

// The limits on a document, or on a stream as a whole. Past one of them, a call
// fails with MESSAGE_INVALID before it makes any request.
const (
	MaxBytes  = jsonindex.MaxBytes  // 1 GiB
	MaxDepth  = jsonindex.MaxDepth  // 1,000 arrays and objects inside one another
	MaxValues = jsonindex.MaxValues // about 33 million JSON values
	MaxMedia  = dialect.MaxMedia    // 100,000 images and files
)

// parallelism is the number of a document's items that are worked on at once.
const parallelism = 16

// A Store stows and restores one tenant's histories. It has no state of its own,
// and is safe for concurrent use.
type Store struct {
	attachments *attachment.Store
	spills      *spill.Store
	planner     *plan.Planner
}

// New returns a store over one tenant's parts, none of which may be nil. It
// shares the materializer's planner and cache.
func New(attachments *attachment.Store, spills *spill.Store, messages *message.Materializer) *Store {
	return &Store{attachments, spills, (*plan.Planner)(messages)}
}

// A Document is the result of stowing or restoring. It shares memory with the
// input, which must not change while the Document is in use.
type Document struct {
	text    jsonindex.Edited
	changes []Change
}

// Bytes returns a copy of the document.
func (d *Document) Bytes() []byte { return d.text.Bytes() }

// Size returns the document's length in bytes.
func (d *Document) Size() int64 { return d.text.Size() }

// Reader returns a new reader of the document. It makes no copy of the whole.
func (d *Document) Reader() io.Reader { return d.text.Reader() }

// WriteTo writes the document, and makes no copy of the whole.
func (d *Document) WriteTo(w io.Writer) (int64, error) { return io.Copy(w, d.Reader()) }

// Report lists the changes, in the order of the document. It is never nil.
func (d *Document) Report() []Change {
	changes := append([]Change{}, d.changes...)
	for i := range changes {
		changes[i].Reasons = slices.Clone(changes[i].Reasons)
	}
	return changes
}

func parse(doc []byte) (*jsonindex.Index, error) {
	index, err := jsonindex.Parse(doc)
	if err != nil {
		return nil, errcode.New(errcode.MessageInvalid, "the document cannot be read as JSON: %v", err)
	}
	return index, nil
}

// find returns the media in documents, and the tools' outputs that are written
// in more than longerThan bytes.
func find(documents []jsonindex.Value, longerThan int) ([]*place, []dialect.Output, error) {
	found := dialect.Find(documents, longerThan)
	if len(found.Media) > MaxMedia {
		return nil, nil, errcode.New(errcode.MessageInvalid, "the document has more than %d images and files; divide it", MaxMedia)
	}
	places := make([]*place, len(found.Media))
	for i, m := range found.Media {
		places[i] = newPlace(m)
	}
	return places, found.Outputs, nil
}
