// Package mediatype gives each media type one spelling, and names the type of a
// file by its first bytes. Of Pannier's packages it imports only the base and
// image packages.
package mediatype

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/image/format"
)

// The types, other than images, that [Sniff] and its callers treat specially.
const (
	Unknown   = "application/octet-stream"
	PlainText = "text/plain"
	PDF       = "application/pdf"
	SVG       = "image/svg+xml"
	zip       = "application/zip"

	openXML = "application/vnd.openxmlformats-officedocument."
	DOCX    = openXML + "wordprocessingml.document"
	XLSX    = openXML + "spreadsheetml.sheet"
	PPTX    = openXML + "presentationml.presentation"
)

// spellings maps what browsers, phones and file(1) call a type to one name.
var spellings = map[string]string{
	"image/jpg":                    format.JPEG,
	"image/jpe":                    format.JPEG,
	"image/jfif":                   format.JPEG,
	"image/pjpeg":                  format.JPEG,
	"image/mpo":                    format.JPEG,
	"image/x-png":                  format.PNG,
	"image/apng":                   format.PNG,
	"image/vnd.mozilla.apng":       format.PNG,
	"image/x-webp":                 format.WebP,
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
	"application/x-pdf":            PDF,
	"application/x-gzip":           "application/gzip",
	"application/x-zip-compressed": zip,
	"binary/octet-stream":          Unknown,
}

// Canonical drops parameters and case, and settles on one spelling.
func Canonical(mediaType string) string {
	mediaType, _, _ = strings.Cut(mediaType, ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	return cmp.Or(spellings[mediaType], mediaType)
}

// IsText reports whether files of a canonical type are text.
func IsText(mediaType string) bool {
	return strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "+xml") || strings.HasSuffix(mediaType, "+json") ||
		slices.Contains([]string{"application/json", "application/x-ndjson", "application/xml", "application/yaml", "application/x-yaml", "application/toml",
			"application/csv", "application/javascript", "application/x-javascript", "application/typescript", "application/x-python", "application/x-python-code", "application/sql"}, mediaType)
}
