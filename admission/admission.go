// Package admission decides whether a batch of attachments is acceptable.
//
// One broken image in a conversation fails every later model request, so a
// [Checker] walks all of an image's compressed data, not only its header. It
// refuses what is truncated or structurally broken. It cannot promise to find
// every changed byte: of the four formats only PNG has checksums.
//
// The package opens no file or connection. Of Pannier's packages it may import
// errcode, charset and the internal packages below them, and never a store.
package admission

import (
	"fmt"

	"github.com/pannier/pannier/errcode"
)

// An Input is one attachment as a user sent it. Set Data or Base64, not both.
type Input struct {
	// Data is not copied, and must not change while it is being admitted.
	Data []byte

	// Base64 may be plain or URL-safe, padded or not, wrapped in lines, or a
	// data: URL, whose media type counts as declared.
	Base64 string

	// MediaType is the declared type, in any common spelling. If it is empty
	// or application/octet-stream, the bytes decide.
	// With image/*, they must be those of an image. Text is converted to UTF-8
	// from the charset that its type names.
	MediaType string

	// AllowTypes adds to [Limits.AllowTypes] for this input alone.
	AllowTypes []string

	// Name appears, cleaned, in error messages. It never decides the type.
	Name string
}

// Info is what a file is. Width and Height are the stored size of an image:
// before EXIF rotation, and the canvas of an animation. They are zero for
// other files.
type Info struct {
	MediaType     string
	Width, Height int
}

// An Item is an input that has passed [Checker.Inspect].
type Item struct {
	Info
	Data []byte

	label label
}

// A label names an input in errors.
type label struct {
	position int // counted from 1
	name     string
}

func (l label) String() string {
	if name := CleanName(l.name); name != "" {
		return fmt.Sprintf("item %d (%q)", l.position, name)
	}
	return fmt.Sprintf("item %d", l.position)
}

// refuse returns an error whose message has the input as its subject.
func (l label) refuse(code errcode.Code, format string, args ...any) error {
	return errcode.New(code, "%s %s", l, fmt.Sprintf(format, args...))
}
