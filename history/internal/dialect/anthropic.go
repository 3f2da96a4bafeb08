package dialect

import (
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

var anthropicAPI = API{
	BindsThinking: true, QuotesText: true, Refuses: claudeRefuses,
	TextPercent: 135, ImageTokens: claudeImageTokens, PageTokens: 3000,
	assistant: "assistant", content: "content", text: typedText,
	image: func(p Part) string { return `{"type":"image",` + anthropicBase64(p) },
	document: func(p Part) string {
		if p.Name == "" {
			return `{"type":"document",` + anthropicBase64(p)
		}
		return `{"type":"document","title":` + Quote(p.Name) + `,` + anthropicBase64(p)
	},
}

func anthropicBase64(p Part) string {
	return `"source":{"type":"base64","media_type":"` + p.MediaType + `","data":"` + p.Data + `"}}`
}

func claudeRefuses(s *Slot, _ string) string {
	if s.Result != nil && s.Result.Failed {
		return "this model takes only text from a tool that failed"
	}
	return refusesFromModel(s)
}

// ClaudePatch is the side of the squares in which Claude sees an image. Each is one token.
const ClaudePatch = 28

// claudeImageTokens allows for the provider's own scaling of a larger image.
func claudeImageTokens(width, height int) int64 {
	return min(Patches(width, height, ClaudePatch), 4784) + 3
}

// anthropic reads the content blocks of Anthropic's Messages API.
func (w *walker) anthropic(o object) bool {
	switch o.kind {
	case "thinking", "redacted_thinking":
		return w.thinking(o)
	case "tool_result", "mcp_tool_result":
		o.Own = o.Own || o.kind == "mcp_tool_result" && o.Role == Assistant
		return w.content(o.Get("content"), w.result(o, o.Get("tool_use_id"), value{}))
	case "search_result":
		if o.Result != nil {
			o.Result.Cited = true
		}
		w.walk(o.Get("content"), o.Context)
		return true
	case "web_fetch_result":
		return w.fetchedDocument(o)
	case "image", "document":
		return o.Get("source").IsObject() && w.anthropicMedia(o)
	}
	return strings.HasSuffix(o.kind, "tool_use") && w.call(o, o.Get("id"), o.Get("name"))
}

// citations records those of a text's citations that point at a document. Converse
// has the number one level down.
func (w *walker) citations(o object, list value) {
	for citation := range list.Children() {
		byNumber := citation.Get("document_index").Exists()
		for location := range citation.Get("location").Children() {
			byNumber = byNumber || location.Get("documentIndex").Exists()
		}
		if byNumber {
			w.add(&w.Citations, citation, o.Context)
		}
	}
}

func (w *walker) anthropicMedia(o object) bool {
	switch source := o.Get("source"); source.Get("type").String() {
	case "text":
		w.piece(o.Context, Piece{Value: stringOnly(source.Get("data"))})
	case "content":
		w.walk(source.Get("content"), o.Context)
	default:
		w.media(o, anthropicSource(o))
	}
	return true
}

func anthropicSource(o object) Slot {
	source := o.Get("source")
	m := Slot{
		Holds: Images, Data: source.Get("data"), Declared: source.Get("media_type").String(),
		Label: label(source, "media_type"), text: typedText,
	}
	if o.kind == "document" {
		m.Holds, m.Name = Files, o.Get("title").String()
		// A base64 source takes only PDFs.
		m.TextFile = func(quoted string) []edit {
			return []edit{source.Replace(`{"type":"text","media_type":"text/plain","data":`, quoted, `}`)}
		}
	}
	return m
}

// fetchedDocument takes a PDF that Anthropic's own fetch tool returned. Only a
// document can stand there, so a note is written as a text file.
func (w *walker) fetchedDocument(o object) bool {
	document := object{o.Get("content"), o.Context, "document"}
	if document.Get("source").Get("type").String() == "base64" {
		document.Own = true
		m := anthropicSource(document)
		m.text, m.substitute = nil, m.TextFile
		w.slot(document, m)
	}
	return true
}

// Anthropic refuses a request with the words of BindingRefusal if anything before its
// thinking has changed. The edits of [DropThinking] need the beta header BindingBeta.
const (
	BindingRefusal = "bound to a different conversation"
	BindingBeta    = "thinking-binding-controls-2026-08-01"
)

// BoundThinking returns the thinking in a request body of the Messages API. It returns
// none if the host has chosen for itself what becomes of thinking that is invalid.
func BoundThinking(body jsonindex.Value) (blocks []jsonindex.Value) {
	if body.Get("thinking").Get("block_binding").Exists() {
		return nil
	}
	for message := range body.Get("messages").Children() {
		for block := range message.Get("content").Children() {
			if strings.HasSuffix(block.Get("type").String(), "thinking") {
				blocks = append(blocks, block)
			}
		}
	}
	return blocks
}

// DropThinking returns the edits that rid a request body of its invalid thinking, and
// says what they do.
func DropThinking(body jsonindex.Value) (edits []jsonindex.Edit, what string) {
	const (
		binding = `{"prefix_mismatch_behavior":"drop_block"}`
		asked   = "the provider is asked to drop the thinking that is bound to what has changed"
	)
	switch thinking := body.Get("thinking"); {
	case !thinking.IsObject():
		return []edit{body.Set("thinking", `{"type":"adaptive","block_binding":`+binding+`}`)}, asked
	case !slices.Contains([]string{"disabled", "between_tools"}, thinking.Get("type").String()):
		return []edit{thinking.Set("block_binding", binding)}, asked
	}
	// Those two modes do not take the setting.
	return Remove(BoundThinking(body)), "all thinking is left out, since some is bound to what has changed"
}
