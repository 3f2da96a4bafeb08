package history

import (
	"fmt"
	"slices"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/strictjson"
	"github.com/pannier/pannier/internal/image/fit"
	"github.com/pannier/pannier/spill"
)

// An Action is what was done or found. Later releases may add more.
type Action string

// The actions of stowing.
const (
	Stowed  Action = "stowed"  // media was replaced by a reference
	Spilled Action = "spilled" // a tool's output was replaced by a notice
	Inline  Action = "inline"  // something large stays in the document; with a code, it could not be stored
	Torn    Action = "torn"    // a line of JSON Lines is not JSON, and passes through; restoring reports it too
)

// The actions of restoring.
const (
	Converted  Action = "converted"  // an attachment is sent in another form
	Repaired   Action = "repaired"   // a block or a text that the provider would refuse was mended
	Unfixed    Action = "unfixed"    // an image is sent although it could not be turned upright or flattened
	Noted      Action = "noted"      // a note stands in an attachment's slot
	Cut        Action = "cut"        // a note with a locator stands for a tool's result
	Omitted    Action = "omitted"    // a blank text, a citation or earlier thinking was left out
	Missing    Action = "missing"    // a reference could not be restored, and stays as it is
	Unreadable Action = "unreadable" // a locator names a spill that is gone, or that the session may not read
	Unsaved    Action = "unsaved"    // what a note points to could not be stored yet; a later restore will try again
	Counted    Action = "counted"    // the estimate of a request's tokens, if the profile limits them
	Over       Action = "over"       // the same, for a request that cannot be brought under MaxTokens
	Recovered  Action = "recovered"  // the provider refused earlier thinking, and the transport sent the request again
)

// A Reason is why something was changed. Its text never changes between releases,
// which may add more.
type Reason string

// Reasons for converting an attachment. They can also explain a note.
const (
	ReasonType         Reason = "type"         // the model does not take the media type
	ReasonBytes        Reason = "bytes"        // too many bytes
	ReasonSide         Reason = "side"         // too many pixels on a side
	ReasonPixels       Reason = "pixels"       // too many pixels or patches in all
	ReasonAnimation    Reason = "animation"    // the model takes only stills
	ReasonOrientation  Reason = "orientation"  // an EXIF tag says to turn or mirror it
	ReasonDepth        Reason = "depth"        // 16 bits a sample
	ReasonCMYK         Reason = "cmyk"         // printers' colours
	ReasonRegion       Reason = "region"       // only a part was asked for; see [FitOptions]
	ReasonTransparency Reason = "transparency" // transparent, and the profile asks for flattening
	ReasonMetadata     Reason = "metadata"     // a location or appended data was cut out
	ReasonRepair       Reason = "repair"       // a flaw that strict decoders refuse was mended
	ReasonEncoding     Reason = "encoding"     // text that is not plain UTF-8
	ReasonTextLost     Reason = "text_lost"    // a text file in an unknown encoding, which lost characters
)

// Reasons for a note or an omission.
const (
	ReasonExpired       Reason = "expired"       // no longer stored
	ReasonDamaged       Reason = "damaged"       // it failed verification, or its reference is untrue
	ReasonNoVision      Reason = "no_vision"     // the model takes no images
	ReasonRole          Reason = "role"          // it stands where the API takes no media
	ReasonRequestFull   Reason = "request_full"  // it was cut to make room
	ReasonUnconvertible Reason = "unconvertible" // it needs converting, for the reasons that follow, and cannot be
	ReasonPages         Reason = "pages"         // a PDF with more pages than the model takes
	ReasonThinking      Reason = "thinking"      // thinking that is bound to what is no longer sent
	ReasonCitation      Reason = "citation"      // a citation that follows a document which became a note
	ReasonBlank         Reason = "blank"         // providers refuse empty texts and messages
	ReasonPassword      Reason = "password"      // a PDF that needs a password to open
	ReasonMalformed     Reason = "malformed"     // a PDF that is cut short or has no pages
)

func reasonsOf(found []fit.Reason) (reasons []Reason) {
	for _, r := range found {
		reasons = append(reasons, Reason(r))
	}
	return reasons
}

// A Change is one line of a report.
type Change struct {
	// Document and Path say where it is in JSON: the document's position in a stream,
	// from 0, and a JSON Pointer into it.
	Document int    `json:"document"`
	Path     string `json:"path"`

	// Turn, Entry and Slot say where it is in a conversation of package message: the
	// message's position, its entry's id, and the position in that message. The JSON
	// of a change has either these or the two above.
	Turn  int    `json:"turn"`
	Entry string `json:"entry,omitempty"`
	Slot  int    `json:"slot"`

	ID      attachment.ID `json:"id,omitempty"` // of an attachment
	Name    string        `json:"name,omitempty"`
	Locator spill.Locator `json:"locator,omitempty"` // of a spill

	Action  Action       `json:"action"`
	Reasons []Reason     `json:"reasons,omitempty"`
	Code    errcode.Code `json:"code,omitempty"` // why it could not be stored or read

	// Original and Sent are the width and height of an image that was scaled.
	Original [2]int `json:"original,omitzero"`
	Sent     [2]int `json:"sent,omitzero"`
	Tokens   int64  `json:"tokens,omitempty"` // the estimate, for [Counted] and [Over]

	Detail string `json:"detail"` // for people

	inTurns bool // it is placed by Turn and Slot
}

// IsRoutine reports whether a change is the usual work, which needs no attention. A note
// that only makes room is routine, and a conversion that lost characters is not.
func (c Change) IsRoutine() bool {
	switch c.Action {
	case Stowed, Spilled, Converted, Repaired, Cut, Omitted, Counted:
		return !slices.Contains(c.Reasons, ReasonTextLost)
	default:
		return slices.Contains(c.Reasons, ReasonRequestFull)
	}
}

// MarshalJSON leaves out the kind of position that the change does not have.
func (c Change) MarshalJSON() ([]byte, error) {
	type fields Change
	var placed struct {
		Document *int    `json:"document,omitempty"`
		Path     *string `json:"path,omitempty"`
		Turn     *int    `json:"turn,omitempty"`
		Entry    string  `json:"entry,omitempty"`
		Slot     *int    `json:"slot,omitempty"`
		fields
	}
	if placed.fields = fields(c); c.inTurns {
		placed.Turn, placed.Entry, placed.Slot = &c.Turn, c.Entry, &c.Slot
	} else {
		placed.Document, placed.Path = &c.Document, &c.Path
	}
	return strictjson.Marshal(placed)
}

// String returns one line for a log or a terminal.
func (c Change) String() string {
	where, what := fmt.Sprintf("document %d", c.Document+1), string(c.Action)
	if c.inTurns {
		where = fmt.Sprintf("message %d, part %d", c.Turn+1, c.Slot+1)
	} else if c.Path != "" {
		where += fmt.Sprintf(" at %q", c.Path)
	}
	if len(c.Reasons) > 0 {
		what += fmt.Sprintf(" %v", c.Reasons)
	}
	if c.Code != "" {
		what += " (" + string(c.Code) + ")"
	}
	return where + ": " + what + ": " + c.Detail
}
