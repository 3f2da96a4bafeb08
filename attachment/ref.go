package attachment

import (
	"strings"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/storage/layout"
)

// An ID is "sha256:" and the 64 lower-case hex digits of an attachment's SHA-256.
type ID string

// ParseID checks an id's form. Its error is ATTACHMENT_BAD_REF.
func ParseID(s string) (ID, error) {
	if _, err := ID(s).digest(); err != nil {
		return "", err
	}
	return ID(s), nil
}

func idOf(sum layout.Digest) ID { return ID(layout.ID(sum)) }

func (id ID) digest() (layout.Digest, error) {
	digits, prefixed := strings.CutPrefix(string(id), layout.IDPrefix)
	sum, ok := layout.ParseDigest(digits)
	if !prefixed || !ok {
		// The text is not repeated: it may be a path, or megabytes of base64.
		return sum, errcode.New(errcode.AttachmentBadRef, `an attachment id is "sha256:" and 64 lower-case hex digits`)
	}
	return sum, nil
}

// A Ref stands for an attachment in an event log. The same image always gives
// the same Ref; a display name belongs to the message that holds it.
type Ref struct {
	ID        ID     `json:"id"`
	MediaType string `json:"mediaType"`
	Bytes     int64  `json:"bytes"`

	// Width and Height are the stored size: before EXIF rotation, and of the
	// canvas for an animation. They are zero for files other than images.
	Width  int `json:"width,omitempty"`
	Height int `json:"height,omitempty"`
}

// mediaTypePattern is RFC 6838's, in lower case and without parameters.
var mediaTypePattern = lazy.Regexp(`^[a-z0-9][a-z0-9!#$&^_.+-]{0,126}/[a-z0-9][a-z0-9!#$&^_.+-]{0,126}$`)

// Validate checks that r is one that Admit could have returned, without
// looking at any store. Its error is ATTACHMENT_BAD_REF.
func (r Ref) Validate() error {
	if _, err := r.ID.digest(); err != nil {
		return err
	}
	var problem string
	switch image := admission.IsImage(r.MediaType); {
	case !mediaTypePattern().MatchString(r.MediaType):
		problem = "a media type in lower case, such as image/png"
	case r.Bytes <= 0:
		problem = "a positive count of bytes"
	case image && (r.Width <= 0 || r.Height <= 0):
		problem = "a positive width and height"
	case !image && (r.Width != 0 || r.Height != 0):
		problem = "no width or height, as it is not a PNG, JPEG, GIF or WebP image"
	default:
		return nil
	}
	return errcode.New(errcode.AttachmentBadRef, "the reference to %s must have %s", r.ID, problem)
}

func newRef(sum layout.Digest, size int, info admission.Info) Ref {
	return Ref{ID: idOf(sum), MediaType: info.MediaType, Bytes: int64(size), Width: info.Width, Height: info.Height}
}
