package dialect

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pannier/pannier/internal/base/lazy"
)

var converseAPI = API{
	BindsThinking: true, Refuses: claudeRefuses, TextPercent: 135, ImageTokens: claudeImageTokens, PageTokens: 3000,
	assistant: "assistant", content: "content", text: bareText,
	image: func(p Part) string {
		return `{"image":{"format":"` + strings.TrimPrefix(p.MediaType, "image/") + `","source":{"bytes":"` + p.Data + `"}}}`
	},
	// A name may not hold so much as a dot. So a document is named by its position,
	// and a text before it gives its real name.
	document: func(p Part) string {
		name := fmt.Sprintf("document %d-%d", p.Turn+1, p.Slot+1)
		caption := Quote(fmt.Sprintf("[%s is %q]", name, cmp.Or(p.Name, defaultName(p.MediaType))))
		_, subtype, _ := strings.Cut(p.MediaType, "/")
		return `{"text":` + caption + `},{"document":{"format":"` + subtype + `","name":"` + name + `","source":{"bytes":"` + p.Data + `"}}}`
	},
}

var documentFormats = formats{
	"pdf": "application/pdf", "txt": "text/plain", "csv": "text/csv", "html": "text/html", "md": "text/markdown",
	"doc": "application/msword", "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
	"xls": "application/vnd.ms-excel", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	"pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}

// bedrockFormats lists the formats of each kind of block that holds bytes.
var bedrockFormats = map[string]formats{
	"image": imageFormats, "document": documentFormats, "audio": audioFormats,
	"video": {"mp4": "video/mp4", "mov": "video/quicktime", "mkv": "video/x-matroska", "webm": "video/webm"},
}

// bedrock reads the content blocks of Amazon Bedrock's Converse API. Each has
// one member, whose key is the block's kind.
func (w *walker) bedrock(o object) bool {
	if o.kind != "" {
		return false
	}
	if body := o.Get("image", "document", "video", "audio"); body.Get("source").Get("bytes", "s3Location", "text", "content").Exists() {
		names := bedrockFormats[body.Key()]
		m := Slot{
			Holds: Files, Data: body.Get("source").Get("bytes"), Name: body.Get("name").String(),
			Declared: names[body.Get("format").String()], Label: names.label(body, "format"),
			text: bareText,
		}
		if m.Data.IsObject() {
			m.Data = m.Data.Get("data") // Strands wraps the base64 when it saves a session
		}
		switch body.Key() {
		case "image":
			m.Holds = Images
		case "document":
			m.Mend, m.Mended = w.converse.mend(o, body)
		}
		return w.media(o, m)
	}
	if result := o.Get("toolResult"); result.Get("content").IsArray() {
		w.walk(result.Get("content"), w.result(object{value: result, Context: o.Context}, result.Get("toolUseId"), value{}))
		return true
	}
	if data := o.Get("json"); data.Exists() && o.Role == Tool {
		return w.piece(o.Context, Piece{Value: data, block: o.listed(), asText: bareText.replacing(o.value)})
	}
	switch member := o.Get("toolUse", "reasoningContent", "citationsContent", "cachePoint"); {
	case !member.IsObject():
		return false
	case member.Key() == "toolUse":
		return w.call(o, member.Get("toolUseId"), member.Get("name"))
	case member.Key() == "reasoningContent":
		return w.thinking(o)
	default:
		w.citations(o, member.Get("citations"))
		return true
	}
}

// converseState is what Converse's rules for a document depend on, beyond its block.
type converseState struct {
	names   map[string]bool // of the request's earlier documents, in lower case
	renamed int             // the numbers that have been given to repeated names
	hasText map[value]bool  // for each list of blocks that has been searched
}

func newConverseState() converseState {
	return converseState{names: map[string]bool{}, hasText: map[value]bool{}}
}

// mend returns the edits that a document needs, and what they do. Converse refuses
// a name that is repeated or not plain, and a message with a document and no text.
// Only earlier documents decide a name, so a new turn changes none.
func (s *converseState) mend(block object, document value) (edits []edit, what string) {
	name := s.freeName(document.Get("name").String())
	var done []string
	if edits = set(document, "name", name); edits != nil {
		done = append(done, fmt.Sprintf("it is named %q", name))
	}
	if list := block.Parent(); block.Role != Tool && list.IsArray() && !s.holdsText(list) {
		edits = append(edits, block.Append(`,{"text":"[`, name, ` is attached]"}`))
		done = append(done, "a text is added beside it")
	}
	return edits, strings.Join(done, ", and ")
}

var notInConverseName = lazy.Regexp(`[^A-Za-z0-9()\[\]-]+`)

// freeName returns a plain form of a name that no earlier document has.
func (s *converseState) freeName(given string) string {
	const maxLength = 190 // Converse takes 200, and a number may follow
	plain := notInConverseName().ReplaceAllString(given, " ")
	if plain = strings.TrimSpace(plain[:min(len(plain), maxLength)]); plain == "" {
		plain = "document"
	}
	name := plain
	for s.names[strings.ToLower(name)] {
		s.renamed++
		name = fmt.Sprintf("%s (%d)", plain, s.renamed+1)
	}
	s.names[strings.ToLower(name)] = true
	return name
}

func (s *converseState) holdsText(list value) bool {
	found, searched := s.hasText[list]
	if !searched {
		for block := range list.Children() {
			found = found || block.Get("text").IsString()
		}
		s.hasText[list] = found
	}
	return found
}
