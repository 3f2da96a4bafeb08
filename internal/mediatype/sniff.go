package mediatype

import (
	"bytes"
	"net/http"

	"github.com/pannier/pannier/internal/base/lazy"
	"github.com/pannier/pannier/internal/image/imagecheck"
)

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

// Sniff returns the canonical type that the first bytes of data suggest.
func Sniff(data []byte) string {
	if t := imagecheck.Sniff(data); t != "" {
		return t
	}
	if len(data) == 0 {
		return Unknown
	}
	head := data[:min(len(data), 1024)]
	for _, s := range signatures {
		if hasSignature(head, s.prefix) {
			return s.mediaType
		}
	}
	switch t := Canonical(http.DetectContentType(head)); {
	case svgStart().Match(head):
		return SVG
	case pdfStart().Match(head):
		return PDF
	case t == zip:
		return officeType(data)
	case shortSignatures[t] && !bytes.Contains(head, []byte{0}):
		return PlainText
	default:
		return t
	}
}

// officeType tells Word, Excel and PowerPoint files from other ZIP archives, by
// the name of their main part in the archive's directory.
func officeType(archive []byte) string {
	const entrySignature, nameOffset = "PK\x01\x02", 46
	for _, part := range []struct{ name, mediaType string }{{"word/document.xml", DOCX}, {"xl/workbook.xml", XLSX}, {"ppt/presentation.xml", PPTX}} {
		if i := bytes.LastIndex(archive, []byte(part.name)); i >= nameOffset && bytes.HasPrefix(archive[i-nameOffset:], []byte(entrySignature)) {
			return part.mediaType
		}
	}
	return zip
}

// shortSignatures are binary formats that net/http knows by only a few letters.
// Plain text can have those too, as a note that begins with BMW or ID3 does, or
// one that has the LP of an embedded font at byte 34.
var shortSignatures = map[string]bool{
	"image/bmp": true, "audio/mpeg": true, "application/vnd.ms-fontobject": true,
	"font/otf": true, "font/collection": true, "font/woff": true, "font/woff2": true,
}

func hasSignature(data []byte, prefix string) bool {
	for i := range len(prefix) {
		if i == len(data) || prefix[i] != '.' && prefix[i] != data[i] {
			return false
		}
	}
	return true
}
