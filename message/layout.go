package message

import (
	"strings"

	"github.com/pannier/pannier/internal/request/plan"
)

// A layout is a request whose attachments are still to be decided.
type layout struct {
	dialect dialect
	entries []Entry
	cells   [][]cell // for each entry, its parts

	slots []plan.Slot // the attachments that the planner decides
	open  []*cell     // the cell of each
}

// A cell is one part of a message: its block, and the change that led to it.
type cell struct {
	block  Block
	change Change // without an action if nothing was changed
}

func (c *cell) set(o plan.Outcome) {
	c.block = c.block.with(o)
	c.change.Action, c.change.Reasons, c.change.Detail = Action(o.Action), toReasons(o.Reasons), o.Detail
}

func layOut(c Conversation, d dialect, detail string) *layout {
	l := &layout{dialect: d, entries: c.entries, cells: make([][]cell, len(c.entries))}
	for turn, e := range c.entries {
		parts := e.Message.Parts()
		l.cells[turn] = make([]cell, len(parts))
		for i, part := range parts {
			cell := &l.cells[turn][i]
			cell.block, cell.change = Block{Text: part.Text}, Change{Turn: turn, Entry: e.ID, Slot: i}
			if a := part.Attachment; a != nil {
				cell.block = Block{Name: a.Name, detail: detail, turn: turn, slot: i}
				cell.change.ID, cell.change.Name = a.Ref.ID, a.Name
				l.addAttachment(cell, e.Role, a)
			} else if strings.TrimSpace(part.Text) == "" {
				cell.change.Action, cell.change.Reasons, cell.change.Detail = Omitted, []Reason{ReasonBlank}, "the text is blank"
			}
		}
	}
	return l
}

func (l *layout) addAttachment(c *cell, role Role, a *Attachment) {
	slot := plan.Slot{Ref: a.Ref, Name: a.Name, Turn: c.change.Turn, QuoteText: l.dialect.quotesText}
	if role == Assistant {
		c.set(slot.Note("models take no attachments in their own messages", string(ReasonRole)))
		return
	}
	slot.Size = func(o plan.Outcome) int64 { return l.dialect.block(c.block.with(o)).size() }
	l.slots, l.open = append(l.slots, slot), append(l.open, c)
}

// otherBytes returns the size of all but the open cells, each of which still
// holds an empty text.
func (l *layout) otherBytes() int64 {
	return l.request().Size() - int64(len(l.open))*l.dialect.block(Block{}).size()
}

func (l *layout) request() *Request {
	r := &Request{turns: make([]Turn, len(l.entries))}
	for i, e := range l.entries {
		turn := Turn{Entry: e.ID, Role: e.Role}
		var changes []Change
		for _, c := range l.cells[i] {
			if c.change.Action != Omitted {
				turn.Blocks = append(turn.Blocks, c.block)
			}
			if c.change.Action != "" {
				changes = append(changes, c.change)
			}
		}
		if len(turn.Blocks) == 0 {
			turn.Blocks = []Block{{Text: emptyNote}}
			changes = []Change{{Turn: i, Entry: e.ID, Action: Noted, Reasons: []Reason{ReasonBlank}, Detail: emptyNote}}
		}
		r.turns[i], r.changes = turn, append(r.changes, changes...)
	}
	r.pieces = l.dialect.list(r.turns)
	return r
}
