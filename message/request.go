package message

import (
	"context"
	"slices"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/spill"
)

type (
	// Profile is what a model takes. Package history builds every request, and
	// documents these types.
	Profile = history.Profile
	// Options are the bounds on caches and memory.
	Options = history.Options
	// Turn is one message of a request.
	Turn = history.Turn
	// Block is a text, a note, an image or a document.
	Block = history.Block
	// Change is one way in which a request differs from its conversation.
	Change = history.Change
	// FitOptions are the limits on one image.
	FitOptions = history.FitOptions
	// Image is an image within those limits.
	Image = history.Image
)

// Preset is [history.Preset].
func Preset(name string) (Profile, error) { return history.Preset(name) }

// A Materializer builds model requests from conversations. It keeps no state
// but caches, so any node gives the same request. It is safe for concurrent use.
type Materializer struct {
	requests    *history.Store
	attachments *attachment.Store
}

// NewMaterializer returns a materializer with caches of its own. The attachments
// may be nil for a host that has no store.
func NewMaterializer(attachments *attachment.Store, o Options) *Materializer {
	return Over(history.New(attachments, nil, o), attachments)
}

// Over returns a materializer that builds its requests with a history store, and so shares
// its caches. The attachments must be that store's. Pannier.Messages calls it for a host.
func Over(requests *history.Store, attachments *attachment.Store) *Materializer {
	return &Materializer{requests, attachments}
}

// RequestOptions are a host's choices for one request.
type RequestOptions struct {
	// Scope, unless it is nil, limits the spills that the request renews to those
	// that a session may read. Set it if the history is not the host's own.
	Scope *spill.Scope `json:"-"`
}

// Materialize puts each attachment in its slot, and fits the whole to the profile,
// by the rules of [history.Store.Restore]. An attachment that is gone, damaged or cut
// becomes a note, and the request's report lists every change.
func (m *Materializer) Materialize(ctx context.Context, c Conversation, profile Profile, o RequestOptions) (*Request, error) {
	turns := make([]Turn, len(c.entries))
	for i, e := range c.entries {
		turns[i] = Turn{Entry: e.ID, Role: e.Role}
		for _, part := range e.Message.Parts() {
			b := Block{Text: part.Text}
			if a := part.Attachment; a != nil {
				b.Ref, b.Name = a.Ref, a.Name
			}
			turns[i].Blocks = append(turns[i].Blocks, b)
		}
	}
	var as spill.Scope
	if o.Scope != nil {
		as = *o.Scope
	}
	document, sent, err := m.requests.Assemble(ctx, turns, profile, as)
	if err != nil {
		return nil, err
	}
	return &Request{document, sent}, nil
}

// Fit is [history.Store.Fit].
func (m *Materializer) Fit(ctx context.Context, content attachment.Content, o FitOptions) (Image, error) {
	return m.requests.Fit(ctx, content, o)
}

// A Request is a conversation with its attachments in place, within a profile's
// limits. It holds bytes, and so does not belong in a log. It never changes.
//
// Its document is the JSON list of messages in the profile's API. Splice that into a
// request's body: to pass it through encoding/json is to scan it all again.
type Request struct {
	*history.Document
	turns []Turn
}

// Encode returns a copy of the list of messages.
func (r *Request) Encode() []byte { return r.Bytes() }

// Turns returns the request in no provider's format, for a host that builds its
// own, such as to add tool calls. There is one turn for each message.
func (r *Request) Turns() []Turn {
	turns := slices.Clone(r.turns)
	for i := range turns {
		turns[i].Blocks = slices.Clone(turns[i].Blocks)
	}
	return turns
}
