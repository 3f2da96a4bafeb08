package plan

import (
	"context"
	"fmt"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
)

// load returns the outcome that a candidate would have if no other message had
// attachments.
func (j *job) load(ctx context.Context, c *candidate, side int) (o Outcome, err error) {
	if c.Remote != 0 {
		return Outcome{Remote: c.Remote}, nil
	}
	memory := 2 * min(c.Ref.Bytes, 1<<40)
	if c.isImage() && !j.isConverted(c, side) {
		release, err := j.coldLoadMemory.Acquire(ctx, memory)
		if err != nil {
			return Outcome{}, err
		}
		defer release()
	}
	release, err := j.loadMemory.Acquire(ctx, memory)
	if err != nil {
		return Outcome{}, err
	}
	defer release()
	content := c.Inline
	if c.isStored() {
		content, err = j.Open(ctx, c.Ref)
	}
	switch {
	case errcode.Of(err) == errcode.AttachmentNotFound:
		return c.Note("it has expired or was removed", ReasonExpired), nil
	case isDamage(err) && j.noteDamage:
		return c.Note("its stored copy is damaged", ReasonDamaged), nil
	case err != nil:
		return Outcome{}, err
	case c.isImage():
		o, err = j.image(ctx, c, content, side)
	default:
		o, err = j.document(ctx, c, content)
	}
	j.renewOpened(ctx, content)
	return o, err
}

func isDamage(err error) bool {
	code := errcode.Of(err)
	return code == errcode.AttachmentDigestMismatch || code == errcode.AttachmentBadRef
}

// send returns the outcome that sends a usable conversion of content.
func (p *Planner) send(ctx context.Context, content attachment.Content, c conversion) (Outcome, error) {
	encoded, err := p.base64(ctx, content, c)
	o := Outcome{MediaType: c.mediaType, Width: c.width, Height: c.height, Base64: encoded, Reasons: c.reasons, pages: c.pages}
	if ref := content.Ref(); c.data != nil {
		o.Action = Converted
		o.Detail = fmt.Sprintf("%s, %d bytes became %s, %d bytes",
			describe(ref.MediaType, ref.Width, ref.Height), ref.Bytes, describe(c.mediaType, c.width, c.height), len(c.data))
	}
	return o, err
}
