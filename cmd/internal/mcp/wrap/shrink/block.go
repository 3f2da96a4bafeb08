package shrink

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A block is one element of a result's content.
type block struct{ jsonindex.Value }

func blocksOf(result jsonindex.Value) (blocks []block) {
	for v := range result.Get("content").Children() {
		blocks = append(blocks, block{v})
	}
	return blocks
}

func blocksIn(result []byte) []block { return blocksOf(parse(result)) }

// parse reads an object that this package or the pipeline wrote. If that has grown past
// the limit on a message, the value is missing.
func parse(object []byte) jsonindex.Value {
	if messages := wire.Parse(object).Messages; len(messages) > 0 {
		return messages[0].Value
	}
	return jsonindex.Value{}
}

// joined returns the blocks' JSON between an opening and a closing. It copies them only once.
func joined(opening string, blocks []block, closing string) []byte {
	parts := [][]byte{[]byte(opening)}
	for i, b := range blocks {
		if i > 0 {
			parts = append(parts, []byte(","))
		}
		parts = append(parts, b.Raw())
	}
	return bytes.Join(append(parts, []byte(closing)), nil)
}

// resultOf returns a result with only the given content.
func resultOf(blocks []block) []byte { return joined(`{"content":[`, blocks, "]}") }

// resultAround is [resultOf] with no copy, if the blocks are the whole content of a result
// that holds nothing else of any size. Most large results are like that.
func resultAround(blocks []block) []byte {
	whole := blocks[0].Parent().Parent()
	for member := range whole.Children() {
		if key := member.Key(); key != "content" && key != "isError" && key != "resultType" && (key != "structuredContent" || member.Exists()) {
			return resultOf(blocks)
		}
	}
	if !slices.Equal(blocks, blocksOf(whole)) {
		return resultOf(blocks)
	}
	return whole.Raw()
}

func textBlock(text string) block { return block{}.replacedBy(text) }

// replacedBy returns a text block that has b's annotations and metadata.
func (b block) replacedBy(text string) block {
	return block{parse([]byte(wire.With(jsonindex.Value{}, wire.Members{
		"type": `"text"`, "text": wire.Quote(text),
		"annotations": string(b.Get("annotations").Raw()), "_meta": string(b.Get("_meta").Raw()),
	})))}
}

// payload returns the object that has the block's text or base64, and its mimeType.
func (b block) payload() jsonindex.Value {
	if b.Get("type").String() == "resource" {
		return b.Get("resource")
	}
	return b.Value
}

// isImage reports whether a client may give the block to the model as an image.
func (b block) isImage() bool {
	mediaType := b.payload().Get("mimeType").String()
	return b.Get("type").String() == "image" ||
		b.payload().Get("blob").Exists() && strings.HasPrefix(mediaType, "image/") && mediaType != "image/svg+xml"
}

// data returns the block's base64, or the reference that stands for it.
func (b block) data() jsonindex.Value { return b.payload().Get("data", "blob") }

// isFile reports whether the block is audio or a binary resource.
func (b block) isFile() bool { return b.data().IsString() && !b.isImage() }

// decoded returns a resource whose base64 holds text as a resource of that text, which
// a model can read in a spill. It returns any other block as it is.
func (b block) decoded() block {
	if b.isImage() {
		return b
	}
	data, err := base64.StdEncoding.AppendDecode(nil, b.Get("resource").Get("blob").Text())
	if err != nil || len(data) == 0 || !utf8.Valid(data) {
		return b
	}
	resource := wire.With(b.payload(), wire.Members{"blob": "", "text": wire.Quote(string(data))})
	return block{parse([]byte(wire.With(b.Value, wire.Members{"resource": resource})))}
}

// text returns the block's text, or else its JSON.
func (b block) text() []byte {
	if text := b.payload().Get("text"); text.IsString() {
		return text.Text()
	}
	return b.Raw()
}

// exceed reports whether the blocks that are not images have more than so many bytes. It
// counts text without its escapes, as stowing does.
func exceed(blocks []block, room int) bool {
	const longestEscape = len(`\u0000`)
	for _, b := range blocks {
		if b.isImage() {
			continue
		}
		// A text that is sure to be too long is not unescaped, which would copy it.
		if len(b.payload().Get("text").Raw())/longestEscape > room {
			return true
		}
		room -= len(b.text()) + len(b.Get("resource").Get("uri").Raw())
	}
	return room < 0
}
