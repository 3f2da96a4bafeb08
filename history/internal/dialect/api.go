package dialect

import (
	"encoding/json"
	"strings"

	"github.com/pannier/pannier/internal/base/strictjson"
)

// An API is a provider's format for requests, and its rules that no profile changes.
type API struct {
	// BindsThinking says that the model's thinking is valid only while all before
	// it is as it was first sent.
	BindsThinking bool

	// QuotesText says that a text file goes as a JSON string, and never as base64.
	QuotesText bool

	// MixesKinds says that one kind of block holds all media, so it does not matter
	// whether a framework logged something as an image or as a file.
	MixesKinds bool

	// Refuses returns why the API takes no media of a type in a slot, or "" if it
	// does. The type is empty if the provider keeps the file.
	Refuses func(s *Slot, mediaType string) string

	// TextPercent scales the estimate of a text's tokens to the provider's tokenizer.
	TextPercent int64
	ImageTokens func(width, height int) int64
	PageTokens  int64

	assistant string // the API's name for the assistant's role
	content   string // the field that lists a message's blocks
	// flatAssistant gives an assistant's message one string instead of blocks.
	flatAssistant bool

	text            *textBlock
	image, document func(Part) string
}

// APIs holds each API under the name that profiles give it.
var APIs = map[string]*API{
	"anthropic": &anthropicAPI, "openai": &responsesAPI, "openai-chat": &chatAPI, "gemini": &geminiAPI, "bedrock-converse": &converseAPI,
}

// A Part is a text or an attachment of a message that [API.Message] lays out.
type Part struct {
	Text string

	// Data is the attachment's reference, and is empty for a text.
	Data, MediaType, Name string
	IsImage               bool
	Turn, Slot            int // where it stands, for an API that needs unique names
}

// Message returns one message in the API's format.
func (a *API) Message(byAssistant bool, parts []Part) string {
	role := "user"
	if byAssistant {
		role = a.assistant
	}
	flat := byAssistant && a.flatAssistant
	blocks := make([]string, len(parts))
	for i, p := range parts {
		switch {
		case flat:
			blocks[i] = p.Text
		case p.Data == "":
			blocks[i] = a.text.opening + Quote(p.Text) + "}"
		case p.IsImage:
			blocks[i] = a.image(p)
		default:
			blocks[i] = a.document(p)
		}
	}
	content := "[" + strings.Join(blocks, ",") + "]"
	if flat {
		content = Quote(strings.Join(blocks, "\n\n"))
	}
	return `{"role":"` + role + `","` + a.content + `":` + content + `}`
}

// refusesFromModel is the rule of most APIs for media in a message that is not
// the user's or a tool's.
func refusesFromModel(s *Slot) string {
	if s.Role == Assistant || s.Role == System {
		return "this model takes media only from the user and from tools"
	}
	return ""
}

// Patches returns the number of squares of a side that it takes to cover an image.
func Patches(width, height, side int) int64 {
	return int64((width+side-1)/side) * int64((height+side-1)/side)
}

// Quote returns s as a JSON string.
func Quote(s string) string {
	quoted, _ := strictjson.Marshal(s) // a string always encodes
	return string(quoted)
}

// Unquote undoes [Quote].
func Unquote(quoted string) (s string) {
	_ = json.Unmarshal([]byte(quoted), &s) // it is a JSON string
	return s
}
