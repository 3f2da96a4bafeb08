package plan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/image/fit"
)

// image returns the best version of an image that is within the model's limits
// and its share of the room.
func (j *job) image(ctx context.Context, c *candidate, content attachment.Content, side int) (Outcome, error) {
	fits := func(o Outcome) bool { return o.Action != Noted && c.cost(o) <= max(j.room, 0) }
	o, err := j.imageWithin(ctx, c, content, side, c.share)
	switch {
	case err != nil || fits(o):
		return o, err
	case o.Action != Noted:
		// A conversion has outgrown the room. A smaller image is better than a note.
		if limit := steady(j.room - c.wrapping()); limit > 0 {
			return j.imageWithin(ctx, c, content, side, limit)
		}
		return c.dropped, nil
	case c.share > 0:
		// It cannot be shrunk to its share, so it competes for room at full size.
		if whole, err := j.imageWithin(ctx, c, content, side, 0); err != nil || fits(whole) {
			return whole, err
		}
	}
	return o, nil
}

// target returns the limits on an image: the model's, a side, and a number of
// bytes of base64 unless that is zero.
func (j *job) target(c *candidate, side int, limit int64) fit.Target {
	t := fit.Target{
		Types: j.ImageTypes, Animation: j.Animation, Opaque: j.Flatten, KeepMetadata: j.KeepMetadata,
		MaxPixels: j.MaxPixels, MaxPatches: j.MaxPatches, MaxMemory: j.decodeLimit,
		// The side is lowered to the image's own, so that the cache key stays the
		// same when ManyMaxSide begins to apply to larger images.
		MaxSide:  min(side, max(c.Ref.Width, c.Ref.Height)),
		MaxBytes: max(rawBytes(within(within(j.requestBytes(), j.MaxImageBytes), limit)), 1),
	}
	// A scaled screenshot is often a larger PNG than its original, and many such
	// would fill the request. Two bits a pixel are enough for a legible JPEG.
	if side == j.ManyMaxSide && side < max(c.Ref.Width, c.Ref.Height) && slices.Contains(t.Types, admission.JPEG) {
		width, height := t.Size(c.Ref.Width, c.Ref.Height)
		t.MaxBytes = min(t.MaxBytes, max(c.Ref.Bytes, int64(width)*int64(height)/4, 256<<10))
	}
	return t
}

func (j *job) isConverted(c *candidate, side int) bool {
	_, ok := j.conversions.Lookup(j.key(c.Ref, fmt.Sprint(j.target(c, side, c.share))))
	return ok
}

func (j *job) imageWithin(ctx context.Context, c *candidate, content attachment.Content, side int, limit int64) (Outcome, error) {
	converted, err := j.convertImage(ctx, content, j.target(c, side, limit))
	if err != nil {
		return Outcome{}, err
	}
	if !converted.usable {
		why := "it must be converted for this model, and " + converted.problem
		return c.Note(why, append([]string{ReasonUnconvertible}, converted.reasons...)...), nil
	}
	o, err := j.send(ctx, content, converted)
	if converted.problem != "" {
		o.Action = Unfixed
		o.Detail = fmt.Sprintf("it needs converting (%s), and %s", strings.Join(converted.reasons, ", "), converted.problem)
	}
	return o, err
}

func (p *Planner) convertImage(ctx context.Context, content attachment.Content, target fit.Target) (conversion, error) {
	return p.convert(ctx, content, fmt.Sprint(target), func(original []byte) (conversion, error) {
		r, err := fit.Image(ctx, original, target, p.decodeMemory)
		c := conversion{
			data:      bytes.Clone(r.Data), // without the encoder's spare capacity
			mediaType: r.MediaType, width: r.Width, height: r.Height, upright: r.Upright, region: r.Region,
			problem: r.Problem, usable: r.Usable,
		}
		for _, reason := range r.Reasons {
			c.reasons = append(c.reasons, string(reason))
		}
		return c, err
	})
}

// problemCodes lists the problems that are a matter of size, and not of type.
var problemCodes = map[string]errcode.Code{
	string(fit.ErrNoMemory): errcode.AttachmentTooManyPixels,
	string(fit.ErrNoRoom):   errcode.AttachmentTooLarge,
}

// Fit fits one image to a target. The result's Data is always set, and is the
// caller's own copy.
func (p *Planner) Fit(ctx context.Context, content attachment.Content, target fit.Target) (fit.Result, error) {
	ref := content.Ref()
	if !admission.IsImage(ref.MediaType) {
		return fit.Result{}, errcode.New(errcode.AttachmentUnsupportedType, "the attachment's type is %q, and only PNG, JPEG, GIF and WebP images can be fitted", ref.MediaType)
	}
	target.MaxMemory = p.decodeLimit
	c, err := p.convertImage(ctx, content, target)
	switch {
	case errors.Is(err, fit.ErrRegion):
		return fit.Result{}, errcode.New(errcode.MessageInvalid, "%v", err)
	case err != nil:
		return fit.Result{}, err
	case !c.usable:
		return fit.Result{}, errcode.New(cmp.Or(problemCodes[c.problem], errcode.AttachmentUnsupportedType), "%s must be converted, and %s", ref.ID, c.problem)
	case c.data == nil:
		c.data = bytesOf(content)
	}
	r := fit.Result{Data: bytes.Clone(c.data), MediaType: c.mediaType, Width: c.width, Height: c.height, Upright: c.upright, Region: c.region}
	for _, reason := range c.reasons {
		r.Reasons = append(r.Reasons, fit.Reason(reason))
	}
	return r, nil
}
