package dialect

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A TextBlock is how a dialect writes a block of text.
type TextBlock struct {
	opening string   // the block up to its text
	keep    []string // the members, such as cache markers, that it takes over from a block it replaces
}

// The text blocks that most dialects share.
var (
	typedText = TextBlock{`{"type":"text","text":`, []string{
		"cache_control", openAICacheMarker, "providerOptions", "providerMetadata", "annotations", "_meta",
	}}
	bareText = TextBlock{`{"text":`, []string{"thought", "thoughtSignature", "thought_signature"}}
)

// write returns the pieces of a block that holds a JSON string, in place of another.
func (t TextBlock) write(quoted string, old value) []string {
	pieces := []string{t.opening, quoted}
	for _, key := range t.keep {
		if member := old.Get(key); member.Exists() {
			pieces = append(pieces, `,"`+key+`":`+string(member.Raw()))
		}
	}
	return append(pieces, "}")
}

// replacing returns a function that puts a text block in place of another block.
func (t TextBlock) replacing(old value) func(quoted string) []edit {
	return func(quoted string) []edit { return []edit{old.Replace(t.write(quoted, old)...)} }
}

// Filler returns the edit that puts a text, given as a JSON string, in place of a
// blank or of thinking. It is for a message that would otherwise be empty.
func Filler(v jsonindex.Value, quoted string) jsonindex.Edit {
	switch kind := v.Get("type").String(); {
	case v.IsString():
		return v.Replace(quoted)
	case kind == "":
		return v.Replace(bareText.opening, quoted, "}")
	case kind == "input_text":
		return v.Get("text").Replace(quoted)
	}
	return v.Replace(typedText.opening, quoted, "}")
}

// Join returns the edits that put one text, given as a JSON string, in place of a
// result's pieces, and the blocks that must then be removed. The text takes the
// last cache marker that any of them had.
func Join(pieces []Piece, quoted string) (edits []jsonindex.Edit, removed []jsonindex.Value) {
	first := pieces[0]
	var marker value
	for _, p := range pieces[1:] {
		removed = append(removed, p.Block)
		marker = cmp.Or(p.Block.Get("cache_control", openAICacheMarker), marker)
	}
	if first.AsText != nil {
		return first.AsText(quoted), removed
	}
	if marker.Exists() {
		edits = append(edits, first.Block.Set(marker.Key(), string(marker.Raw())))
	}
	return append(edits, first.Value.Replace(quoted)), removed
}

// stringOnly returns v if it is a string, and otherwise a missing value.
func stringOnly(v value) value {
	if v.IsString() {
		return v
	}
	return value{}
}

// label returns a [Slot.Label] that writes the media type in a member of holder.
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

// label returns a [Slot.Label] that writes a short name in a member of holder.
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

// IsZero reports whether no text block is known.
func (t TextBlock) IsZero() bool { return t.opening == "" }
