package admission

import (
	"bytes"
	"cmp"
	"net/http"

	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/image/imagecheck"
)

// Describe returns the type of bytes that were admitted earlier and, for an
// image, its size. It reads headers only and validates nothing.
//
// Other files get the type their first bytes suggest, without parameters,
// such as application/pdf or text/plain, or else application/octet-stream.
// That can be less exact than the type they were admitted under. All text,
// HTML and SVG included, is text/plain, so that no browser is told to run it.
func Describe(data []byte) Info {
	mediaType := sniff(data)
	if isText(mediaType) {
		return Info{MediaType: plainText}
	}
	if !IsImage(mediaType) {
		return Info{MediaType: mediaType}
	}
	h, err := imagecheck.ReadHeader(data)
	if err != nil {
		return Info{MediaType: unknownType}
	}
	return Info{h.MediaType, h.Width, h.Height}
}

// signatures are the formats users attach that net/http does not know. A '.'
// stands for any byte.
var signatures = []struct{ mediaType, prefix string }{
	{"image/avif", "\x00...ftypavi"},
	{"image/avif", "\x00...ftypmif1....avif"},
	{"image/avif", "\x00...ftypmif1....mif1avif"},
	{"image/heic", "\x00...ftyphe"},
	{"image/heic", "\x00...ftypmif1"},
	{"image/heic", "\x00...ftypmsf1"},
	{"image/tiff", "II*\x00"},
	{"image/tiff", "MM\x00*"},
	{"image/tiff", "II+\x00"},
	{"image/tiff", "MM\x00+"},
	{"image/jxl", "\xff\x0a"},
	{"image/jxl", "\x00\x00\x00\x0cJXL "},
	{"image/jp2", "\x00\x00\x00\x0cjP  "},
	{"image/vnd.adobe.photoshop", "8BPS\x00"},
	{"video/quicktime", "\x00...ftypqt  "},
	{"audio/mp4", "\x00...ftypM4A "},
	{"audio/flac", "fLaC"},
	{"audio/aac", "\xff\xf1"},
	{"audio/aac", "\xff\xf9"},
	{"audio/mpeg", "\xff\xfb"}, // MP3 with no ID3 tag: MPEG 1, 2 and 2.5, without and with a CRC
	{"audio/mpeg", "\xff\xfa"},
	{"audio/mpeg", "\xff\xf3"},
	{"audio/mpeg", "\xff\xf2"},
	{"audio/mpeg", "\xff\xe3"},
	{"audio/mpeg", "\xff\xe2"},
}

// svgStart matches an svg element that follows nothing but an XML prologue.
var svgStart = lazy.Regexp(`(?s)^\x{feff}?\s*(<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE svg.*?>\s*)*<svg[\s>]`)

// pdfStart allows for the byte order mark or blank line that a careless server puts first.
var pdfStart = lazy.Regexp(`^\x{feff}?\s*%PDF-\d`)

// sniff names the type of data by its first bytes.
func sniff(data []byte) string {
	if t := imagecheck.Sniff(data); t != "" {
		return t
	}
	if len(data) == 0 {
		return unknownType
	}
	head := data[:min(len(data), 1024)]
	for _, s := range signatures {
		if hasSignature(head, s.prefix) {
			return s.mediaType
		}
	}
	switch t := canonical(http.DetectContentType(head)); {
	case svgStart().Match(head):
		return svg
	case pdfStart().Match(head):
		return pdf
	case t == zip:
		return officeType(data)
	case shortSignatures[t] && !bytes.Contains(head, []byte{0}):
		return plainText
	default:
		return t
	}
}

// officeType tells Word, Excel and PowerPoint files from other ZIP archives, by
// the name of their main part in the archive's directory.
func officeType(archive []byte) string {
	const entrySignature, nameOffset = "PK\x01\x02", 46
	for _, part := range []struct{ name, mediaType string }{{"word/document.xml", docx}, {"xl/workbook.xml", xlsx}, {"ppt/presentation.xml", pptx}} {
		if i := bytes.LastIndex(archive, []byte(part.name)); i >= nameOffset && bytes.HasPrefix(archive[i-nameOffset:], []byte(entrySignature)) {
			return part.mediaType
		}
	}
	return zip
}

// shortSignatures are binary formats whose signature is only a few letters.
// Plain text can begin with those too, as a note about a BMW or ID3 tags does.
var shortSignatures = map[string]bool{"image/bmp": true, "audio/mpeg": true, "font/otf": true}

func hasSignature(data []byte, prefix string) bool {
	for i := range len(prefix) {
		if i == len(data) || prefix[i] != '.' && prefix[i] != data[i] {
			return false
		}
	}
	return true
}

var formatNames = map[string]string{
	PNG:                         "PNG",
	JPEG:                        "JPEG",
	GIF:                         "GIF",
	WebP:                        "WebP",
	svg:                         "SVG",
	"image/avif":                "AVIF",
	"image/bmp":                 "BMP",
	"image/heic":                "HEIC",
	"image/jp2":                 "JPEG 2000",
	"image/jxl":                 "JPEG XL",
	"image/tiff":                "TIFF",
	"image/vnd.adobe.photoshop": "Photoshop",
	pdf:                         "PDF",
	"text/html":                 "an HTML page",
	plainText:                   "text",
	unknownType:                 "data of no known format",
}

func formatName(mediaType string) string { return cmp.Or(formatNames[mediaType], mediaType) }

func describeType(mediaType string) string {
	if name, ok := formatNames[mediaType]; ok {
		return name + " (" + mediaType + ")"
	}
	return mediaType
}
