package history

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"image"
	"math"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history/internal/convert"
	"github.com/pannier/pannier/internal/image/fit"
)

// FitOptions are the limits on one image. A limit of zero is no limit.
type FitOptions struct {
	Types    []string // the media types that will do; any of the four if it is empty
	MaxSide  int      // in pixels
	MaxBytes int64    // of the file itself, not of its base64

	// Flatten lays a transparent image on a background, for a model that may drop
	// its alpha channel. An image that is converted for another reason always is.
	Flatten bool

	// Region is the part to show, in pixels of the upright image, to which it is
	// clipped. The limits apply to that part. The zero value is the whole image.
	Region image.Rectangle
}

// An Image is an attachment, or a part of one, fitted to limits.
type Image struct {
	Data          []byte // the caller's own copy
	MediaType     string
	Width, Height int

	// FullWidth and FullHeight are the size of the whole original once it is
	// upright. Region is the part of it that Data shows.
	FullWidth, FullHeight int
	Region                image.Rectangle

	Reasons []Reason // why the original would not do; empty if Data is the original
}

// Fit returns one image within limits, as a tool's result or a thumbnail needs
// it: a still, upright, and without a location. It converts as Restore does and
// shares its cache, but it neither reads from the store nor renews.
//
// Unless ctx has ended, its error has one of these codes:
//   - MESSAGE_INVALID: a limit is negative, or the region holds none of the image;
//   - ATTACHMENT_TOO_LARGE: no readable version is within MaxBytes;
//   - ATTACHMENT_TOO_MANY_PIXELS: converting it would pass [Options.DecodeLimit];
//   - ATTACHMENT_UNSUPPORTED_TYPE: it is not an image, Types has neither PNG nor
//     JPEG to convert it to, or its decoder failed or panicked.
func (s *Store) Fit(ctx context.Context, content attachment.Content, o FitOptions) (Image, error) {
	if o.MaxSide < 0 || o.MaxBytes < 0 {
		return Image{}, invalid("a limit on the image is negative; use 0 for no limit")
	}
	if o.MaxBytes == 0 {
		o.MaxBytes = math.MaxInt64
	}
	if len(o.Types) == 0 {
		o.Types = []string{admission.PNG, admission.JPEG, admission.GIF, admission.WebP}
	}
	ref := content.Ref()
	if !admission.IsImage(ref.MediaType) {
		return Image{}, errcode.New(errcode.AttachmentUnsupportedType, "the attachment's type is %q, and only PNG, JPEG, GIF and WebP images can be fitted", ref.MediaType)
	}
	r, err := s.convert(ctx, &slot{reference: reference{Ref: ref}, checked: &checkedFile{content: content}}, convert.Form{
		Method: convert.FitImage, Encoding: convert.None,
		Target: fit.Target{Types: o.Types, MaxSide: o.MaxSide, MaxBytes: o.MaxBytes, Region: o.Region, Opaque: o.Flatten},
	})
	switch {
	case errors.Is(err, fit.ErrRegion):
		return Image{}, invalid("%v", err)
	case err != nil:
		return Image{}, err
	case !r.Usable:
		return Image{}, errcode.New(cmp.Or(problemCodes[r.Problem], errcode.AttachmentUnsupportedType), "%s must be converted, and %s", ref.ID, r.Problem)
	}
	fitted := Image{
		Data: bytes.Clone(r.Data), MediaType: r.MediaType, Width: r.Width, Height: r.Height,
		FullWidth: r.Upright.X, FullHeight: r.Upright.Y, Region: r.Region, Reasons: reasonsOf(r.Reasons),
	}
	if r.Data == nil {
		fitted.Data = content.Bytes()
	}
	return fitted, nil
}

// problemCodes lists the problems that are a matter of size, and not of type.
var problemCodes = map[string]errcode.Code{
	string(fit.ErrNoMemory): errcode.AttachmentTooManyPixels,
	string(fit.ErrNoRoom):   errcode.AttachmentTooLarge,
}
