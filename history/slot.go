package history

import (
	"bytes"
	"context"
	"fmt"
	"mime"
	"strconv"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A state says where the bytes of some media are.
type state uint8

const (
	remote state = iota // at a web address, or with the provider
	inline              // in the document
	stowed              // in the store
)

// A slot is a position in a document that holds media, and what is known of its bytes.
type slot struct {
	*dialect.Slot
	state state
	text  []byte // the data string, decoded from JSON

	// Inline media has a reference, and is in checked, only once admission has passed it.
	reference
	checked *checkedFile

	fault error // why the reference or the inline bytes cannot be used
}

// A checkedFile is the bytes of inline media, and a function that stores them.
type checkedFile struct {
	content attachment.Content
	save    func(context.Context) error
}

func slotsOf(found *dialect.Found) []*slot {
	slots := make([]*slot, len(found.Slots))
	for i, at := range found.Slots {
		slots[i] = newSlot(at)
	}
	return slots
}

func newSlot(found *dialect.Slot) *slot {
	s := &slot{Slot: found, text: found.Data.Text()}
	// Base64 has no colon, and every URL has one near its start.
	scheme, _, isURL := bytes.Cut(s.text[:min(len(s.text), 64)], []byte(":"))
	switch {
	case bytes.HasPrefix(s.text, []byte(dialect.ReferencePrefix)):
		s.state = stowed
		s.reference, s.fault = parseReference(string(s.text))
	case isURL && strings.EqualFold(strings.TrimSpace(string(scheme)), "data"):
		s.state, s.asURL = inline, true
		header, _, _ := bytes.Cut(s.text[len(scheme)+1:], []byte(","))
		s.urlType = string(header[:max(bytes.LastIndexByte(header, ';'), 0)])
	case !isURL && found.Data.IsString():
		s.state = inline
	}
	return s
}

// asItStood returns the edit that writes base64 as it was before it was stowed.
func (s *slot) asItStood(encoded string) jsonindex.Edit {
	return s.withData(s.asURL, s.urlType, s.spelling.spell(encoded))
}

// withData returns the edit that makes the data a string of base64, or a data URL.
func (s *slot) withData(asURL bool, mediaType, encoded string) jsonindex.Edit {
	opening := `"`
	if asURL {
		// The type may come from the document, so it is escaped like any text.
		opening = strings.TrimSuffix(dialect.Quote("data:"+mediaType+";base64,"), `"`)
	}
	return s.Data.Replace(opening, encoded, `"`)
}

// isImage goes by the bytes if they are known, and otherwise by the block.
func (s *slot) isImage() bool {
	if s.MediaType != "" {
		return admission.IsImage(s.MediaType)
	}
	return s.Holds == dialect.Images || strings.HasPrefix(s.Declared, "image/")
}

// charset returns the encoding that the slot's declared type names, if it names one.
func (s *slot) charset() string {
	for _, declared := range []string{s.urlType, s.Declared} {
		if _, parameters, _ := mime.ParseMediaType(declared); parameters["charset"] != "" {
			return parameters["charset"]
		}
	}
	return ""
}

// label describes the attachment to a model, as in `image "a.png" (image/png, 40x30)`.
func (s *slot) label() string {
	label := "file"
	if s.isImage() {
		label = "image"
	}
	if name := admission.CleanName(s.Name); name != "" {
		label += " " + strconv.Quote(name)
	}
	if s.MediaType != "" {
		label += " (" + describe(s.MediaType, s.Width, s.Height) + ")"
	}
	return label
}

// note returns the text that says why the attachment is not shown. It depends on
// nothing else, so it is the same at every turn and on every node.
func (s *slot) note(why string) string { return "[" + s.label() + " is not shown: " + why + "]" }

func describe(mediaType string, width, height int) string {
	if width == 0 {
		return mediaType
	}
	return fmt.Sprintf("%s, %dx%d", mediaType, width, height)
}

// faulted returns the line of the report for a slot that has a fault.
func (s *slot) faulted(action Action) Change {
	c := failure(action, s.fault)
	// Admission calls the only item of a batch "item 1", which would mislead here.
	if c.Detail = strings.Replace(c.Detail, "item 1 ", "it ", 1); s.state == stowed {
		c.ID = s.ID
	}
	return c
}

const pdf = "application/pdf"

// isText reports whether files of a type are sent as plain text.
func isText(mediaType string) bool {
	return strings.HasPrefix(mediaType, "text/") || mediaType == "application/json"
}

// base64Bytes returns the length of n bytes in base64. It caps n, so that sums
// cannot overflow even if references claim absurd sizes.
func base64Bytes(n int64) int64 { return (min(n, 1<<40) + 2) / 3 * 4 }
