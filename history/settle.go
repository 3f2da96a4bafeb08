package history

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/history/internal/cut"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/image/fit"
)

// A plan is what a request does with one slot. It is settled from the slot's reference
// and the profile alone, so it is the same at every turn.
type plan struct {
	*slot
	item cut.Item
	form convert.Form

	// verbatim says that the media goes as it came, because the provider wrote it, or
	// the model no longer sees it, or its format is not known.
	verbatim bool

	refusal *note // stands in the slot whatever room there is

	// The outcome at the last turn is a note and its wording, or else a conversion and
	// the media type under which it is sent.
	note    *note
	wording string
	result  convert.Result
	sentAs  string
}

// A note says why an attachment is not shown.
type note struct {
	why      string
	reasons  []Reason
	viewable bool // the model may ask for it by its id, if it is an image
}

func noteOf(why string, reasons ...Reason) *note { return &note{why: why, reasons: reasons} }

var (
	cutNote      = &note{"newer attachments fill the request", []Reason{ReasonRequestFull}, true}
	tooLargeNote = noteOf("it is too large for this model", ReasonBytes)
)

// isCuttable reports whether the walk decides if the slot is sent.
func (p *plan) isCuttable() bool { return p.refusal == nil && p.Note(`""`) != nil }

// settleAll makes a plan for each slot that the model is sent.
func (f *fitting) settleAll(ctx context.Context) error {
	var present, uncounted []*slot
	for _, at := range slotsOf(f.found) {
		if at.Unsent {
			continue
		}
		if f.plans = append(f.plans, &plan{slot: at}); f.isPast(at.Block) {
			continue
		}
		present = append(present, at)
		if at.state == stowed && at.MediaType == pdf && at.pages == 0 {
			uncounted = append(uncounted, at)
		}
	}
	// A file goes to the model even if the store does not admit its type.
	if err := f.checkInline(ctx, f.input, present, anyType, nil); err != nil {
		return err
	}
	// Stow writes a PDF's pages in its reference, but not every reference came from it.
	if f.MaxPages > 0 || f.MaxTokens+f.ResultTokens > 0 {
		err := each(ctx, uncounted, func(ctx context.Context, at *slot) error {
			if err := f.countPages(ctx, at); !isLoss(err) {
				return f.errorAt(at.Block, err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, p := range f.plans {
		f.settle(p)
	}
	return nil
}

// settle chooses a slot's form, and works out the most that it can take of a request.
func (f *fitting) settle(p *plan) {
	canRelabel := p.Label != nil || p.asURL || p.MediaType == admission.PNG || p.MediaType == admission.JPEG
	p.verbatim = p.Own || f.isPast(p.Block) || p.Guessed && (!p.isImage() || !canRelabel || p.fault != nil || len(f.ImageTypes) == 0)
	if !p.verbatim {
		p.refusal = f.refuse(p.slot)
		p.verbatim = p.refusal == nil && p.Role == dialect.Assistant
	}
	if p.refusal != nil {
		p.item.Whole = f.noteLoad(p, p.refusal)
		return
	}
	load := f.noteLoad(p, cutNote)
	p.item.NoteBytes, p.item.NoteTokens = load[cut.Bytes], load[cut.Tokens]
	if p.Result != nil {
		p.item.Result = p.Result.Number
	}
	if p.verbatim {
		p.item.Kind = cut.Own
	} else if p.Result != nil && f.keeps(p.Result) {
		p.item.Kind = cut.Kept
	}
	payload := base64Bytes(p.Bytes)
	if p.isImage() {
		payload = f.settleImage(p, payload)
	} else {
		f.settleDocument(p, payload)
	}
	switch {
	case p.state == remote:
	case p.fault != nil:
		p.item.Whole[cut.Bytes] = int64(len(p.Data.Raw()))
	default:
		p.item.Whole[cut.Bytes] = payload + p.wrapping()
	}
}

// wrapping returns the bytes of the data string that are not base64.
func (p *plan) wrapping() int64 {
	if p.needsURL() {
		return int64(len(`"data:;base64,"`) + len(p.MediaType))
	}
	return int64(len(`""`))
}

func (s *slot) needsURL() bool {
	return s.Spelling == dialect.DataURL || s.Spelling == dialect.Either && s.asURL
}

func (f *fitting) noteLoad(p *plan, n *note) cut.Load {
	size := int64(len(f.wording(p, n)))
	if p.Text.IsZero() {
		size = max(size*4/3, 400) // it is written in base64, or is a picture
	}
	return cut.Load{cut.Bytes: size, cut.Tokens: size / 2}
}

// wording returns a note's text. It gives the id of an image that can be viewed. An
// inline one counts if there is a session to save it under, so that stowing it later
// changes no request.
func (f *fitting) wording(p *plan, n *note) string {
	if f.offersView(p, n) {
		return p.slot.note(n.why + "; its id is " + string(p.ID))
	}
	return p.slot.note(n.why)
}

func (f *fitting) offersView(p *plan, n *note) bool {
	return n.viewable && admission.IsImage(p.MediaType) && (p.state == stowed || f.session != "")
}

// refuse returns the note for an attachment that the model cannot take there, as far as
// its reference shows, or else nil.
func (f *fitting) refuse(s *slot) *note {
	switch errcode.Of(s.fault) {
	case "":
	case errcode.AttachmentBadRef:
		return noteOf("its reference is malformed", ReasonDamaged)
	case errcode.AttachmentTooLarge, errcode.AttachmentBatchTooLarge, errcode.AttachmentTooManyPixels:
		return noteOf("it is too large", ReasonBytes)
	default:
		return noteOf("its data is broken, or is not of the type that it claims", ReasonDamaged)
	}
	if why := f.api.Refuses(s.Slot, s.MediaType); why != "" && !s.Guessed && (!f.ToolImages || s.Role != dialect.Tool || !s.isImage()) {
		return &note{why, []Reason{ReasonRole}, s.Result != nil && s.Result.Failed}
	}
	// Gemini has one kind of part for all media, so a framework's kinds do not matter to it.
	kindMatters := s.state != remote && f.API != Gemini
	switch {
	case kindMatters && s.Holds == dialect.Images && !s.isImage():
		return noteOf("it stands where only a PNG, JPEG, GIF or WebP image can", ReasonType)
	case kindMatters && s.Holds == dialect.Files && strings.HasPrefix(s.MediaType, "image/"):
		return noteOf("it is an image, and stands where only a document can", ReasonType)
	case s.isImage() && len(f.ImageTypes) == 0:
		return noteOf("this model cannot see images", ReasonNoVision)
	case s.isImage() || s.state == remote || f.inlines(s.Ref) && s.Bytes <= 2*f.InlineTextBytes+2:
		return nil // UTF-16 takes up to twice the bytes of the text that it becomes
	case f.inlines(s.Ref):
		return tooLargeNote
	case !f.takesDocument(s.MediaType):
		return noteOf("this model does not take files of this type", ReasonType)
	case exceeds(base64Bytes(s.Bytes), within(within(within(math.MaxInt64, f.byteLimit), f.MaxDocumentBytes), f.MaxFileBytes)):
		return tooLargeNote
	case exceeds(s.pages, f.MaxPages):
		return noteOf(fmt.Sprintf("it has %d pages, and this model takes %d", s.pages, f.MaxPages), ReasonPages)
	}
	return nil
}

// settleImage returns the most base64 that the image can take.
func (f *fitting) settleImage(p *plan, payload int64) int64 {
	width, height := p.Width, p.Height
	if width == 0 {
		width, height = 1568, 1568 // the provider has it, so its size is a guess
	} else if !p.verbatim {
		t := f.target(p)
		width, height = t.Size(width, height)
		pixels, limit := int64(width)*int64(height), within(math.MaxInt64, f.MaxImageBytes)/4*3
		if width != p.Width || height != p.Height || !slices.Contains(t.Types, p.MediaType) || t.Opaque {
			// It gets the bytes of its original, but at least two bits a pixel, which is enough
			// for a legible JPEG, and at most three, which is enough for a good one.
			const small = 256 << 10
			t.MaxBytes = min(max(p.Bytes, pixels/4, min(3*pixels+4096, small)), max(pixels*3/8, small), limit)
			payload = base64Bytes(t.MaxBytes)
		} else {
			// It goes as it is, unless it must be turned or the like. That may make a small file larger.
			t.MaxBytes = min(max(p.Bytes+64, 32<<10), limit)
			payload = min(payload, base64Bytes(t.MaxBytes))
		}
		t.MaxBytes = max(t.MaxBytes, 1)
		p.form, p.item.Shrinks = convert.Form{Method: convert.FitImage, Target: t}, true
	}
	p.item.Whole = cut.Load{cut.Images: 1, cut.ImagesAndPages: 1, cut.Crowd: 1, cut.Tokens: f.api.ImageTokens(width, height)}
	if p.state != remote && exceeds(max(width, height), f.ManyMaxSide) {
		p.item.Whole[cut.Wide] = 1
	}
	return payload
}

// target returns the limits on an image, but for its bytes.
func (f *fitting) target(p *plan) fit.Target {
	t := fit.Target{
		Types: f.ImageTypes, Animation: f.Animation, Opaque: f.Flatten, KeepMetadata: f.KeepMetadata,
		MaxPixels: f.MaxPixels, MaxPatches: f.MaxPatches, MaxSide: within(max(p.Width, p.Height), f.MaxSide),
	}
	if p.Guessed && p.Label == nil && !p.asURL {
		t.Types = []string{p.MediaType} // whatever names its type could not be changed
	}
	// A request may stay uncrowded for the sake of a screenshot, since a model that sees
	// one scaled would click in the wrong place.
	staysUncrowded := f.MaxImages > 0 && f.MaxImages <= f.ManyImages || p.showsScreen() && f.ManyImages > 0
	if !staysUncrowded {
		t.MaxSide = within(t.MaxSide, f.ManyMaxSide)
	}
	if p.showsScreen() {
		t.MaxSide = within(t.MaxSide, f.MaxScreenshotSide)
		t.MaxSide = max(1, sort.Search(t.MaxSide, func(side int) bool {
			width, height := fit.Target{MaxSide: side + 1}.Size(p.Width, p.Height)
			return exceeds(dialect.Patches(width, height, dialect.ClaudePatch), int64(f.MaxScreenshotPatches))
		}))
	}
	return t
}

func (p *plan) showsScreen() bool { return p.Result != nil && p.Result.ShowsScreen }

func (f *fitting) settleDocument(p *plan, payload int64) {
	pages := int64(max(p.pages, 1))
	load := cut.Load{cut.Documents: 1, cut.Pages: pages, cut.ImagesAndPages: pages, cut.DocumentBytes: payload}
	if f.ManyCountsDocuments {
		load[cut.Crowd] = 1
	}
	switch family, _, _ := strings.Cut(p.MediaType, "/"); {
	case isText(p.MediaType):
		load[cut.Tokens] = p.Bytes / 3 * f.api.TextPercent / 100
	case p.MediaType == pdf || p.state == remote:
		load[cut.Tokens] = pages * f.api.PageTokens
	case family == "audio" || family == "video" || family == "image":
		load[cut.Tokens] = p.Bytes / 400
	default: // an office file's size says little of its text
		load[cut.Tokens] = min(p.Bytes/4, 50_000)
	}
	switch p.item.Whole = load; {
	case p.verbatim:
	case p.MediaType == pdf:
		p.form.Method = convert.CheckPDF
	case f.inlines(p.Ref):
		p.form = convert.Form{Method: convert.ToUTF8, Charset: p.charset(), Encoding: convert.Quoted, Heading: "[" + p.label() + "]\n"}
		p.item.Whole = cut.Load{cut.Tokens: load[cut.Tokens]}
	case isText(p.MediaType):
		if p.form = (convert.Form{Method: convert.ToUTF8, Charset: p.charset()}); p.TextFile != nil || f.api.QuotesText {
			p.form.Encoding = convert.Quoted
		}
	}
}
