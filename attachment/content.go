package attachment

import (
	"bytes"
	"crypto/sha256"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
)

// Content is an attachment's verified bytes. They may be shared with a cache
// and other callers, so they can be read but not changed.
type Content struct {
	ref      Ref
	verified *verified
}

// verified is bytes that matched their digest.
type verified struct {
	data []byte
	ref  Ref // as far as the bytes themselves tell
}

// NewContent checks a copy of data against ref, as [Store.Open] does. It lets
// another implementation of pannier.AttachmentStore, such as a test double, return a Content.
func NewContent(ref Ref, data []byte) (Content, error) {
	if err := ref.Validate(); err != nil {
		return Content{}, err
	}
	data = bytes.Clone(data)
	v := &verified{data: data, ref: newRef(sha256.Sum256(data), len(data), admission.Describe(data))}
	if v.ref.ID != ref.ID {
		return Content{}, errcode.New(errcode.AttachmentDigestMismatch, "the bytes are not those of %s", ref.ID)
	}
	return v.as(ref)
}

// as returns the bytes with ref attached, if ref describes them. Only the four
// image types can be told from the bytes, so any other media type is believed.
func (v *verified) as(ref Ref) (Content, error) {
	actual := v.ref
	if !admission.IsImage(actual.MediaType) && !admission.IsImage(ref.MediaType) {
		actual.MediaType = ref.MediaType
	}
	if actual != ref {
		return Content{}, errcode.New(errcode.AttachmentBadRef,
			"the reference to %s says %s, %d bytes, %dx%d, but the attachment is %s, %d bytes, %dx%d; use the reference as it was returned",
			ref.ID, ref.MediaType, ref.Bytes, ref.Width, ref.Height, actual.MediaType, actual.Bytes, actual.Width, actual.Height)
	}
	return Content{ref: ref, verified: v}, nil
}

// Ref returns the reference that the bytes were verified against.
func (c Content) Ref() Ref { return c.ref }

// Reader returns a new reader of the bytes. It copies nothing.
func (c Content) Reader() *bytes.Reader { return bytes.NewReader(c.data()) }

// Bytes returns a copy of the bytes.
func (c Content) Bytes() []byte { return bytes.Clone(c.data()) }

func (c Content) data() []byte {
	if c.verified == nil {
		return nil
	}
	return c.verified.data
}
