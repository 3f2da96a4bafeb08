package convert

import (
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"

	"github.com/pannier/pannier/charset"
	"github.com/pannier/pannier/internal/image/fit"
)

// toUTF8 converts a text file to text/plain in UTF-8, the one kind that every
// provider with text documents takes. If characters are lost, a first line says
// so, because a model would otherwise take the damage for the file's content.
func toUTF8(original []byte, from string) (fit.Result, error) {
	const replacement = "\uFFFD"
	reader, err := charset.NewReader(bytes.NewReader(original), from)
	if err != nil || from == "" {
		reader, _ = charset.NewReader(bytes.NewReader(original), "utf-8") // a name that it knows
	}
	// A byte order mark overrides the charset, and what follows that of UTF-8 is not checked.
	text, err := io.ReadAll(unicode.UTF8.NewDecoder().Reader(reader))
	r := fit.Result{MediaType: "text/plain", Usable: len(bytes.TrimSpace(text)) > 0}
	if !r.Usable {
		return fit.Result{Problem: "it is blank", Reasons: []fit.Reason{Blank}}, err
	}
	if !bytes.Equal(text, original) {
		r.Data, r.Reasons = text, []fit.Reason{Recoded}
	}
	if lost := bytes.Count(text, []byte(replacement)) - bytes.Count(original, []byte(replacement)); lost > 0 {
		r.Problem = fmt.Sprintf("the file is not UTF-8, so %d of its characters were lost and appear as %s; "+
			"to keep them, attach it again and name its encoding, as with --charset windows-1252", lost, replacement)
		r.Data, r.Reasons = append([]byte("["+r.Problem+"]\n"), text...), append(r.Reasons, TextLost)
	}
	return r, err
}
