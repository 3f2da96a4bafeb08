package plan

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pannier/pannier/attachment"
)

// IsText reports whether files of a type are sent as plain text.
func IsText(mediaType string) bool {
	return strings.HasPrefix(mediaType, "text/") || mediaType == "application/json"
}

// text returns a text file as a document, or as a text block if the model takes
// no such documents.
func (j *job) text(ctx context.Context, c *candidate, content attachment.Content) (o Outcome, err error) {
	converted, err := j.convert(ctx, content, "text", plainText)
	if err != nil {
		return Outcome{}, err
	}
	if !converted.usable {
		return c.Note("it is blank", ReasonBlank), nil
	}
	text := converted.data
	if text == nil {
		text = bytesOf(content)
	}
	var heading string
	switch inline := j.inlines(c.Ref.MediaType); {
	case inline && int64(len(text)) > j.InlineTextBytes:
		return c.tooLargeNote(), nil
	case inline:
		heading = "[" + c.label() + "]\n"
		o = Outcome{Action: Converted, Reasons: append([]string{ReasonType}, converted.reasons...), Detail: "the file is sent as text"}
		o.Text, err = j.encodings.Get(ctx, converted.key+" inline "+heading, func() (string, error) { return heading + string(text), nil })
	default:
		o, err = j.send(ctx, content, converted)
	}
	if err == nil && (heading != "" || c.QuoteText) {
		o.Quoted, err = j.encodings.Get(ctx, converted.key+" quoted "+heading, func() (string, error) { return Quote(heading + string(text)), nil })
	}
	if converted.problem != "" {
		o.Detail += "; " + converted.problem
	}
	return o, err
}

// plainText converts a text file to text/plain in UTF-8, the one kind that every
// provider with text documents takes. If characters are lost, a first line says
// so, because a model would otherwise take the damage for the file's content.
func plainText(original []byte) (conversion, error) {
	const replacement = "\uFFFD"
	// The second decoder checks the bytes that follow a UTF-8 byte order mark.
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder()), original)
	c := conversion{mediaType: "text/plain", usable: len(bytes.TrimSpace(text)) > 0}
	if !bytes.Equal(text, original) {
		c.data, c.reasons = text, []string{ReasonEncoding}
	}
	if lost := bytes.Count(text, []byte(replacement)) - bytes.Count(original, []byte(replacement)); lost > 0 {
		c.problem = fmt.Sprintf("the file is not UTF-8, so %d of its characters were lost and appear as %s; "+
			"to keep them, attach it again and name its encoding, as with --charset windows-1252", lost, replacement)
		c.data, c.reasons = append([]byte("["+c.problem+"]\n"), text...), append(c.reasons, ReasonTextLost)
	}
	return c, err
}
