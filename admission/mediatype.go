package admission

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/pannier/pannier/errcode"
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
	"application/x-zip-compressed": "application/zip",
	"binary/octet-stream":          unknownType,
}

// typeSyntax is RFC 6838's, in lower case, and the two forms of wildcard.
var typeSyntax = regexp.MustCompile(`^(\*/\*|[a-z0-9][a-z0-9!#$&^_.+-]{0,126}/(\*|[a-z0-9][a-z0-9!#$&^_.+-]{0,126}))$`)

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

// An allowList holds canonical types and wildcards.
type allowList []string

func parseAllowList(entries []string) (allowList, error) {
	var list allowList
	for _, entry := range entries {
		t := canonical(entry)
		if !typeSyntax.MatchString(t) {
			return nil, errcode.New(errcode.StoreMisconfigured, "the allowed type %.80q is not a media type; write it like application/pdf or audio/*", entry)
		}
		if !IsImage(t) && !slices.Contains(list, t) {
			list = append(list, t)
		}
	}
	return list, nil
}

func (a allowList) allows(mediaType string) bool {
	return IsImage(mediaType) || slices.ContainsFunc(a, func(pattern string) bool { return matches(pattern, mediaType) })
}

// resolve returns the type to admit data as. Every declaration must agree
// with the bytes. The result is an image type if and only if the bytes begin
// as that image, since a later read has nothing else to go by.
func (a allowList) resolve(item label, data []byte, declarations ...string) (string, error) {
	if len(data) == 0 {
		return "", item.refuse(errcode.AttachmentUnsupportedType, "is an empty file (0 bytes); check that it was saved or downloaded in full")
	}
	found, declared := sniff(data), ""
	for _, spelling := range declarations {
		t := canonical(spelling)
		switch {
		case t == "" || t == unknownType:
			continue
		case !typeSyntax.MatchString(t):
			return "", item.refuse(errcode.AttachmentUnsupportedType, "is declared as something that is not a media type, and its content is %s; declare that type or none", describeType(found))
		case strings.HasSuffix(t, "*"): // Android's pickers declare image/*, which leaves it to the bytes.
			continue
		case contradicts(t, found) && a.allows(found):
			return "", item.mismatch(t, found)
		case contradicts(t, found):
			return "", a.unsupported(item, found)
		case declared != "" && declared != t:
			return "", item.refuse(errcode.AttachmentTypeMismatch, "is declared as both %s and %s; declare one type", declared, t)
		}
		declared = t
	}
	mediaType := cmp.Or(declared, a.undeclared(found))
	if !a.allows(mediaType) {
		return "", a.unsupported(item, mediaType)
	}
	return mediaType, nil
}

// contradicts reports whether bytes sniffed as found cannot be of the declared
// type. Most types have no signature, or share a container's, and there the
// declaration is believed.
func contradicts(declared, found string) bool {
	switch {
	case declared == found:
		return false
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
		slices.Contains([]string{"application/json", "application/x-ndjson", "application/xml", "application/yaml", "application/toml"}, mediaType)
}

// undeclared returns the type of a file that came without one. Bytes do not
// tell CSV from Markdown, or a note that opens with a tag from a web page, so
// text is taken as plain if that is allowed, or else as the only allowed kind.
func (a allowList) undeclared(found string) string {
	if a.allows(found) || !isText(found) {
		return found
	}
	if a.allows(plainText) {
		return plainText
	}
	kinds := slices.DeleteFunc(slices.Clone(a), func(t string) bool { return !isText(t) })
	if len(kinds) == 1 && found != svg && kinds[0] != svg {
		return kinds[0]
	}
	return found
}

func (l label) mismatch(declared, found string) error {
	return l.refuse(errcode.AttachmentTypeMismatch, "is declared as %.255s but its content is %s; declare that type or none", declared, describeType(found))
}

func (a allowList) unsupported(item label, mediaType string) error {
	advice := "send one of those"
	switch {
	case strings.HasPrefix(mediaType, "image/"):
		advice = "convert it to PNG or JPEG"
	case mediaType == "text/html":
		advice = "if it was downloaded, the server probably sent an error or sign-in page"
	case len(a) > 0:
		advice = "if it is one of those, declare its type"
	}
	allowed := strings.Join(append([]string{"PNG", "JPEG", "GIF", "WebP"}, a...), ", ")
	return item.refuse(errcode.AttachmentUnsupportedType, "is %s, and the allowed types are %s; %s", describeType(mediaType), allowed, advice)
}
