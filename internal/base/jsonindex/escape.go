package jsonindex

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// readEscape decodes the escape that b starts with. The size is 0 if it is invalid.
func readEscape(b []byte) (r rune, size int) {
	if len(b) < 2 || b[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, b[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	var unit [2]byte
	if len(b) < 6 || b[1] != 'u' {
		return 0, 0
	}
	if _, err := hex.Decode(unit[:], b[2:6]); err != nil {
		return 0, 0
	}
	return rune(unit[0])<<8 | rune(unit[1]), 6
}

// unescape decodes the inside of a valid string, and copies it only if it has
// an escape. Unlike encoding/json, it keeps bytes that are not UTF-8. Half of a
// surrogate pair becomes U+FFFD.
func unescape(b []byte) []byte {
	i := bytes.IndexByte(b, '\\')
	if i < 0 {
		return b
	}
	out := make([]byte, 0, len(b))
	for ; i >= 0; i = bytes.IndexByte(b, '\\') {
		r, size := readEscape(b[i:])
		if utf16.IsSurrogate(r) {
			low, lowSize := readEscape(b[i+size:])
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				size += lowSize
			}
		}
		out, b = utf8.AppendRune(append(out, b[:i]...), r), b[i+size:]
	}
	return append(out, b...)
}
