package dialect

import (
	"bytes"
	"slices"

	"github.com/pannier/pannier/internal/base/lazy"
)

// ReferencePrefix starts the string that stands for stowed media.
const ReferencePrefix = "attachment://sha256/"

// Signatures matches the start of a PNG, JPEG, GIF or WebP image in base64.
const Signatures = `iVBORw0KGgo|[/_]9j[/_]|R0lGOD[dl]h|UklGR[\w+/-]{6}XRUJQ`

var encodedMedia = lazy.Regexp(`^(?:data:[^,\s]*;base64,|(?:` + Signatures + `|JVBERi0)[\w+/-]{16}|` + ReferencePrefix + `)`)

// isEncodedMedia reports whether a string holds nothing but a data URL, the base64
// of an image or a PDF, or a reference.
func isEncodedMedia(v value) bool {
	raw := v.Raw()
	if !v.IsString() || len(raw) < 24 || !bytes.ContainsAny(raw[1:2], `dia/_\RUJ`) || bytes.IndexByte(raw, ' ') >= 0 {
		return false
	}
	return encodedMedia().Match(v.Text())
}

// textKeys are the keys under which people and models write.
var textKeys = []string{"text", "thinking", "prompt", "message", "summary", "instructions", "system", "input"}

// guess takes a string outside any known block, if its bytes are media.
func (w *walker) guess(v value, c Context) {
	if c.noGuess || !isEncodedMedia(v) {
		return
	}
	key := v.Key()
	if v.Parent().IsArray() {
		key = v.Parent().Key()
	}
	if slices.Contains(textKeys, key) || c.Role != Unknown && (key == "content" || key == "parts") {
		return
	}
	c.Own = c.Own || c.Role == Assistant
	s := Slot{Block: v, Guessed: true}
	s.findData()
	w.slot(object{value: v, Context: c}, s.withoutText())
}

// findData looks for a block's bytes where its dialect does not keep them, since
// frameworks wrap and rename them. It reports whether there are any.
func (s *Slot) findData() bool {
	for text := range s.Block.Strings() {
		if isEncodedMedia(text) && !slices.Contains(textKeys, text.Key()) {
			s.Data, s.Spelling = text, Either
			if beside := typeBeside(text.Parent()); beside.Exists() {
				s.Declared, s.Label = optionalLabel(beside)
			}
			return true
		}
	}
	return false
}

// typeBeside returns the member of an object that holds a media type, if it has one.
func typeBeside(holder value) value {
	return stringOnly(holder.Get("mimeType", "mime_type", "mediaType", "media_type", "mime", "contentType", "content_type"))
}

// withoutText returns the slot for a format whose text blocks are not known. The
// note of an image is then a picture.
func (s Slot) withoutText() Slot {
	data, label := s.Data, s.Label
	s.substitute = func(string) (edits []edit) {
		picture, text := missingPicture, data.Text()
		if start := text[:min(len(text), 128)]; bytes.HasPrefix(start, []byte("JVBERi0")) ||
			bytes.ContainsRune(start, ':') && !bytes.Contains(start, []byte("image/")) {
			return nil
		}
		if bytes.HasPrefix(text, []byte("data:")) || bytes.HasPrefix(text, []byte(ReferencePrefix)) && bytes.Contains(text, []byte("as=url")) {
			picture = "data:image/png;base64," + picture
		}
		if label != nil {
			edits = label("image/png")
		}
		return append(edits, data.Replace(`"`, picture, `"`))
	}
	return s
}

// missingPicture is a small PNG of the words "screenshot not shown", in base64.
const missingPicture = "iVBORw0KGgoAAAANSUhEUgAAAKAAAAAgAQMAAACvseG2AAAABlBMVEX///8AAABVwtN+AAAAjklEQVR42mIYWUAASiugCiowMDDhF5Sz2fHx6fHpchWMhc8b+PVsXAsYGBgUnVy5xDQiFiowdgkxCGx0cu1gYGCQcHD8/UVNYKECI5cQA4+iUygHAwMDm4MjE4viBIggM1RQ0cmRS0QjYKESI5eQgsBCiKCcjcPHJ+oT5skwcj48wK9oo8nBMJIBIAAA//8D5B4nu5TY0gAAAABJRU5ErkJggg=="

// HasSignature reports whether JSON may hold the start of an image in base64. It is
// much quicker than a search for [Signatures].
func HasSignature(raw []byte) bool {
	return slices.ContainsFunc([]string{"iVBORw0KGgo", "9j/", `9j\/`, "_9j_", "R0lGOD", "XRUJQ"}, func(s string) bool { return bytes.Contains(raw, []byte(s)) })
}
