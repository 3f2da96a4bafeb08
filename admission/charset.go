package admission

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/errcode"
)

// toUTF8 converts text from the first charset that its declared types name, if
// any. The store keeps no type, so the name would otherwise be lost.
//
// Text that is UTF-8 already stays as it is, since a host may have converted it and
// kept its label. With NUL or ESC bytes, it may be UTF-16 or ISO-2022 instead.
func toUTF8(item label, text []byte, declarations ...string) ([]byte, error) {
	name := ""
	for _, declared := range declarations {
		_, parameters, _ := mime.ParseMediaType(declared)
		name = cmp.Or(name, strings.ToLower(parameters["charset"]))
	}
	if name == "" || name == "utf-8" || name == "utf8" || utf8.Valid(text) && !bytes.ContainsAny(text, "\x00\x1b") {
		return text, nil
	}
	converted, err := charset.NewReader(bytes.NewReader(text), name)
	if err != nil {
		return nil, item.refuse(errcode.CharsetUnknown, "is declared with the unknown charset %.40q; use a name such as windows-1252 or shift_jis, or none", name)
	}
	return io.ReadAll(converted)
}
