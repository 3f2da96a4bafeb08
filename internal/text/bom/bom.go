// Package bom is the one place that knows byte order marks, which Windows tools
// put at the start of text. It imports no other package of Pannier.
package bom

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 is the mark of UTF-8 text.
const UTF8 = "\uFEFF"

// Reader returns r's text without its mark, and converted to UTF-8 if the mark is
// that of UTF-16. Text with no mark passes unchanged.
func Reader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Bytes is [Reader] for text in memory. It copies only text that it converts.
func Bytes(text []byte) []byte {
	if IsUTF16(text) {
		text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // bad input becomes U+FFFD
	}
	return Trim(text)
}

// Trim returns UTF-8 text without its mark.
func Trim(text []byte) []byte { return bytes.TrimPrefix(text, []byte(UTF8)) }

// IsUTF16 reports whether a text starts with either mark of UTF-16.
func IsUTF16(start []byte) bool {
	return bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff"))
}
