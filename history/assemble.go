package history

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/spill"
)

// A Turn is one message in no provider's format.
type Turn struct {
	Entry  string // the host's id for the message
	Role   Role
	Blocks []Block
}

// A Role says who a message is from: "user" or "assistant".
type Role string

// A Block is a text, a note, an image or a document.
type Block struct {
	Text string // of a text, a note, or a text file that is sent as text

	// Ref is the attachment, in a turn that is given to [Store.Assemble].
	Ref  attachment.Ref
	Name string

	// These describe an image or a document as it is sent, in a turn that is returned.
	// MediaType is empty for a text or a note.
	MediaType     string
	Width, Height int

	encoded string // base64, shared with the cache
}

// Base64 returns an image's or a document's bytes in standard base64. It copies nothing.
func (b Block) Base64() string { return b.encoded }

// Bytes returns a copy of an image's or a document's bytes.
func (b Block) Bytes() []byte {
	data, _ := base64.StdEncoding.DecodeString(b.encoded) // this package encoded them
	return data
}

// A position is that of a block among turns.
type position struct{ turn, slot int }

// Assemble is [Store.Restore] for messages that are in no provider's format, which is
// how package message builds a request. It writes the profile's list of messages, and
// also returns the turns as they are sent.
func (s *Store) Assemble(ctx context.Context, turns []Turn, profile Profile, as spill.Scope) (*Document, []Turn, error) {
	if err := profile.validate(); err != nil {
		return nil, nil, err
	}
	l := layOut(dialect.APIs[string(profile.API)], turns)
	in, err := parse(l.text)
	if err != nil {
		return nil, nil, err
	}
	d, plans, err := s.fitAll(ctx, in, RestoreOptions{Profile: &profile, Scope: as}, l.names)
	if err != nil {
		return nil, nil, err
	}
	if s.attachments != nil {
		s.attachments.Renew(ctx, l.unsent...)
	}

	positions := map[int]position{}
	for i, p := range plans {
		positions[p.Block.Offset()] = l.slots[i]
		l.turns[l.slots[i].turn].Blocks[l.slots[i].slot] = p.asBlock()
	}
	messages := slices.Collect(in.documents[0].Children())
	for _, c := range d.changes {
		at, isSlot := positions[c.offset]
		if !isSlot {
			at.turn, _ = slices.BinarySearchFunc(messages, c.offset, func(m jsonindex.Value, offset int) int { return cmp.Compare(m.End(), offset) })
		}
		if c.Action != Repaired { // that is only this function's own layout being finished
			l.report(at, *c.Change)
		}
	}
	slices.SortStableFunc(l.changes, func(a, b change) int { return cmp.Or(a.Turn-b.Turn, a.Slot-b.Slot) })
	d.changes = l.changes
	for i := range l.turns {
		l.turns[i].Blocks = slices.DeleteFunc(l.turns[i].Blocks, func(b Block) bool { return b == Block{} })
	}
	return d, l.turns, nil
}

// A layout is turns, written in an API's format with references in their slots.
type layout struct {
	text    []byte
	given   []Turn
	turns   []Turn // as they are sent; a block that is left out is zero
	slots   []position
	names   []string
	unsent  []attachment.ID
	changes []change
}

func layOut(api *dialect.API, turns []Turn) *layout {
	l := &layout{text: []byte("["), given: turns, turns: slices.Clone(turns)}
	for i, turn := range turns {
		if i > 0 {
			l.text = append(l.text, ',')
		}
		l.turns[i].Blocks = make([]Block, max(len(turn.Blocks), 1))
		l.text = api.Write(l.text, turn.Role == "assistant", l.parts(i))
	}
	l.text = append(l.text, ']')
	return l
}

func (l *layout) parts(turn int) (parts []dialect.Part) {
	reported := len(l.changes)
	for i, b := range l.given[turn].Blocks {
		at := &slot{Slot: &dialect.Slot{Name: b.Name}, reference: reference{Ref: b.Ref}}
		switch {
		case b.Ref.ID == "" && strings.TrimSpace(b.Text) == "":
			l.report(position{turn, i}, Change{Action: Omitted, Reasons: []Reason{ReasonBlank}, Detail: "the text is blank"})
			continue
		case b.Ref.ID != "" && l.given[turn].Role == "assistant":
			b.Text, l.unsent = at.note("models take no attachments in their own messages"), append(l.unsent, b.Ref.ID)
			l.report(position{turn, i}, Change{ID: b.Ref.ID, Action: Noted, Reasons: []Reason{ReasonRole}, Detail: b.Text})
		case b.Ref.ID != "":
			l.slots, l.names = append(l.slots, position{turn, i}), append(l.names, b.Name)
			parts = append(parts, dialect.Part{Data: formatReference(at.reference), MediaType: b.Ref.MediaType, Name: b.Name, IsImage: at.isImage(), Turn: turn, Slot: i})
			continue
		}
		l.turns[turn].Blocks[i], parts = Block{Text: b.Text}, append(parts, dialect.Part{Text: b.Text})
	}
	if parts == nil {
		l.changes = l.changes[:reported]
		l.report(position{turn, 0}, Change{Action: Noted, Reasons: []Reason{ReasonBlank}, Detail: emptyNote})
		l.turns[turn].Blocks[0], parts = Block{Text: emptyNote}, []dialect.Part{{Text: emptyNote}}
	}
	return parts
}

func (l *layout) report(at position, c Change) {
	if c.inTurns, c.Turn, c.Slot = true, at.turn, at.slot; at.turn < len(l.given) {
		c.Entry = l.given[at.turn].Entry
	}
	if c.ID != "" {
		c.Name = l.given[at.turn].Blocks[at.slot].Name
	}
	l.changes = append(l.changes, change{Change: &c})
}

// asBlock returns what stands in a slot.
func (p *plan) asBlock() Block {
	if p.note != nil {
		return Block{Text: p.wording}
	}
	b := Block{Name: p.Name, MediaType: p.sentAs, Width: p.result.Width, Height: p.result.Height, encoded: p.result.Encoded}
	if p.form.Encoding == convert.Quoted {
		var text string
		_ = json.Unmarshal([]byte(b.encoded), &text) // it is a JSON string
		if b.encoded = base64.StdEncoding.EncodeToString([]byte(text)); p.form.Heading != "" {
			return Block{Text: text}
		}
	}
	return b
}
