package dialect

import (
	"strconv"
	"strings"
)

// textBlock returns a [Media.Note] that replaces a block with a text block. The
// opening is the new block up to its text, and keep names the members of the
// old block that a text block takes too, such as cache markers.
func textBlock(block value, opening string, keep ...string) func(string) []edit {
	return func(quoted string) []edit {
		pieces := []string{opening, quoted}
		for _, key := range keep {
			if member := block.Get(key); member.Exists() {
				pieces = append(pieces, `,"`+key+`":`+string(member.Raw()))
			}
		}
		return []edit{block.Replace(append(pieces, "}")...)}
	}
}

// typedText opens the text block that most dialects share.
const typedText = `{"type":"text","text":`

// label returns a [Media.Label] that writes the media type in a member of holder.
func label(holder value, key string) func(string) []edit {
	return func(mediaType string) []edit { return set(holder, key, mediaType) }
}

// optionalLabel is [label] for a member that may be left out, or may name only
// a family such as "image/*". Those are left as they are.
func optionalLabel(member value) (declared string, _ func(string) []edit) {
	declared = member.String()
	if _, subtype, _ := strings.Cut(declared, "/"); subtype == "" || subtype == "*" {
		return "", nil
	}
	return declared, label(member.Parent(), member.Key())
}

// formats maps the short names that some dialects use to media types.
type formats map[string]string

// label returns a [Media.Label] that writes a short name in a member of holder.
// It leaves the member alone for a type that has no name, and for plain text that
// is named as a kind of text, such as CSV.
func (f formats) label(holder value, key string) func(string) []edit {
	return func(mediaType string) []edit {
		if mediaType == "text/plain" && strings.HasPrefix(f[holder.Get(key).String()], "text/") {
			return nil
		}
		for name, named := range f {
			if named == mediaType {
				return set(holder, key, name)
			}
		}
		return nil
	}
}

var imageFormats = formats{"png": "image/png", "jpeg": "image/jpeg", "gif": "image/gif", "webp": "image/webp"}

// set returns the edit that gives a member a string of plain ASCII, or none if
// it has that already.
func set(holder value, key, ascii string) []edit {
	if holder.Get(key).String() == ascii {
		return nil
	}
	return []edit{holder.Set(key, strconv.Quote(ascii))}
}
