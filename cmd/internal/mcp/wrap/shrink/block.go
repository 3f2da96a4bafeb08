package shrink

import (
	"fmt"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

type kind int

const (
	textBlock  kind = iota // text, or an embedded resource of text
	imageBlock             // an image, or the line that gives its id; never spilled
	otherBlock             // a link, audio, a binary resource, or a type that is not known
)

// A block is one element of a result's content.
type block struct {
	kind      kind
	source    jsonindex.Value // missing if Pannier made the block
	rewritten string          // the block's JSON, if it is not the source's

	// text is what a spill of the block would hold, and heading says where that came from.
	text    []byte
	heading string

	// encodedBytes is the block's size if its text stays in base64 until it is spilled.
	encodedBytes int
}

func readBlock(v jsonindex.Value) block {
	resource := v.Get("resource")
	switch {
	case isImage(v):
		return block{kind: imageBlock, source: v}
	case typeOf(v) == "text" && v.Get("text").IsString():
		return block{source: v, text: v.Get("text").Text()}
	case typeOf(v) == "resource" && resource.Get("text").IsString():
		return block{source: v, text: resource.Get("text").Text(), heading: headingOf(resource)}
	}
	return block{kind: otherBlock, source: v, text: v.Raw()}
}

func typeOf(v jsonindex.Value) string { return v.Get("type").String() }

// headingOf names an embedded resource. Its URI is clipped, as it may be a data: URL.
func headingOf(resource jsonindex.Value) string {
	if !resource.Exists() {
		return ""
	}
	return fmt.Sprintf("[Resource %.300q]\n", resource.Get("uri").Text())
}

// note returns a new text block.
func note(text string) block { return block{}.replacedBy(text) }

// replacedBy returns a text block that has b's annotations and metadata.
func (b block) replacedBy(text string) block {
	return block{text: []byte(text), rewritten: wire.With(jsonindex.Value{}, wire.Members{
		"type": `"text"`, "text": wire.Quote(text),
		"annotations": string(b.source.Get("annotations").Raw()), "_meta": string(b.source.Get("_meta").Raw()),
	})}
}

func (b block) json() string {
	if b.rewritten != "" {
		return b.rewritten
	}
	return string(b.source.Raw())
}

// size is what the block counts toward the threshold.
func (b block) size() int {
	if b.kind == imageBlock {
		return 0
	}
	return max(len(b.heading)+len(b.text), b.encodedBytes)
}

func sizeOf(blocks []block) (size int) {
	for _, b := range blocks {
		size += b.size()
	}
	return size
}
