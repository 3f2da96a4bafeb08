package history

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// write fetches and converts what the walk has left in the request, and nothing else.
// It returns all the request's revisions.
func (f *fitting) write(ctx context.Context) (revisions []revision, err error) {
	var sent []*plan
	var slots []*slot
	for _, p := range f.plans {
		if p.note, p.result = p.refusal, (convert.Result{}); p.item.Cut {
			p.note = cutNote
		}
		if p.note == nil && p.state != remote && p.fault == nil && (!p.verbatim || p.state == stowed) {
			sent, slots = append(sent, p), append(slots, p.slot)
		}
	}
	if len(slots) > manyReferences {
		f.confirm(ctx, slots)
	}
	if err := each(ctx, sent, f.load); err != nil {
		return nil, err
	}
	f.confirm(ctx, slots)

	// No one can tell at which turn an attachment went, so no thinking after it is safe.
	// Nor is a citation after a document that is a note, since it counts the documents.
	firstLoss, firstNotedDocument := math.MaxInt, math.MaxInt
	for _, p := range f.plans {
		if p.note == nil && p.state == stowed && p.fault != nil {
			p.note = lossNote(p.fault)
			if !f.isPast(p.Block) {
				firstLoss = min(firstLoss, p.Block.Offset())
			}
		}
		if p.note != nil && p.Holds == dialect.Files && !p.Text.IsZero() && !f.isPast(p.Block) {
			firstNotedDocument = min(firstNotedDocument, p.Block.Offset())
		}
		revisions = append(revisions, f.reviseSlot(p))
	}
	cuts, removed := f.writeCuts()
	return slices.Concat(revisions, cuts, f.omit(removed, firstLoss, firstNotedDocument), f.mendText()), nil
}

func lossNote(err error) *note {
	if errcode.Of(err) == errcode.AttachmentNotFound {
		return noteOf("it has expired or was removed", ReasonExpired)
	}
	return noteOf("its stored copy is damaged", ReasonDamaged)
}

// load converts a slot's attachment, or finds out why it must be a note.
func (f *fitting) load(ctx context.Context, p *plan) (err error) {
	if p.fault != nil {
		return nil
	}
	form := p.form
	if p.item.Share > 0 {
		form.Target.MaxBytes = min(form.Target.MaxBytes, (p.item.Share-p.wrapping()-int64(len("jpeg")))/4*3)
	}
	switch p.result, err = f.converter.Convert(ctx, f.original(p.slot), form); {
	case isLoss(err):
		p.fault = err
	case err != nil:
		return f.errorAt(p.Block, err)
	case !p.result.Usable && p.isImage():
		p.note = noteOf("it must be converted for this model, and "+p.result.Problem, append([]Reason{ReasonUnconvertible}, reasonsOf(p.result.Reasons)...)...)
	case !p.result.Usable:
		p.note = noteOf(p.result.Problem, reasonsOf(p.result.Reasons)...)
	case p.form.Heading != "" && p.sentBytes() > f.InlineTextBytes:
		p.note = tooLargeNote
	case p.showsScreen() && p.isScaled() && !p.TakesCaption():
		p.note = noteOf("it would have to be scaled, and the model cannot be told so here; take smaller screenshots", ReasonSide)
	}
	return nil
}

func (p *plan) sentBytes() int64 {
	if p.result.Data != nil {
		return int64(len(p.result.Data))
	}
	return p.Bytes
}

func (p *plan) isScaled() bool {
	return p.form.Method == convert.FitImage && (p.result.Width != p.result.Upright.X || p.result.Height != p.result.Upright.Y)
}

// reviseSlot returns the edits that write a slot's outcome, and its line of the report.
func (f *fitting) reviseSlot(p *plan) revision {
	r := revision{of: p.Block}
	if p.state == stowed || p.note != nil && f.offersView(p, p.note) {
		r.change.ID = p.ID
	}
	switch {
	case p.note != nil:
		p.wording = f.wording(p, p.note)
		r.edits = p.Note(dialect.Quote(p.wording))
		r.change.Action, r.change.Reasons, r.change.Detail = Noted, p.note.reasons, p.wording
		if r.edits == nil {
			r.change.Action = Missing
		} else if p.note == p.refusal && p.fault != nil {
			faulted := p.faulted(Noted)
			r.change.Code, r.change.Detail = faulted.Code, faulted.Detail
		}
	case p.verbatim && p.state == stowed:
		r.edits = []jsonindex.Edit{p.asItStood(p.result.Encoded)}
	case p.verbatim:
	case p.state == remote:
		if r.edits = append(f.detail(p), p.Mend...); p.Mended != "" {
			r.change.Action, r.change.Detail = Repaired, p.Mended
		}
	default:
		// Text goes as text/plain, unless the profile lists its very type.
		if p.sentAs = p.result.MediaType; strings.HasPrefix(p.MediaType, "text/") && slices.Contains(f.DocumentTypes, p.MediaType) {
			p.sentAs = p.MediaType
		}
		r.edits = f.send(p)
		p.describe(&r.change)
	}
	return r
}

// send returns the edits that put a conversion in its slot.
func (f *fitting) send(p *plan) []jsonindex.Edit {
	encoded := p.result.Encoded
	switch {
	case p.form.Encoding == convert.Quoted && p.form.Heading == "" && p.TextFile != nil:
		return p.TextFile(encoded)
	case p.form.Encoding == convert.Quoted:
		return p.Note(encoded)
	case p.Guessed:
		encoded = p.spelling.spell(encoded) // its framework may read no other spelling
	}
	edits := slices.Concat(p.relabel(p.sentAs), f.detail(p), p.Mend)
	if p.showsScreen() && p.isScaled() {
		edits = append(edits, p.Caption(dialect.Quote("["+p.scaling()+"]")))
	}
	return append(edits, p.withData(p.needsURL(), p.sentAs, encoded))
}

// scaling tells a model how to point at a screen that it sees scaled.
func (p *plan) scaling() string {
	r := p.result
	return fmt.Sprintf("The screen is %dx%d, and is shown at %dx%d. Give coordinates in the screen's own pixels: multiply those in the image by %.4f.",
		r.Upright.X, r.Upright.Y, r.Width, r.Height, float64(r.Upright.X)/float64(r.Width))
}

// detail returns the edit that gives an image the profile's "detail", if both have one.
func (f *fitting) detail(p *plan) []jsonindex.Edit {
	if f.Detail == "" || !p.Detail.Exists() {
		return nil
	}
	return []jsonindex.Edit{p.Detail.Set("detail", dialect.Quote(f.Detail))}
}

func (s *slot) relabel(mediaType string) []jsonindex.Edit {
	if s.Label == nil {
		return nil
	}
	return s.Label(mediaType)
}

// describe fills in the report of a slot that is sent, if it is not sent as it stood.
func (p *plan) describe(c *Change) {
	r, mediaType := p.result, p.sentAs
	c.Action, c.Reasons = Converted, reasonsOf(r.Reasons)
	switch {
	case p.form.Heading != "":
		c.Reasons, c.Detail = append([]Reason{ReasonType}, c.Reasons...), "the file is sent as text"
	case r.Problem != "" && p.isImage():
		c.Action, c.Detail = Unfixed, fmt.Sprintf("it needs converting %v, and %s", c.Reasons, r.Problem)
		return
	case r.Data != nil:
		c.Detail = fmt.Sprintf("%s, %d bytes became %s, %d bytes", describe(p.MediaType, p.Width, p.Height), p.Bytes, describe(mediaType, r.Width, r.Height), len(r.Data))
	default:
		if c.Action, c.Detail = Repaired, p.repair(mediaType); c.Detail == "" {
			c.Action = ""
		}
	}
	if r.Problem != "" {
		c.Detail += "; " + r.Problem
	}
	if p.isScaled() {
		if c.Original, c.Sent = [2]int{r.Upright.X, r.Upright.Y}, [2]int{r.Width, r.Height}; p.showsScreen() {
			c.Detail += "; the model is told: " + p.scaling()
		}
	}
}

// repair describes what was wrong with the block around sound bytes, or returns "" if nothing was.
func (p *plan) repair(mediaType string) string {
	switch {
	case p.Mended != "":
		return p.Mended
	case p.form.Encoding == convert.Quoted:
		return "the file is written as text, not base64"
	case p.needsURL() && !p.asURL:
		return "the base64 is written as a data URL"
	case !p.needsURL() && p.asURL:
		return "the data URL is written as plain base64"
	case len(p.relabel(mediaType)) > 0 || p.asURL && p.urlType != mediaType:
		return "it is labelled as " + mediaType
	}
	return ""
}

// makeWayForPresent turns the media from before the last compaction into notes, if it
// would take a request of the given size over its limit. The model does not see that
// media, but the provider counts its bytes.
func (f *fitting) makeWayForPresent(size int64) {
	size += int64(max(f.found.Compaction-f.documents[0].Offset(), 0))
	past := slices.DeleteFunc(slices.Clone(f.plans), func(p *plan) bool { return !f.isPast(p.Block) })
	for _, p := range past {
		size += base64Bytes(p.Bytes) // an inline one has no reference, and is counted above
	}
	for _, p := range past {
		p.item.Cut = size > f.byteLimit && p.isCuttable()
	}
}

// saveInline stores the images that were never stowed and whose notes give their ids.
// A failure is only reported, since a node that may not write can still send the request.
func (f *fitting) saveInline(ctx context.Context) []revision {
	offered := slices.DeleteFunc(slices.Clone(f.plans), func(p *plan) bool {
		return p.state != inline || p.note == nil || !f.offersView(p, p.note)
	})
	err := each(ctx, offered, func(ctx context.Context, p *plan) error {
		_, err := f.saved.Get(ctx, f.attachments.Tenant()+"/"+f.session+"/"+string(p.ID), func() (struct{}, error) { return struct{}{}, p.save(ctx) })
		return err
	})
	if err == nil || len(offered) == 0 {
		return nil
	}
	return []revision{unsaved(offered[0].Block, err)}
}
