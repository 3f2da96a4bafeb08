package dialect

import (
	"cmp"
	"strings"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

var chatAPI = API{
	Refuses: func(s *Slot, _ string) string {
		if s.Role == Tool {
			return "this model takes only text from tools"
		}
		return refusesFromModel(s)
	},
	TextPercent: 105, ImageTokens: openAIImageTokens, PageTokens: 2000,
	assistant: "assistant", content: "content", flatAssistant: true, text: typedText,
	image: func(p Part) string { return `{"type":"image_url","image_url":{"url":"` + p.Data + `"}}` },
	document: func(p Part) string {
		return `{"type":"file","file":{"filename":` + Quote(cmp.Or(p.Name, defaultName(p.MediaType))) + `,"file_data":"` + p.Data + `"}}`
	},
}

// openAIImageTokens follows the models that count squares of 32 pixels at 1.2 tokens
// each. The older ones, which count tiles, take at least 255.
func openAIImageTokens(width, height int) int64 { return max(Patches(width, height, 32)*6/5, 255) }

// defaultName returns a name for a file that has none. OpenAI goes by its extension.
func defaultName(mediaType string) string {
	return strings.TrimSuffix("document."+documentFormats.nameOf(mediaType), ".")
}

// SetDetail returns the edit that gives an image OpenAI's "detail", if its block has
// that field and the detail is not empty.
func (s *Slot) SetDetail(detail string) []jsonindex.Edit {
	if detail == "" || !s.detail.Exists() {
		return nil
	}
	return []edit{s.detail.Set("detail", Quote(detail))}
}

// openAICacheMarker is the member of a part that ends a cached prefix.
const openAICacheMarker = "prompt_cache_breakpoint"

var audioFormats = formats{"wav": "audio/wav", "mp3": "audio/mpeg"}

// openAIChat reads the content parts of OpenAI's Chat Completions API. A tool's
// result is a message whose role is "tool", which the walker knows by itself.
func (w *walker) openAIChat(o object) bool {
	var m Slot
	switch o.kind {
	case "image_url":
		image := o.Get("image_url")
		m = Slot{Holds: Images, Data: image, Spelling: DataURL} // LangChain also takes a bare URL
		if image.IsObject() {
			m.Data, m.detail = image.Get("url"), image
		}
	case "file":
		if !o.Get("file").IsObject() {
			return false
		}
		m = openAIFile(o.Get("file"))
	case "input_audio":
		audio := o.Get("input_audio")
		m = Slot{
			Holds: Files, Data: audio.Get("data"),
			Declared: audioFormats[audio.Get("format").String()], Label: audioFormats.label(audio, "format"),
		}
	default:
		return false
	}
	m.text = typedText
	return w.media(o, m)
}

// openAIFile returns the media in an object with "file_data" and "filename".
// OpenAI refuses a file that has no name.
func openAIFile(file value) Slot {
	name := file.Get("filename").String()
	return Slot{
		Holds: Files, Data: file.Get("file_data"), Spelling: DataURL, Name: name,
		Label: func(mediaType string) []edit {
			if name != "" {
				return nil
			}
			return set(file, "filename", defaultName(mediaType))
		},
	}
}
