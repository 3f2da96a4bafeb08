package pngfile

import (
	"bytes"
	"encoding/hex"
	"io"
	"iter"

	"github.com/klauspost/compress/zlib"

	"github.com/pannier/pannier/internal/image/format"
)

// maxInflatedMetadata bounds what [Parts] decompresses in one pass over a file,
// so that a small file cannot cost much time or memory.
const maxInflatedMetadata = 4 << 20

// Parts splits a file that has passed [Validate] into its chunks and whatever
// follows them. A chunk of metadata that it cannot decompress counts as damaged,
// since nobody can tell what it says.
func Parts(data []byte) iter.Seq[format.Part] {
	return func(yield func(format.Part) bool) {
		if !yield(format.Part{Raw: data[:len(Signature)]}) {
			return
		}
		end, reader := len(Signature), metadataReader{allowance: maxInflatedMetadata}
		for c := range chunks(data) {
			kind, body := reader.classify(c)
			if !yield(format.Part{Kind: kind, Raw: c, Body: body}) {
				return
			}
			end += len(c)
		}
		if end < len(data) {
			yield(format.Part{Kind: format.Trailer, Raw: data[end:]})
		}
	}
}

// WrapEXIF returns the chunk that holds a TIFF structure.
func WrapEXIF(tiff []byte) []byte { return appendChunk(nil, "eXIf", tiff) }

// A metadataReader unwraps the metadata of one file.
type metadataReader struct {
	allowance int64 // bytes that it may still decompress
}

func (r *metadataReader) classify(c chunk) (format.Kind, []byte) {
	switch {
	case !c.isDispensable():
		return format.Picture, nil
	case !c.matchesChecksum():
		return format.Damaged, nil
	case c.is("eXIf"):
		return format.EXIF, c.body()
	case c.is("caBX"): // a C2PA manifest
		return format.Text, c.body()
	case !c.is("iCCP") && !c.is("tEXt") && !c.is("zTXt") && !c.is("iTXt"):
		return format.Picture, nil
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
