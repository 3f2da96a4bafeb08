package jsonindex

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// ReadEscape decodes the escape that starts with the backslash at the start of b.
// If that is not one of JSON's escapes, it returns the backslash and a size of 1.
func ReadEscape(b []byte) (r rune, size int) {
	if len(b) > 1 {
		if i := strings.IndexByte(`"\/bfnrt`, b[1]); i >= 0 {
			return rune("\"\\/\b\f\n\r\t"[i]), 2
		}
	}
	r, ok := codeUnit(b)
	if !ok {
		return '\\', 1
	}
	if utf16.IsSurrogate(r) {
		if low, _ := codeUnit(b[6:]); utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf16.DecodeRune(r, low), 12
		}
	}
	return r, 6
}

// codeUnit reads \uXXXX.
func codeUnit(b []byte) (r rune, ok bool) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	var unit [2]byte
	_, err := hex.Decode(unit[:], b[2:6])
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}

// Unescape decodes what is between a string's quotes, and copies it only if it has
// an escape. Unlike encoding/json, it keeps bytes that are not UTF-8. Half of a
// surrogate pair becomes U+FFFD.
func Unescape(b []byte) []byte {
	i := bytes.IndexByte(b, '\\')
	if i < 0 {
		return b
	}
	out := make([]byte, 0, len(b))
	for ; i >= 0; i = bytes.IndexByte(b, '\\') {
		r, size := ReadEscape(b[i:])
		out, b = utf8.AppendRune(append(out, b[:i]...), r), b[i+size:]
	}
	return append(out, b...)
}
