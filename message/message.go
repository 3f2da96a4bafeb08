// Package message is the boundary between a host's event log and the store. The
// log holds text and references; bytes exist only in memory, while a model
// request is built.
//
// On the way in, [Compose] or a [Command] turns a user's [Draft] into a
// [Message]. On the way out, [Fold] turns the log's entries into a
// [Conversation], and a [Materializer] turns that into a [Request] that fits a
// model's [Profile].
//
// Package history builds the request. This one imports no backend and no model
// client, and sends nothing to a model.
package message

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
)

// An Attachment is a reference in its place in a message.
type Attachment struct {
	Ref attachment.Ref `json:"ref"`

	// Order is the 0-based slot in the merged sequence of texts and
	// attachments. If it is nil, the attachment follows the text. It is never
	// nil in an attachment that a [Message] returns.
	Order *int `json:"order"`

	// Name is for display, and may be empty. It must be a plain file name, such
	// as [admission.CleanName] returns.
	Name string `json:"name,omitempty"`
}

// Chip returns a label for a UI, such as "📎 shot.png · image/png". It is plain
// text, which a page must escape.
func (a Attachment) Chip() string {
	kind := "file"
	if a.isImage() {
		kind = "image"
	}
	return "📎 " + cmp.Or(a.Name, kind) + " · " + a.Ref.MediaType
}

func (a Attachment) isImage() bool { return admission.IsImage(a.Ref.MediaType) }

// A Message is texts and references to attachments, in a fixed sequence. It is
// always valid and never changes. The zero value is an empty message.
type Message struct {
	text        []string
	attachments []Attachment
}

// New returns a message of attachments that are already stored. It copies its
// arguments. Its error is MESSAGE_INVALID.
func New(text []string, attachments ...Attachment) (Message, error) {
	if err := checkText(text); err != nil {
		return Message{}, err
	}
	orders := make([]*int, len(attachments))
	for i, a := range attachments {
		if err := a.Ref.Validate(); err != nil {
			return Message{}, invalid("attachment %d has a malformed reference: %s", i+1, withoutCode(err))
		}
		if problem := checkName(a.Name); problem != "" {
			return Message{}, invalid("the name of attachment %d %s; use a plain file name", i+1, problem)
		}
		orders[i] = a.Order
	}
	slots, err := assignSlots(len(text), orders)
	if err != nil {
		return Message{}, err
	}
	m := Message{text: append([]string(nil), text...)}
	for i, a := range attachments {
		a.Order = &slots[i]
		m.attachments = append(m.attachments, a)
	}
	return m, nil
}

// Text returns a message that holds only text. Bytes that are not UTF-8 become
// U+FFFD, so it suits the output of a model or a tool.
func Text(text ...string) Message {
	var m Message
	for _, t := range text {
		m.text = append(m.text, strings.ToValidUTF8(t, "\uFFFD"))
	}
	return m
}

// HasImage reports whether one of the message's attachments is an image.
func (m Message) HasImage() bool { return slices.ContainsFunc(m.attachments, Attachment.isImage) }

// Texts returns a copy of the message's texts.
func (m Message) Texts() []string { return slices.Clone(m.text) }

// Attachments returns a copy of the message's attachments, in the order they
// were given.
func (m Message) Attachments() []Attachment {
	attachments := slices.Clone(m.attachments)
	for i, a := range attachments {
		attachments[i].Order = new(*a.Order)
	}
	return attachments
}

// A Part is one slot of a message: an attachment, or else a text.
type Part struct {
	Text       string
	Attachment *Attachment
}

// Parts returns a copy of the merged sequence.
func (m Message) Parts() []Part {
	parts := make([]Part, len(m.text)+len(m.attachments))
	for _, a := range m.Attachments() {
		parts[*a.Order].Attachment = &a
	}
	text := m.text
	for i := range parts {
		if parts[i].Attachment == nil {
			parts[i].Text, text = text[0], text[1:]
		}
	}
	return parts
}

// assignSlots gives each attachment its slot. Those without an order take the
// last free slots, and so follow the text.
func assignSlots(texts int, orders []*int) ([]int, error) {
	taken := make([]bool, texts+len(orders))
	slots := make([]int, len(orders))
	for i, order := range orders {
		switch {
		case order == nil:
			continue
		case *order < 0 || *order >= len(taken):
			return nil, invalid("attachment %d has order %d, and the message's slots are 0 to %d", i+1, *order, len(taken)-1)
		case taken[*order]:
			return nil, invalid("attachment %d repeats order %d; give each attachment a slot of its own", i+1, *order)
		}
		slots[i], taken[*order] = *order, true
	}
	free := len(taken) - 1
	for i, order := range slices.Backward(orders) {
		if order == nil {
			for taken[free] {
				free--
			}
			slots[i], taken[free] = free, true
		}
	}
	return slots, nil
}

func checkText(text []string) error {
	for i, t := range text {
		if !utf8.ValidString(t) {
			return invalid("text %d is not valid UTF-8; convert it first", i+1)
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return errcode.New(errcode.MessageInvalid, format, args...)
}
