package message

import (
	"slices"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/history"
)

// A Role says who a message is from.
type Role = history.Role

// The roles. What a tool returns is sent in the user's role.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// An Entry is one row of history. It appends a message, or replaces earlier ones.
type Entry struct {
	// ID is the host's name for the entry, unique in the history. It may be
	// empty, but such an entry cannot be replaced.
	ID      string  `json:"id,omitempty"`
	Role    Role    `json:"role"`
	Message Message `json:"message"`

	// Replaces lists earlier entries that leave the conversation, as in a
	// compaction or an edit. The entry takes the place of the earliest.
	Replaces []string `json:"replaces,omitempty"`
}

// UnmarshalJSON is as strict as [Decode], and needs a role and a message.
func (e *Entry) UnmarshalJSON(data []byte) error {
	var row struct {
		ID       string   `json:"id"`
		Role     Role     `json:"role"`
		Message  *Message `json:"message"`
		Replaces []string `json:"replaces"`
	}
	if err := decodeStrictly("history entry", data, &row); err != nil {
		return err
	}
	if row.Message == nil || !isRole(row.Role) {
		return invalid(`a history entry needs a "message", and a "role" of "user" or "assistant"`)
	}
	*e = Entry{ID: row.ID, Role: row.Role, Message: *row.Message, Replaces: row.Replaces}
	return nil
}

func isRole(r Role) bool { return r == User || r == Assistant }

// A Conversation is the messages that are current at one point in a history. It
// never changes, whatever is added to the history later.
type Conversation struct {
	entries []Entry // with all replacements applied
}

// Fold applies entries in order. References stay with the message that holds
// them, so the attachments of a replaced message leave with it.
//
// It fails with MESSAGE_INVALID for an unknown role, a repeated id, or an entry
// that replaces one that is not in the conversation at that point.
func Fold(entries []Entry) (Conversation, error) {
	const replaced = -1
	places := make([]Entry, 0, len(entries)) // the place of a replaced entry is left zero
	placeOf := make(map[string]int, len(entries))
	for i, e := range entries {
		if !isRole(e.Role) {
			return Conversation{}, invalid(`history entry %d has the role %.40q; use "user" or "assistant"`, i+1, e.Role)
		}
		if _, used := placeOf[e.ID]; used {
			return Conversation{}, invalid("history entry %d repeats the id %.80q; give each entry its own", i+1, e.ID)
		}
		place := len(places)
		places = append(places, Entry{})
		for _, id := range e.Replaces {
			old, known := placeOf[id]
			if !known || old == replaced {
				return Conversation{}, invalid("history entry %d replaces %.80q, which is not in the conversation: it is not an earlier entry, or is replaced already", i+1, id)
			}
			places[old], placeOf[id], place = Entry{}, replaced, min(place, old)
		}
		places[place] = Entry{ID: e.ID, Role: e.Role, Message: e.Message}
		if e.ID != "" {
			placeOf[e.ID] = place
		}
	}
	return Conversation{slices.DeleteFunc(places, func(e Entry) bool { return e.Role == "" })}, nil
}

// Entries returns the current messages, as entries that only append.
func (c Conversation) Entries() []Entry { return slices.Clone(c.entries) }

// LastUser returns only the last user message, for a runtime that keeps its own
// context. The result is empty if there is none.
func (c Conversation) LastUser() Conversation {
	for _, e := range slices.Backward(c.entries) {
		if e.Role == User {
			return Conversation{[]Entry{e}}
		}
	}
	return Conversation{}
}

// Refs returns each reference in the conversation once, in order. Pass them to
// Keep when a session is forked or resumed.
func (c Conversation) Refs() []attachment.Ref {
	var refs []attachment.Ref
	seen := map[attachment.Ref]bool{}
	for _, e := range c.entries {
		for _, part := range e.Message.Parts() {
			if a := part.Attachment; a != nil && !seen[a.Ref] {
				seen[a.Ref] = true
				refs = append(refs, a.Ref)
			}
		}
	}
	return refs
}
