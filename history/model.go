package history

import (
	"slices"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/request/dialect"
	"github.com/pannier/pannier/internal/request/plan"
	"github.com/pannier/pannier/message"
)

// A model is a profile, with the rules of its API about where media may stand.
type model struct{ message.Profile }

// refusal returns the note that a place must hold whatever room there is, or else
// the zero outcome.
func (m model) refusal(p *place, s plan.Slot) plan.Outcome {
	const role = string(message.ReasonRole)
	hasBytes := p.state != remote
	switch code := errcode.Of(p.fault); {
	case code == errcode.AttachmentBadRef:
		return s.Note("its reference is malformed", plan.ReasonDamaged)
	case code == errcode.AttachmentTooLarge, code == errcode.AttachmentBatchTooLarge, code == errcode.AttachmentTooManyPixels:
		return s.Note("it is too large", plan.ReasonBytes)
	case p.fault != nil:
		return s.Note("its data is broken, or is not of the type that it claims", plan.ReasonDamaged)
	case m.API == message.Gemini && p.Role == dialect.Tool && hasBytes && !geminiTakesFromTools(p.MediaType):
		return s.Note("this model takes only images, PDFs and text from tools", role)
	case m.API == message.Gemini:
		// It has one kind of part for all media, and takes that from every role.
	case p.Role == dialect.Assistant, p.Role == dialect.System && m.API != message.OpenAIResponses:
		return s.Note("this model takes media only from the user and from tools", role)
	case p.Role == dialect.Tool && m.API == message.OpenAIChat:
		return s.Note("this model takes only text from tools", role)
	case p.Failed && (m.API == message.Anthropic || m.API == message.BedrockConverse):
		return s.NoteWithID("this model takes only text from a tool that failed", role)
	case hasBytes && p.Holds == dialect.Images && !admission.IsImage(p.MediaType):
		return s.Note("it stands where only a PNG, JPEG, GIF or WebP image can", plan.ReasonType)
	case hasBytes && p.Holds == dialect.Files && p.isImage():
		return s.Note("it is an image, and stands where only a document can", plan.ReasonType)
	}
	return plan.Outcome{}
}

func geminiTakesFromTools(mediaType string) bool {
	return admission.IsImage(mediaType) || mediaType == plan.PDF || plan.IsText(mediaType)
}

// textFile returns how a place takes a text file as a JSON string, or nil if it
// takes one as base64. Anthropic refuses that, so a text block is the fallback.
func (m model) textFile(p *place) func(quoted string) []jsonindex.Edit {
	if p.TextFile == nil && m.API == message.Anthropic {
		return p.Note
	}
	return p.TextFile
}

// edits returns the edits that write an outcome in a place.
func (m model) edits(p *place, o plan.Outcome) []jsonindex.Edit {
	switch {
	case o.Remote != 0:
		return append(m.detail(p), p.Mend...)
	case o.MediaType == "":
		return p.Note(o.Quoted)
	case o.Quoted != "":
		return m.textFile(p)(o.Quoted)
	}
	edits := slices.Concat(p.label(o.MediaType), m.detail(p), p.Mend)
	if p.needsURL() {
		return append(edits, p.withDataURL(o.MediaType, o.Base64))
	}
	return append(edits, p.withBase64(o.Base64))
}

// detail returns the edit that gives an image the profile's "detail", if both have one.
func (m model) detail(p *place) []jsonindex.Edit {
	if m.Detail == "" || !p.Detail.Exists() {
		return nil
	}
	return []jsonindex.Edit{p.Detail.Set("detail", plan.Quote(m.Detail))}
}

func (p *place) label(mediaType string) []jsonindex.Edit {
	if p.Label == nil {
		return nil
	}
	return p.Label(mediaType)
}

func (p *place) needsURL() bool {
	return p.Spelling == dialect.DataURL || p.Spelling == dialect.Either && p.asURL
}

// revision returns an outcome's edits and its line of the report.
func (m model) revision(p *place, o plan.Outcome) revision {
	c := Change{Action: message.Action(o.Action), Detail: o.Detail}
	for _, reason := range o.Reasons {
		c.Reasons = append(c.Reasons, message.Reason(reason))
	}
	if p.state == stowed {
		c.ID = p.ID
	}
	if p.fault != nil {
		c.Code, c.Detail = errcode.Of(p.fault), p.faultDetail()
	}
	if repair := p.repair(o); o.Action == "" && repair != "" {
		c.Action, c.Detail = Repaired, repair
	}
	return revision{of: p.Block, edits: m.edits(p, o), change: c}
}

// repair describes what was wrong with the block around an outcome's bytes, or
// returns "" if nothing was.
func (p *place) repair(o plan.Outcome) string {
	switch {
	case p.Mended != "" || o.Remote != 0:
		return p.Mended
	case o.Quoted != "":
		return "the file is written as text, not base64"
	case p.needsURL() && !p.asURL:
		return "the base64 is written as a data URL"
	case !p.needsURL() && p.asURL:
		return "the data URL is written as plain base64"
	case len(p.label(o.MediaType)) > 0 || p.asURL && p.urlType != o.MediaType:
		return "it is labelled as " + o.MediaType
	}
	return ""
}

// isImage goes by the bytes if they are known, and otherwise by the block.
func (p *place) isImage() bool {
	if p.MediaType != "" {
		return strings.HasPrefix(p.MediaType, "image/")
	}
	return p.Holds == dialect.Images || strings.HasPrefix(p.Declared, "image/")
}

// remoteKind returns zero unless the place's bytes are at an address or with the provider.
func (p *place) remoteKind() plan.Remote {
	switch {
	case p.state != remote:
		return 0
	case p.isImage():
		return plan.RemoteImage
	}
	return plan.RemoteDocument
}
