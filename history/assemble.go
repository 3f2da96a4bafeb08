package history

import (
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/history/internal/dialect"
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

// Assemble is [Store.Restore] for messages that are in no provider's format. It writes
// the profile's list of messages, and also returns the turns as they are sent. It is
// how package message builds a request, and a host should call that package instead.
func (s *Store) Assemble(ctx context.Context, turns []Turn, profile Profile, as spill.Scope) (*Document, []Turn, error) {
	if err := cmp.Or(ctx.Err(), profile.validate()); err != nil {
		return nil, nil, err
	}
	l := layout{given: turns, sent: slices.Clone(turns)}
	in, err := parse(l.write(dialect.APIs[string(profile.API)]))
	if err != nil {
		return nil, nil, err
	}
	ctx, j, err := s.begin(ctx, in, as.Session())
	if err != nil {
		return nil, nil, err
	}
	o := RestoreOptions{Profile: new(profile.clone()), Scope: as}
	f, err := j.newFitting(o, in.documents, false)
	if err != nil {
		return nil, nil, err
	}
	for i, at := range l.slots {
		f.found.Slots[i].Name = turns[at.turn].Blocks[at.slot].Name // notes need it, and most formats have no field for it
	}
	if err := f.fit(ctx); err != nil {
		return nil, nil, err
	}
	d, err := j.finishRestore(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	if s.attachments != nil {
		s.attachments.Renew(ctx, l.unsent...)
	}
	l.readBack(f)
	d.changes = l.changes
	return d, l.sent, nil
}

// A position is that of a block among turns.
type position struct{ turn, slot int }

// A layout writes turns in an API's format, and reads back what became of them.
type layout struct {
	given, sent []Turn          // a block that is left out is zero in sent, until readBack drops it
	slots       []position      // of each reference that was written
	unsent      []attachment.ID // the attachments whose references were not
	changes     []change
}

// write returns the list of messages, with references in their slots.
func (l *layout) write(api *dialect.API) []byte {
	messages := make([]string, len(l.given))
	for i, turn := range l.given {
		l.sent[i].Blocks = make([]Block, max(len(turn.Blocks), 1))
		messages[i] = api.Message(turn.Role == "assistant", l.parts(i))
	}
	return []byte("[" + strings.Join(messages, ",") + "]")
}

func (l *layout) parts(turn int) (parts []dialect.Part) {
	reported := len(l.changes)
	for i, b := range l.given[turn].Blocks {
		at := &slot{Slot: &dialect.Slot{Name: b.Name}, reference: reference{Ref: b.Ref}}
		switch {
		case b.Ref.ID == "" && strings.TrimSpace(b.Text) == "":
			l.report(position{turn, i}, blankOmitted)
			continue
		case b.Ref.ID != "" && l.given[turn].Role == "assistant":
			b.Text, l.unsent = at.note("models take no attachments in their own messages"), append(l.unsent, b.Ref.ID)
			l.report(position{turn, i}, Change{ID: b.Ref.ID, Action: Noted, Reasons: []Reason{ReasonRole}, Detail: b.Text})
		case b.Ref.ID != "":
			l.slots = append(l.slots, position{turn, i})
			parts = append(parts, dialect.Part{Data: formatReference(at.reference), MediaType: b.Ref.MediaType, Name: b.Name, IsImage: at.isImage(), Turn: turn, Slot: i})
			continue
		}
		l.sent[turn].Blocks[i], parts = Block{Text: b.Text}, append(parts, dialect.Part{Text: b.Text})
	}
	if parts == nil {
		l.changes = l.changes[:reported]
		l.report(position{turn, 0}, Change{Action: Noted, Reasons: []Reason{ReasonBlank}, Detail: dialect.EmptyNote})
		l.sent[turn].Blocks[0], parts = Block{Text: dialect.EmptyNote}, []dialect.Part{{Text: dialect.EmptyNote}}
	}
	return parts
}

// readBack fills in the slots of the sent turns, and places the job's changes by turn.
func (l *layout) readBack(f *fitting) {
	positions := map[int]position{}
	for i, p := range f.plans {
		at := l.slots[i]
		positions[p.Block.Offset()], l.sent[at.turn].Blocks[at.slot] = at, f.blockOf(p)
	}
	for _, c := range f.changes {
		at, isSlot := positions[c.offset]
		if !isSlot {
			at.turn, _ = slices.BinarySearchFunc(f.found.Messages, c.offset, func(m dialect.Block, offset int) int { return cmp.Compare(m.Value.End(), offset) })
		}
		if c.Action != Repaired { // a repair only completes what the layout wrote
			l.report(at, *c.Change)
		}
	}
	slices.SortStableFunc(l.changes, func(a, b change) int { return cmp.Or(a.Turn-b.Turn, a.Slot-b.Slot) })
	for i := range l.sent {
		l.sent[i].Blocks = slices.DeleteFunc(l.sent[i].Blocks, func(b Block) bool { return b == Block{} })
	}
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

// blockOf returns what the request has in a slot.
func (f *fitting) blockOf(p *plan) Block {
	if p.note != nil {
		return Block{Text: f.wording(p, p.note)}
	}
	b := Block{Name: p.Name, MediaType: p.sent.MediaType, Width: p.sent.Width, Height: p.sent.Height, encoded: p.sent.Encoded}
	if p.sent.form.Encoding == convert.Quoted {
		text := dialect.Unquote(b.encoded)
		if p.sent.form.Heading != "" {
			return Block{Text: text}
		}
		b.encoded = base64.StdEncoding.EncodeToString([]byte(text))
	}
	return b
}
