package plan

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/base/strictjson"
)

// The actions and reasons of an outcome. Package message exports and documents
// them, with the reasons that package fit gives for converting an image.
const (
	Converted = "converted"
	Noted     = "noted"
	Unfixed   = "unfixed"

	ReasonType          = "type"
	ReasonBytes         = "bytes"
	ReasonEncoding      = "encoding"
	ReasonTextLost      = "text_lost"
	ReasonExpired       = "expired"
	ReasonDamaged       = "damaged"
	ReasonNoVision      = "no_vision"
	ReasonRequestFull   = "request_full"
	ReasonUnconvertible = "unconvertible"
	ReasonBlank         = "blank"
	ReasonPassword      = "password"
	ReasonMalformed     = "malformed"
	ReasonPages         = "pages"
)

// Remote is the kind of media whose bytes are not in the request.
type Remote int

// The kinds of remote media.
const (
	RemoteImage Remote = iota + 1
	RemoteDocument
)

// A Slot is a place in a request that holds an attachment.
type Slot struct {
	Ref  attachment.Ref
	Name string

	// Inline is the content of Ref if it was never stored, and is otherwise
	// zero. Inline content is neither opened nor renewed.
	Inline attachment.Content

	// Remote is set, and Ref is zero, for media that the provider fetches or
	// keeps. It counts toward the limits on number, and is kept or dropped.
	Remote Remote

	// Turn numbers the slot's message. The images of one turn are shrunk until
	// they fit together.
	Turn int

	// QuoteText says that this place takes a text file as a JSON string.
	QuoteText bool

	// Size returns the bytes that an outcome would take in the request, with all
	// that the format wraps around it. It must be quick and safe for concurrent
	// use. To measure the wrapping, it is also called with no payload.
	Size func(Outcome) int64
}

func (s Slot) isImage() bool  { return s.Remote == RemoteImage || admission.IsImage(s.Ref.MediaType) }
func (s Slot) isStored() bool { return s.Ref.ID != "" && s.Inline.Ref().ID == "" }

// An Outcome is what stands in a slot: an image, a document or a text. Its
// Reasons may be shared with a cache, and must not be changed.
type Outcome struct {
	Text string // a note, or a text file that is sent as text

	MediaType     string // empty for a text
	Width, Height int    // zero unless it is an image
	Base64        string
	Remote        Remote // set, with nothing else, if remote media is kept

	// Quoted is a JSON string: of Text, or of a text file under QuoteText.
	Quoted string

	Action  string // empty if the attachment is sent as it is
	Reasons []string
	Detail  string

	pages int
}

func (o Outcome) isImage() bool { return o.Remote == RemoteImage || o.Width > 0 }
func (o Outcome) isDocument() bool {
	return o.Remote == RemoteDocument || o.MediaType != "" && o.Width == 0
}

func (o Outcome) payloadBytes() int64 { return int64(len(cmp.Or(o.Quoted, o.Base64))) }

// Note returns a text that says why the slot's attachment is not shown. It
// depends only on its arguments, so it is the same at every turn and on every node.
func (s Slot) Note(why string, reasons ...string) Outcome {
	text := "[" + s.label() + " is not shown: " + why + "]"
	return Outcome{Text: text, Quoted: Quote(text), Action: Noted, Reasons: reasons, Detail: text}
}

// label describes the attachment to a model, as in `image "a.png" (image/png, 40x30)`.
func (s Slot) label() string {
	label := "file"
	if s.isImage() {
		label = "image"
	}
	if s.Name != "" {
		label += " " + strconv.Quote(s.Name)
	}
	if s.Ref.MediaType != "" {
		label += " (" + describe(s.Ref.MediaType, s.Ref.Width, s.Ref.Height) + ")"
	}
	return label
}

// NoteWithID also gives the id of a stored attachment, so that the model can
// ask a tool for what had no place in the request.
func (s Slot) NoteWithID(why, reason string) Outcome {
	if s.isStored() {
		why += "; its id is " + string(s.Ref.ID)
	}
	return s.Note(why, reason)
}

func (s Slot) droppedNote() Outcome {
	return s.NoteWithID("newer attachments fill the request", ReasonRequestFull)
}

func (s Slot) tooLargeNote() Outcome {
	return s.NoteWithID("it is too large for this model", ReasonBytes)
}

func describe(mediaType string, width, height int) string {
	if width == 0 {
		return mediaType
	}
	return fmt.Sprintf("%s, %dx%d", mediaType, width, height)
}

// Quote returns s as a JSON string.
func Quote(s string) string {
	quoted, _ := strictjson.Marshal(s) // a string always encodes
	return string(quoted)
}
