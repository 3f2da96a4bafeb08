package message

import (
	"errors"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/strictjson"
)

// durable is the JSON form of a message in a log.
type durable struct {
	Text        []string     `json:"text"`
	Attachments []Attachment `json:"attachments,omitempty"`
}

// Decode reads a message's JSON under the rules of [New]. So that a log holds
// nothing but messages, it also refuses a field that is unknown, repeated or wrongly
// cased, invalid UTF-8, and anything after the object. Its error is
// MESSAGE_INVALID.
func Decode(data []byte) (Message, error) {
	var d durable
	if err := decodeStrictly("message", data, &d); err != nil {
		return Message{}, err
	}
	if d.Text == nil && d.Attachments == nil {
		return Message{}, invalid(`the message has neither "text" nor "attachments"`)
	}
	return New(d.Text, d.Attachments...)
}

// UnmarshalJSON is [Decode]. After an error, m is as it was.
func (m *Message) UnmarshalJSON(data []byte) error {
	decoded, err := Decode(data)
	if err == nil {
		*m = decoded
	}
	return err
}

// MarshalJSON returns the durable form. A message without attachments has only "text".
func (m Message) MarshalJSON() ([]byte, error) {
	return strictjson.Marshal(durable{Text: append([]string{}, m.text...), Attachments: m.attachments})
}

func decodeStrictly[T any](what string, data []byte, v *T) error {
	err := strictjson.Unmarshal(data, v)
	if err != nil && errcode.Of(err) == "" {
		return invalid("the %s cannot be read: %v", what, err)
	}
	return err
}

// withoutCode returns an error's text without its code or cause.
func withoutCode(err error) string {
	if coded, ok := errors.AsType[*errcode.Error](err); ok {
		return coded.Message
	}
	return err.Error()
}
