package history

import (
	"context"
	"slices"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/convert"
)

// fetch calls load for each slot that has no fault, several at a time. A slot whose
// attachment is gone or damaged gets that as its fault. Any other error ends the call.
func (j *job) fetch(ctx context.Context, slots []*slot, load func(ctx context.Context, i int, at *slot) error) error {
	// A tool may have made up thousands of references. One listing answers for a
	// thousand, so past this number it pays to ask first which attachments exist.
	const many = 256
	if len(slots) > many {
		j.confirm(ctx, slots)
	}
	err := each(ctx, slots, func(ctx context.Context, i int, at *slot) error {
		if at.fault != nil {
			return nil
		}
		err := load(ctx, i, at)
		if isLoss(err) {
			at.fault, err = err, nil
		}
		return j.errorAt(at.Block, err)
	})
	if err == nil {
		j.confirm(ctx, slots) // the converter's cache would go on serving what was erased
	}
	return err
}

// isLoss reports whether an error says that an attachment is gone or damaged, and
// not that the store has failed.
func isLoss(err error) bool {
	code := errcode.Of(err)
	return code == errcode.AttachmentNotFound || code == errcode.AttachmentDigestMismatch || code == errcode.AttachmentBadRef
}

// confirm gives a fault to each slot whose attachment is no longer stored.
func (s *Store) confirm(ctx context.Context, slots []*slot) {
	slots = slices.DeleteFunc(slices.Clone(slots), func(at *slot) bool { return at.state != stowed || at.fault != nil })
	if len(slots) == 0 || s.attachments == nil {
		return
	}
	refs := make([]attachment.Ref, len(slots))
	for i, at := range slots {
		refs[i] = at.Ref
	}
	gone := map[attachment.ID]error{}
	for _, id := range s.attachments.Confirm(ctx, refs...) {
		gone[id] = errcode.New(errcode.AttachmentNotFound, "%s is not in the store: it has expired, was erased, or was never attached here", id)
	}
	for _, at := range slots {
		at.fault = gone[at.ID]
	}
}

// convert returns a slot's attachment in a form. It reads the store only if the slot
// is stowed and the form is not cached.
func (s *Store) convert(ctx context.Context, at *slot, form convert.Form) (convert.Result, error) {
	o := convert.Original{Ref: at.Ref, Open: func(ctx context.Context) (attachment.Content, error) {
		switch {
		case at.checked != nil:
			return at.checked.content, nil
		case s.attachments == nil:
			return attachment.Content{}, errNoStore("attachment")
		}
		return s.attachments.OpenCached(ctx, at.Ref)
	}}
	if s.attachments != nil {
		o.Tenant = s.attachments.Tenant()
	}
	return s.converter.Convert(ctx, o, form)
}

// countPages gives a slot its number of pages, if it holds a PDF.
func (s *Store) countPages(ctx context.Context, at *slot) error {
	if at.MediaType != pdf {
		return nil
	}
	checked, err := s.convert(ctx, at, convert.Form{Method: convert.CheckPDF, Encoding: convert.None})
	if err == nil {
		at.pages = max(checked.Pages, 1)
	}
	return err
}
