package pngfile

import (
	"bytes"
	"encoding/hex"
	"io"

	"github.com/klauspost/compress/zlib"

	"github.com/pannier/pannier/internal/image/format"
)

// maxInflatedMetadata bounds what eachPart decompresses in one pass over a file,
// so that a small file cannot cost much time or memory.
const maxInflatedMetadata = 4 << 20

// eachPart visits the chunks that the pixels do not depend on. One that does not
// decompress counts as damaged, since nobody can tell what it says.
func eachPart(data []byte, visit func(format.Part)) {
	reader := metadataReader{allowance: maxInflatedMetadata}
	for at, c := range chunks(data) {
		if c.isDispensable() {
			kind, body := reader.classify(c)
			visit(format.Part{Kind: kind, From: at, To: at + len(c), Body: body})
		}
	}
}

// A metadataReader unwraps the metadata of one file.
type metadataReader struct {
	allowance int64 // bytes that it may still decompress
}

func (r *metadataReader) classify(c chunk) (format.Kind, []byte) {
	switch {
	case !c.matchesChecksum():
		return format.Damaged, nil
	case c.is("eXIf"):
		return format.EXIF, c.body()
	case c.is("caBX"): // a C2PA manifest
		return format.Text, c.body()
	case !c.is("iCCP") && !c.is("tEXt") && !c.is("zTXt") && !c.is("iTXt"):
		return format.Other, nil
	}
	keyword, content, ok := r.unwrap(c)
	switch {
	case !ok:
		return format.Damaged, nil
	case c.is("iCCP"):
		return format.Profile, content
	case keyword == "Raw profile type exif" || keyword == "Raw profile type APP1":
		return format.EXIF, decodeRawProfile(content)
	case keyword == "Raw profile type xmp":
		return format.Text, decodeRawProfile(content)
	}
	return format.Text, append([]byte(keyword), content...)
}

// unwrap reads a chunk that holds a keyword and then text or a profile.
func (r *metadataReader) unwrap(c chunk) (keyword string, content []byte, ok bool) {
	name, content, _ := bytes.Cut(c.body(), []byte{0})
	switch {
	case (c.is("iCCP") || c.is("zTXt")) && len(content) > 0:
		content = content[1:] // after the compression method
	case c.is("iTXt") && format.HasAt(content, 0, "\x01\x00"):
		_, content, _ = bytes.Cut(content[2:], []byte{0}) // after the language
		_, content, _ = bytes.Cut(content, []byte{0})     // and the translated keyword
	default:
		return string(name), content, true
	}
	// Each chunk costs some of the allowance, or a flood of empty ones would be free.
	if r.allowance -= 1 << 10; r.allowance <= 0 {
		return "", nil, false
	}
	inflated, err := zlib.NewReader(bytes.NewReader(content))
	if err == nil {
		content, err = io.ReadAll(io.LimitReader(inflated, r.allowance))
		r.allowance -= int64(len(content))
	}
	return string(name), content, err == nil && r.allowance > 0
}

// decodeRawProfile reads the form in which ImageMagick and GIMP keep metadata in
// a text chunk: a name, a length, and then lines of hexadecimal digits.
func decodeRawProfile(text []byte) []byte {
	var out []byte
	fields := 0
	for field := range bytes.FieldsSeq(text) {
		if fields++; fields > 2 {
			out, _ = hex.AppendDecode(out, field) // what can be read will do
		}
	}
	return out
}
