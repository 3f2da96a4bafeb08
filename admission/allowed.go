package admission

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/mediatype"
)

// documentTypes are the files besides images and text that model providers take.
var documentTypes = allowList{
	mediatype.PDF, "audio/*", "video/*", mediatype.DOCX, mediatype.XLSX, mediatype.PPTX,
	"application/msword", "application/vnd.ms-excel", "application/vnd.ms-powerpoint", "application/rtf",
	"application/vnd.oasis.opendocument.text", "application/vnd.oasis.opendocument.spreadsheet", "application/vnd.oasis.opendocument.presentation",
}

// An allowList holds canonical types and wildcards.
type allowList []string

func parseAllowList(entries []string) (allowList, error) {
	var list allowList
	for _, entry := range entries {
		t := mediatype.Canonical(entry)
		if !typeSyntax().MatchString(t) {
			return nil, errcode.New(errcode.StoreMisconfigured, "the allowed type %.80q is not a media type; write it like application/zip or image/*", entry)
		}
		if !IsImage(t) && !slices.Contains(list, t) {
			list = append(list, t)
		}
	}
	return list, nil
}

func (a allowList) has(mediaType string) bool {
	return slices.ContainsFunc(a, func(pattern string) bool { return matches(pattern, mediaType) })
}

// allows reports whether a type is admitted by default or by the list. Text is
// admitted by default only if it is declared, because a file that turns out to be
// text is often an error page that was saved in place of a download.
func (a allowList) allows(mediaType string, declared bool) bool {
	return IsImage(mediaType) || documentTypes.has(mediaType) || a.has(mediaType) ||
		declared && mediatype.IsText(mediaType) && mediaType != mediatype.SVG
}

// resolve returns the type to admit data as. Every declaration must agree
// with the bytes. The result is an image type if and only if the bytes begin
// as that image, since a later read has nothing else to go by.
func (a allowList) resolve(item label, data []byte, declarations ...string) (string, error) {
	if len(data) == 0 {
		return "", item.refuse(errcode.AttachmentUnsupportedType, "is an empty file (0 bytes); check that it was saved or downloaded in full")
	}
	found, declared := mediatype.Sniff(data), ""
	for _, spelling := range declarations {
		t := mediatype.Canonical(spelling)
		switch {
		case t == "" || t == mediatype.Unknown:
			continue
		case !typeSyntax().MatchString(t):
			return "", item.refuse(errcode.AttachmentUnsupportedType, "is declared as something that is not a media type, and its content is %s; declare that type or none", describeType(found))
		case t != "image/*" && strings.HasSuffix(t, "*"), matches(t, found) && t != found:
			// Android's pickers declare a wildcard. Only image/* narrows the choice,
			// since the first bytes do not tell audio from video in one container.
			continue
		case contradicts(t, found) && a.allows(found, false):
			return "", item.mismatch(t, found)
		case contradicts(t, found):
			return "", item.unsupported(found)
		case declared != "" && declared != t:
			return "", item.refuse(errcode.AttachmentTypeMismatch, "is declared as both %s and %s; declare one type", declared, t)
		}
		declared = t
	}
	mediaType := cmp.Or(declared, a.undeclared(found))
	if !a.allows(mediaType, declared != "") {
		return "", item.unsupported(mediaType)
	}
	return mediaType, nil
}

// undeclared returns the type of a file that came without one. Bytes do not
// tell CSV from Markdown, or a note that opens with a tag from a web page, so
// text is taken as plain if the list has that, or else as its only kind of text.
func (a allowList) undeclared(found string) string {
	if a.has(found) || !mediatype.IsText(found) {
		return found
	}
	if a.has(mediatype.PlainText) {
		return mediatype.PlainText
	}
	kinds := slices.DeleteFunc(slices.Clone(a), func(t string) bool { return !mediatype.IsText(t) })
	if len(kinds) == 1 && found != mediatype.SVG && kinds[0] != mediatype.SVG {
		return kinds[0]
	}
	return found
}

func (l label) unsupported(mediaType string) error {
	advice := "if it is a document, declare its type"
	switch {
	case strings.HasPrefix(mediaType, "image/"):
		advice = "convert it to PNG or JPEG"
	case mediaType == "text/html":
		advice = "if it was downloaded, the server probably sent an error or sign-in page"
	case mediatype.IsText(mediaType):
		advice = "if it is meant to be text, declare its type"
	}
	return l.refuse(errcode.AttachmentUnsupportedType, "is %s; %s; to admit it as it is, use --allow %s (AllowTypes in Go)",
		describeType(mediaType), advice, mediaType)
}
