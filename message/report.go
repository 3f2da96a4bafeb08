package message

import (
	"fmt"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/image/fit"
	"github.com/pannier/pannier/internal/request/plan"
)

// An Action is what was done to a slot.
type Action string

// The actions. Later releases may add more.
const (
	Converted Action = plan.Converted // the attachment was sent in another form
	Noted     Action = plan.Noted     // a text note stands in the slot
	Omitted   Action = "omitted"      // a blank text was left out
	Unfixed   Action = plan.Unfixed   // an image was sent although it could not be turned upright or flattened
)

// A Reason is why a slot was changed. Its text never changes between releases,
// which may add more.
type Reason string

// Reasons for converting an attachment. They can also explain a note.
const (
	ReasonType         Reason = Reason(fit.Type)         // the model does not take the media type
	ReasonBytes        Reason = Reason(fit.Bytes)        // too many bytes
	ReasonSide         Reason = Reason(fit.Side)         // too many pixels on a side
	ReasonAnimation    Reason = Reason(fit.Animation)    // the model takes only stills
	ReasonOrientation  Reason = Reason(fit.Orientation)  // an EXIF tag says to turn or mirror it
	ReasonDepth        Reason = Reason(fit.Depth)        // 16 bits a sample
	ReasonCMYK         Reason = Reason(fit.CMYK)         // printers' colours
	ReasonEncoding     Reason = plan.ReasonEncoding      // a text file that is not plain UTF-8
	ReasonTextLost     Reason = plan.ReasonTextLost      // a text file in an unknown encoding, which lost characters
	ReasonPixels       Reason = Reason(fit.Pixels)       // too many pixels or patches in all
	ReasonRegion       Reason = Reason(fit.Region)       // only a part was asked for; see [FitOptions]
	ReasonTransparency Reason = Reason(fit.Transparency) // transparent, and the profile asks for flattening
	ReasonMetadata     Reason = Reason(fit.Metadata)     // a location or appended data was cut out
	ReasonRepair       Reason = Reason(fit.Repair)       // a flaw that strict decoders refuse was mended
)

// Reasons for a note or an omission.
const (
	ReasonExpired       Reason = plan.ReasonExpired       // no longer stored
	ReasonDamaged       Reason = plan.ReasonDamaged       // failed verification; see [RequestOptions]
	ReasonNoVision      Reason = plan.ReasonNoVision      // the model takes no images
	ReasonRole          Reason = "role"                   // attached to an assistant's message
	ReasonRequestFull   Reason = plan.ReasonRequestFull   // newer attachments fill the request
	ReasonUnconvertible Reason = plan.ReasonUnconvertible // needs converting, for the reasons that follow, and cannot be
	ReasonBlank         Reason = plan.ReasonBlank         // providers refuse empty texts and messages
	ReasonPassword      Reason = plan.ReasonPassword      // a PDF that needs a password to open
	ReasonMalformed     Reason = plan.ReasonMalformed     // a PDF that is cut short or has no pages
	ReasonPages         Reason = plan.ReasonPages         // a PDF with more pages than the model takes
)

// A Change is one way in which a request differs from its conversation.
type Change struct {
	Turn  int    `json:"turn"`            // the message's place in the conversation, from 0
	Entry string `json:"entry,omitempty"` // its entry's id
	Slot  int    `json:"slot"`            // the place in that message, from 0

	ID   attachment.ID `json:"id,omitempty"` // empty for a text
	Name string        `json:"name,omitempty"`

	Action  Action   `json:"action"`
	Reasons []Reason `json:"reasons"`
	Detail  string   `json:"detail"` // for people: the note, or the forms before and after
}

// String returns one line for a log or a terminal.
func (c Change) String() string {
	return fmt.Sprintf("message %d, part %d: %s %v: %s", c.Turn+1, c.Slot+1, c.Action, c.Reasons, c.Detail)
}

// emptyNote stands for a message with nothing in it. Leaving the message out
// could end the request on the assistant's turn, which providers take as a reply
// to be continued.
const emptyNote = "[empty message]"

func toReasons[Text ~string](texts []Text) (reasons []Reason) {
	for _, text := range texts {
		reasons = append(reasons, Reason(text))
	}
	return reasons
}
