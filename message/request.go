package message

import (
	"bufio"
	"encoding/base64"
	"io"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/request/plan"
)

// A Request is a conversation with its attachments in place, within a profile's
// limits. It holds bytes, and so does not belong in a log. It never changes.
type Request struct {
	turns   []Turn
	changes []Change
	pieces  pieces
}

// A Turn is one message of a request. It has at least one block.
type Turn struct {
	Entry  string // the id of the message's entry
	Role   Role
	Blocks []Block
}

// A Block is a text, a note, an image or a document.
type Block struct {
	Text string // of a text, a note, or a text file that is sent as text

	// The rest describes an image or a document as it is sent. MediaType is
	// empty for a text or a note.
	MediaType     string
	Name          string
	Width, Height int

	encoded string // base64, shared with the cache
	quoted  string // a JSON string: of Text, or of a text file for an API that takes those as text

	detail     string // the profile's Detail
	turn, slot int    // where an attachment stands, for an API that needs unique names
}

// with returns the block that holds an outcome in the place of b's attachment.
func (b Block) with(o plan.Outcome) Block {
	if o.MediaType == "" {
		return Block{Text: o.Text, quoted: o.Quoted}
	}
	b.MediaType, b.Width, b.Height, b.encoded, b.quoted = o.MediaType, o.Width, o.Height, o.Base64, o.Quoted
	return b
}

// Base64 returns an image's or a document's bytes in standard base64. It copies nothing.
func (b Block) Base64() string { return b.encoded }

// Bytes returns a copy of an image's or a document's bytes.
func (b Block) Bytes() []byte {
	data, _ := base64.StdEncoding.DecodeString(b.encoded) // this package encoded them
	return data
}

// Turns returns the request in no provider's format, for a host that builds its
// own, such as to add tool calls. There is one turn for each message.
func (r *Request) Turns() []Turn {
	turns := slices.Clone(r.turns)
	for i := range turns {
		turns[i].Blocks = slices.Clone(turns[i].Blocks)
	}
	return turns
}

// Report lists all that was changed, in the conversation's order. It is never nil.
func (r *Request) Report() []Change {
	changes := append([]Change{}, r.changes...)
	for i := range changes {
		changes[i].Reasons = slices.Clone(changes[i].Reasons)
	}
	return changes
}

// Size returns the length of what [Request.Encode] returns.
func (r *Request) Size() int64 { return r.pieces.size() }

// Encode returns the JSON list of messages in the profile's API. Splice it into
// a request's body: to pass it through encoding/json is to scan it all again.
func (r *Request) Encode() []byte {
	out := make([]byte, 0, r.Size())
	for _, piece := range r.pieces {
		out = append(out, piece...)
	}
	return out
}

// Reader returns a new reader of what [Request.Encode] returns, for the body of
// an HTTP request. It makes no copy of the whole.
func (r *Request) Reader() io.Reader {
	readers := make([]io.Reader, len(r.pieces))
	for i, piece := range r.pieces {
		// Hiding WriteTo keeps io.Copy from duplicating a whole piece as bytes.
		readers[i] = struct{ io.Reader }{strings.NewReader(piece)}
	}
	return io.MultiReader(readers...)
}

// WriteTo writes what [Request.Encode] returns, and makes no copy of the whole.
func (r *Request) WriteTo(w io.Writer) (int64, error) {
	out := bufio.NewWriterSize(w, 64<<10)
	var accepted int64
	for _, piece := range r.pieces {
		n, _ := out.WriteString(piece) // Flush repeats the first error
		accepted += int64(n)
	}
	err := out.Flush()
	return accepted - int64(out.Buffered()), err
}
