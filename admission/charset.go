package admission

import (
	"bytes"
	"mime"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pannier/pannier/errcode"
)

// toUTF8 converts text from the charset that its declared type names, if any. The
// store keeps no type, so the name would otherwise be lost.
//
// Text that is UTF-8 already stays as it is, since a host may have converted it and
// kept its label. With NUL or ESC bytes, it may be UTF-16 or ISO-2022 instead.
func toUTF8(item label, text []byte, declared string) ([]byte, error) {
	_, parameters, _ := mime.ParseMediaType(declared)
	name := parameters["charset"]
	if name == "" || utf8.Valid(text) && !bytes.ContainsAny(text, "\x00\x1b") {
		return text, nil
	}
	switch from, err := htmlindex.Get(name); {
	case err != nil, from == encoding.Replacement: // that one drops all the text
		return nil, item.refuse(errcode.CharsetUnknown, "is declared with the unknown charset %.40q; use a name such as windows-1252 or shift_jis, or none", name)
	case from == unicode.UTF8:
		return text, nil
	default:
		text, _, err = transform.Bytes(unicode.BOMOverride(from.NewDecoder()), text)
		return text, err
	}
}
