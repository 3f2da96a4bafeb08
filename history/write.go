package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A conversion is an attachment as a request sends it.
type conversion struct {
	convert.Result // its MediaType is the one to put in the block
	form           convert.Form
}

func (c *conversion) isScaled() bool {
	return c.form.Method == convert.FitImage && (c.Width != c.Upright.X || c.Height != c.Upright.Y)
}

// scaling tells a model how to point at a screen that it sees scaled.
func (c *conversion) scaling() string {
	return fmt.Sprintf("The screen is %dx%d, and is shown at %dx%d. Give coordinates in the screen's own pixels: multiply those in the image by %.4f.",
		c.Upright.X, c.Upright.Y, c.Width, c.Height, float64(c.Upright.X)/float64(c.Width))
}

// write fetches and converts what the walk has left in the request, and nothing else.
// It then makes all the request's edits.
func (f *fitting) write(ctx context.Context) error {
	var sent []*plan
	var slots []*slot
	for _, p := range f.plans {
		if p.note = p.refusal; p.item.Cut {
			p.note = cutNote
		}
		if p.note == nil && (p.state == stowed || p.state == inline && !p.verbatim) {
			sent, slots = append(sent, p), append(slots, p.slot)
		}
	}
	if err := f.fetch(ctx, slots, func(ctx context.Context, i int, _ *slot) error { return f.load(ctx, sent[i]) }); err != nil {
		return err
	}
	for _, p := range sent {
		switch {
		case p.note != nil || p.fault == nil:
		case errors.Is(p.fault, errcode.AttachmentNotFound):
			p.note = expiredNote
		default:
			p.note = damagedNote
		}
	}
	for _, p := range f.plans {
		f.writeSlot(p)
	}
	f.writeCuts()
	f.omit()
	f.editRemovals()
	f.mendText()
	return nil
}

// load converts a slot's attachment, or finds out why it must be a note.
func (f *fitting) load(ctx context.Context, p *plan) (err error) {
	c := &conversion{form: f.formOf(p)}
	if p.sent = c; p.item.Share > 0 {
		// The conversion may have a longer media type than the original, as image/jpeg is.
		c.form.Target.MaxBytes = min(c.form.Target.MaxBytes, (p.item.Share-p.wrapping()-int64(len("jpeg")))/4*3)
	}
	switch c.Result, err = f.convert(ctx, p.slot, c.form); {
	case err != nil:
		return err
	case !c.Usable && p.isImage():
		p.note = noteOf("it must be converted for this model, and "+c.Problem, append([]Reason{ReasonUnconvertible}, reasonsOf(c.Reasons)...)...)
	case !c.Usable:
		p.note = noteOf(c.Problem, reasonsOf(c.Reasons)...)
	case c.form.Heading != "" && cmp.Or(int64(len(c.Data)), p.Bytes) > f.InlineTextBytes:
		p.note = tooLargeNote
	case p.showsScreen() && c.isScaled() && !p.TakesCaption():
		p.note = noteOf("it would have to be scaled, and the model cannot be told so here; take smaller screenshots", ReasonSide)
	case strings.HasPrefix(p.MediaType, "text/") && slices.Contains(f.DocumentTypes, p.MediaType):
		c.MediaType = p.MediaType // text goes as text/plain, unless the profile lists its very type
	}
	return nil
}

// writeSlot makes the edits for a slot's note or conversion, and reports them.
func (f *fitting) writeSlot(p *plan) {
	var c Change
	switch {
	case p.note != nil:
		c = Change{Action: Noted, Reasons: p.note.reasons, Detail: f.wording(p, p.note)}
		edits := p.Note(dialect.Quote(c.Detail))
		if f.edit(edits...); edits == nil {
			c.Action = Missing
		} else if p.note == p.refusal && p.fault != nil {
			faulted := p.faulted(Noted)
			c.Code, c.Detail = faulted.Code, faulted.Detail
		}
	case p.verbatim && p.state == stowed:
		f.edit(p.asItStood(p.sent.Encoded))
	case p.verbatim:
	case p.state == remote:
		if f.edit(append(p.SetDetail(f.Detail), p.Mend...)...); p.Mended != "" {
			c = Change{Action: Repaired, Detail: p.Mended}
		}
	default:
		f.edit(f.send(p)...)
		c = p.describe()
	}
	if p.state == stowed || p.note != nil && f.offersView(p, p.note) {
		c.ID = p.ID
	}
	if c.Action != "" {
		f.report(p.Block, c)
	}
}

// send returns the edits that put a conversion in its slot.
func (f *fitting) send(p *plan) []jsonindex.Edit {
	c, encoded := p.sent, p.sent.Encoded
	switch {
	case c.form.Encoding == convert.Quoted && c.form.Heading == "" && p.TextFile != nil:
		return p.TextFile(encoded)
	case c.form.Encoding == convert.Quoted:
		return p.Note(encoded)
	case p.Guessed:
		encoded = p.spelling.spell(encoded) // its framework may read no other spelling
	}
	edits := slices.Concat(p.relabel(), p.SetDetail(f.Detail), p.Mend)
	if p.showsScreen() && c.isScaled() {
		edits = append(edits, p.Caption(dialect.Quote("["+c.scaling()+"]")))
	}
	return append(edits, p.withData(p.needsURL(), c.MediaType, encoded))
}

// relabel returns the edits that make the fields beside the data true of the conversion.
func (p *plan) relabel() []jsonindex.Edit {
	if p.Label == nil {
		return nil
	}
	return p.Label(p.sent.MediaType)
}

// describe returns the line of the report for a slot that is sent. It has no action if
// the slot is sent as it stood.
func (p *plan) describe() Change {
	r := p.sent
	c := Change{Action: Converted, Reasons: reasonsOf(r.Reasons)}
	switch {
	case r.form.Heading != "":
		c.Reasons, c.Detail = append([]Reason{ReasonType}, c.Reasons...), "the file is sent as text"
	case r.Problem != "" && p.isImage():
		return Change{Action: Unfixed, Reasons: c.Reasons, Detail: fmt.Sprintf("it needs converting %v, and %s", c.Reasons, r.Problem)}
	case r.Data != nil:
		c.Detail = fmt.Sprintf("%s, %d bytes became %s, %d bytes", describe(p.MediaType, p.Width, p.Height), p.Bytes, describe(r.MediaType, r.Width, r.Height), len(r.Data))
	default:
		if c.Action, c.Detail = Repaired, p.repair(); c.Detail == "" {
			return Change{}
		}
	}
	if r.Problem != "" {
		c.Detail += "; " + r.Problem
	}
	if r.isScaled() {
		if c.Original, c.Sent = [2]int{r.Upright.X, r.Upright.Y}, [2]int{r.Width, r.Height}; p.showsScreen() {
			c.Detail += "; the model is told: " + r.scaling()
		}
	}
	return c
}

// repair describes what was wrong with the block around sound bytes, or returns "" if nothing was.
func (p *plan) repair() string {
	switch {
	case p.Mended != "":
		return p.Mended
	case p.sent.form.Encoding == convert.Quoted:
		return "the file is written as text, not base64"
	case p.needsURL() && !p.asURL:
		return "the base64 is written as a data URL"
	case !p.needsURL() && p.asURL:
		return "the data URL is written as plain base64"
	case len(p.relabel()) > 0 || p.asURL && p.urlType != p.sent.MediaType:
		return "it is labelled as " + p.sent.MediaType
	}
	return ""
}

// makeWayForPresent turns the media from before the last compaction into notes, if it
// would take a request of the given size over its limit. The model does not see that
// media, but the provider counts its bytes.
func (f *fitting) makeWayForPresent(size int64) {
	size += int64(max(f.found.Compaction-f.documents[0].Offset(), 0))
	past := slices.DeleteFunc(slices.Clone(f.plans), func(p *plan) bool { return !f.found.IsPast(p.Block) })
	for _, p := range past {
		size += base64Bytes(p.Bytes) // an inline one has no reference, and is counted above
	}
	for _, p := range past {
		p.item.Cut = size > f.byteLimit && p.isCuttable()
	}
}

// saveInline stores the images that were never stowed and whose notes give their ids.
// A failure is only reported, since a node that may not write can still send the request.
func (f *fitting) saveInline(ctx context.Context) {
	offered := slices.DeleteFunc(slices.Clone(f.plans), func(p *plan) bool {
		return p.state != inline || p.note == nil || !f.offersView(p, p.note)
	})
	err := each(ctx, offered, func(ctx context.Context, _ int, p *plan) error {
		_, err := f.saved.Get(ctx, f.attachments.Tenant()+"/"+f.session+"/"+string(p.ID), func() (struct{}, error) { return struct{}{}, p.checked.save(ctx) })
		return err
	})
	if err != nil && len(offered) > 0 {
		f.report(offered[0].Block, failure(Unsaved, err))
	}
}
