package dialect

import (
	"strconv"
	"strings"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A textBlock is how a dialect writes a block of text.
type textBlock struct {
	opening string   // the block up to its text
	keep    []string // the members, such as cache markers, that it takes over from a block it replaces
}

// The text blocks that most dialects share.
var (
	typedText = &textBlock{`{"type":"text","text":`, []string{
		"cache_control", openAICacheMarker, "providerOptions", "providerMetadata", "annotations", "_meta",
	}}
	bareText = &textBlock{`{"text":`, []string{"thought", "thoughtSignature", "thought_signature"}}
)

// write returns the pieces of a block that holds a JSON string, in place of another.
func (t *textBlock) write(quoted string, old value) []string {
	pieces := []string{t.opening, quoted}
	for _, key := range t.keep {
		if member := old.Get(key); member.Exists() {
			pieces = append(pieces, `,"`+key+`":`+string(member.Raw()))
		}
	}
	return append(pieces, "}")
}

// replacing returns a function that puts a text block in place of another block.
func (t *textBlock) replacing(old value) func(quoted string) []edit {
	return func(quoted string) []edit { return []edit{old.Replace(t.write(quoted, old)...)} }
}

// EmptyNote stands for a message with nothing in it. Leaving the message out could end
// the request on the assistant's turn, which providers take as a reply to be continued.
const EmptyNote = "[empty message]"

// Remove returns the edits that remove texts, thinking and citations. Providers refuse
// an empty list, so the last block of one becomes [EmptyNote], or takes the list with it.
func Remove(blocks []jsonindex.Value) (edits []jsonindex.Edit) {
	const note = `"` + EmptyNote + `"`
	var removed []value
	staying := map[value]int{} // the number of blocks that each list has left
	for _, v := range blocks {
		list, kind := v.Parent(), v.Get("type").String()
		if _, counted := staying[list]; !counted && list.IsArray() {
			for range list.Children() {
				staying[list]++
			}
		}
		switch staying[list]--; {
		case staying[list] > 0:
			removed = append(removed, v)
		case list.Key() == "citations":
			removed = append(removed, list)
		case v.IsString():
			edits = append(edits, v.Replace(note))
		case kind == "":
			edits = append(edits, v.Replace(bareText.opening, note, "}"))
		case kind == "input_text":
			edits = append(edits, v.Get("text").Replace(note))
		case kind != "text" && isRequestsMessage(list.Parent()):
			// A reply of nothing but thinking goes whole, and the Messages API joins the two
			// messages that then meet. That is not done to a framework's list, since an
			// adapter pairs messages by their positions.
			removed = append(removed, list.Parent())
		default:
			edits = append(edits, v.Replace(typedText.opening, note, "}"))
		}
	}
	return append(edits, jsonindex.Remove(removed)...)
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
		name := f.nameOf(mediaType)
		if name == "" || mediaType == "text/plain" && strings.HasPrefix(f[holder.Get(key).String()], "text/") {
			return nil
		}
		return set(holder, key, name)
	}
}

// nameOf returns a media type's short name, or "" if it has none.
func (f formats) nameOf(mediaType string) string {
	for name, named := range f {
		if named == mediaType {
			return name
		}
	}
	return ""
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
