package admission

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/image/format"
)

// The image types, which are always allowed and always validated.
const (
	PNG  = format.PNG
	JPEG = format.JPEG
	GIF  = format.GIF
	WebP = format.WebP
)

const (
	unknownType = "application/octet-stream"
	plainText   = "text/plain"
	pdf         = "application/pdf"
	svg         = "image/svg+xml"
	zip         = "application/zip"

	openXML = "application/vnd.openxmlformats-officedocument."
	docx    = openXML + "wordprocessingml.document"
	xlsx    = openXML + "spreadsheetml.sheet"
	pptx    = openXML + "presentationml.presentation"
)

// IsImage reports whether mediaType is exactly [PNG], [JPEG], [GIF] or [WebP].
func IsImage(mediaType string) bool {
	return mediaType == PNG || mediaType == JPEG || mediaType == GIF || mediaType == WebP
}

// spellings maps what browsers, phones and file(1) call a type to one name.
var spellings = map[string]string{
	"image/jpg":                    JPEG,
	"image/jpe":                    JPEG,
	"image/jfif":                   JPEG,
	"image/pjpeg":                  JPEG,
	"image/mpo":                    JPEG,
	"image/x-png":                  PNG,
	"image/apng":                   PNG,
	"image/vnd.mozilla.apng":       PNG,
	"image/x-webp":                 WebP,
	"image/heif":                   "image/heic",
	"image/tif":                    "image/tiff",
	"image/x-bmp":                  "image/bmp",
	"image/x-ms-bmp":               "image/bmp",
	"image/vnd.microsoft.icon":     "image/x-icon",
	"audio/mp3":                    "audio/mpeg",
	"audio/x-mp3":                  "audio/mpeg",
	"audio/x-mpeg":                 "audio/mpeg",
	"audio/wave":                   "audio/wav",
	"audio/x-wav":                  "audio/wav",
	"audio/vnd.wave":               "audio/wav",
	"audio/x-flac":                 "audio/flac",
	"audio/x-aiff":                 "audio/aiff",
	"audio/m4a":                    "audio/mp4",
	"audio/x-m4a":                  "audio/mp4",
	"application/ogg":              "audio/ogg",
	"application/x-pdf":            pdf,
	"application/x-gzip":           "application/gzip",
	"application/x-zip-compressed": zip,
	"binary/octet-stream":          unknownType,
}

// typeSyntax is RFC 6838's, in lower case, and the two forms of wildcard.
var typeSyntax = lazy.Regexp(`^(\*/\*|[a-z0-9][a-z0-9!#$&^_.+-]{0,126}/(\*|[a-z0-9][a-z0-9!#$&^_.+-]{0,126}))$`)

// canonical drops parameters and case, and settles on one spelling.
func canonical(mediaType string) string {
	mediaType, _, _ = strings.Cut(mediaType, ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	return cmp.Or(spellings[mediaType], mediaType)
}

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
	case IsImage(declared) || IsImage(found) || found == pdf:
		return true
	case declared == pdf:
		return found != unknownType
	case isText(found): // typically an error page saved in place of a download
		return isMedia(declared)
	}
	return isMedia(found) && isText(declared)
}

func isMedia(mediaType string) bool {
	family, _, _ := strings.Cut(mediaType, "/")
	return (family == "image" || family == "audio" || family == "video") && !isText(mediaType)
}

func isText(mediaType string) bool {
	return strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "+xml") || strings.HasSuffix(mediaType, "+json") ||
		slices.Contains([]string{"application/json", "application/x-ndjson", "application/xml", "application/yaml", "application/x-yaml", "application/toml",
			"application/csv", "application/javascript", "application/x-javascript", "application/typescript", "application/x-python", "application/x-python-code", "application/sql"}, mediaType)
}

func (l label) mismatch(declared, found string) error {
	return l.refuse(errcode.AttachmentTypeMismatch, "is declared as %.255s but its content is %s; declare that type or none", declared, describeType(found))
}
