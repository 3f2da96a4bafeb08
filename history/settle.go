package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/history/internal/cut"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/history/internal/pdfcheck"
)

// A plan is what a request does with one slot. It is settled from the slot's reference
// and the profile alone, so it is the same at every turn.
type plan struct {
	*slot
	item cut.Item

	// verbatim says that the media goes as it came, because the provider wrote it, or
	// it lies before the last compaction, or its block's format is unknown.
	verbatim bool

	refusal *note // says why the model cannot take the media, whatever room there is

	// After the walk, the slot has a note, or else a conversion if it needs one.
	note *note
	sent *conversion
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
	expiredNote  = noteOf("it has expired or was removed", ReasonExpired)
	damagedNote  = noteOf("its stored copy is damaged", ReasonDamaged)
)

// isCuttable reports whether the walk decides if the slot is sent.
func (p *plan) isCuttable() bool { return p.refusal == nil && p.Note(`""`) != nil }

// settleAll makes a plan for each slot that the model is sent.
func (f *fitting) settleAll(ctx context.Context) error {
	var present []*slot
	for _, at := range slotsOf(f.found) {
		if at.Unsent {
			continue
		}
		if f.plans = append(f.plans, &plan{slot: at}); !f.found.IsPast(at.Block) {
			present = append(present, at)
		}
	}
	// A file goes to the model even if the store does not admit its type.
	if err := f.checkInline(ctx, present, anyType, nil); err != nil {
		return err
	}
	// Stow writes a PDF's pages in its reference, but not every reference came from it.
	// Such a PDF is fetched to count them only if a limit depends on the count.
	uncounted := slices.DeleteFunc(present, func(at *slot) bool {
		return at.MediaType != pdf || at.pages > 0 || at.state == stowed && f.MaxPages == 0 && !f.limitsTokens()
	})
	err := each(ctx, uncounted, func(ctx context.Context, _ int, at *slot) error {
		err := f.countPages(ctx, at)
		if isLoss(err) || errors.Is(err, pdfcheck.ErrNoParser) && !f.takesDocument(pdf) {
			return nil // it becomes a note, so its pages do not matter
		}
		return f.errorAt(at.Block, err)
	})
	if err != nil {
		return err
	}
	for _, p := range f.plans {
		f.settle(p)
	}
	return nil
}

// settle decides whether a slot can be sent, and works out the most that it can take of a request.
func (f *fitting) settle(p *plan) {
	canRelabel := p.Label != nil || p.asURL || p.MediaType == admission.PNG || p.MediaType == admission.JPEG
	p.verbatim = p.Own || f.found.IsPast(p.Block) || p.Guessed && (!p.isImage() || !canRelabel || p.fault != nil || len(f.ImageTypes) == 0)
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
	form := f.formOf(p)
	if p.item.Shrinks = form.Method == convert.FitImage; p.isImage() {
		p.item.Whole = f.imageLoad(p, form)
	} else {
		p.item.Whole = f.documentLoad(p, form)
	}
	switch {
	case p.state == remote:
	case p.fault != nil:
		p.item.Whole[cut.Bytes] = int64(len(p.Data.Raw()))
	default:
		p.item.Whole[cut.Bytes] += p.wrapping()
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
	if !p.TakesText() {
		size = max(size*4/3, 400) // it is written in base64, or is a picture
	}
	return cut.Load{cut.Bytes: size, cut.Tokens: size / 2}
}

// wording returns a note's text, with the id of an image that the model can view. That
// includes an inline image if there is a session to save it under, so that stowing the
// image later changes no request.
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
	kindMatters := s.state != remote && !f.api.MixesKinds
	switch size := base64Bytes(s.Bytes); {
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
	case exceeds(size, f.byteLimit), exceeds(size, f.MaxDocumentBytes), exceeds(size, f.MaxFileBytes):
		return tooLargeNote
	case exceeds(s.pages, f.MaxPages):
		return noteOf(fmt.Sprintf("it has %d pages, and this model takes %d", s.pages, f.MaxPages), ReasonPages)
	}
	return nil
}
