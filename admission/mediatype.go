package admission

import (
	"cmp"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/image/format"
	"github.com/pannier/pannier/internal/image/imagecheck"
	"github.com/pannier/pannier/internal/mediatype"
)

// The image types, which are always allowed and always validated.
const (
	PNG  = format.PNG
	JPEG = format.JPEG
	GIF  = format.GIF
	WebP = format.WebP
)

// IsImage reports whether mediaType is exactly [PNG], [JPEG], [GIF] or [WebP].
func IsImage(mediaType string) bool {
	return mediaType == PNG || mediaType == JPEG || mediaType == GIF || mediaType == WebP
}

// Describe returns the type of bytes that were admitted earlier and, for an
// image, its size. It reads headers only and validates nothing.
//
// Other files get the type their first bytes suggest, without parameters,
// such as application/pdf or text/plain, or else application/octet-stream.
// That can be less exact than the type they were admitted under. All text,
// HTML and SVG included, is text/plain, so that no browser is told to run it.
func Describe(data []byte) Info {
	mediaType := mediatype.Sniff(data)
	if mediatype.IsText(mediaType) {
		return Info{MediaType: mediatype.PlainText}
	}
	if !IsImage(mediaType) {
		return Info{MediaType: mediaType}
	}
	h, err := imagecheck.ReadHeader(data)
	if err != nil {
		return Info{MediaType: mediatype.Unknown}
	}
	return Info{h.MediaType, h.Width, h.Height}
}

// typeSyntax is RFC 6838's, in lower case, and the two forms of wildcard.
var typeSyntax = lazy.Regexp(`^(\*/\*|[a-z0-9][a-z0-9!#$&^_.+-]{0,126}/(\*|[a-z0-9][a-z0-9!#$&^_.+-]{0,126}))$`)

func matches(pattern, mediaType string) bool {
	family, wild := strings.CutSuffix(pattern, "*")
	return pattern == mediaType || pattern == "*/*" || wild && strings.HasPrefix(mediaType, family)
}

// contradicts reports whether bytes sniffed as found cannot be of the declared
// type. Most types have no signature, or share a container's, and there the
// declaration is believed.
func contradicts(declared, found string) bool {
	switch {
	case declared == found:
		return false
	case declared == "image/*":
		return !matches(declared, found)
	case IsImage(declared) || IsImage(found) || found == mediatype.PDF:
		return true
	case declared == mediatype.PDF:
		return found != mediatype.Unknown
	case mediatype.IsText(found): // typically an error page saved in place of a download
		return isMedia(declared)
	}
	return isMedia(found) && mediatype.IsText(declared)
}

func isMedia(mediaType string) bool {
	family, _, _ := strings.Cut(mediaType, "/")
	return (family == "image" || family == "audio" || family == "video") && !mediatype.IsText(mediaType)
}

func (l label) mismatch(declared, found string) error {
	return l.refuse(errcode.AttachmentTypeMismatch, "is declared as %.255s but its content is %s; declare that type or none", declared, describeType(found))
}

var formatNames = map[string]string{
	PNG:                         "PNG",
	JPEG:                        "JPEG",
	GIF:                         "GIF",
	WebP:                        "WebP",
	mediatype.SVG:               "SVG",
	"image/avif":                "AVIF",
	"image/bmp":                 "BMP",
	"image/heic":                "HEIC",
	"image/jp2":                 "JPEG 2000",
	"image/jxl":                 "JPEG XL",
	"image/tiff":                "TIFF",
	"image/vnd.adobe.photoshop": "Photoshop",
	mediatype.PDF:               "PDF",
	"text/html":                 "an HTML page",
	mediatype.PlainText:         "text",
	mediatype.Unknown:           "data of no known format",
}

func formatName(mediaType string) string { return cmp.Or(formatNames[mediaType], mediaType) }

func describeType(mediaType string) string {
	if name, ok := formatNames[mediaType]; ok {
		return name + " (" + mediaType + ")"
	}
	return mediaType
}
