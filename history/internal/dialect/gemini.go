package dialect

import (
	"cmp"
	"encoding/base64"
	"strings"
)

var geminiAPI = API{
	MixesKinds: true, Refuses: geminiRefuses, TextPercent: 115, PageTokens: 800,
	// Gemini 3 takes 1,120 tokens for any image, and earlier models 258 for each tile.
	ImageTokens: func(width, height int) int64 { return max(min(Patches(width, height, 768), 16)*258, 1120) },
	assistant:   "model", content: "parts", text: bareText, image: inlineData, document: inlineData,
}

func inlineData(p Part) string {
	return `{"inlineData":{"mimeType":"` + p.MediaType + `","data":"` + p.Data + `"}}`
}

// geminiRefuses limits only what tools return. Gemini takes any media in other roles.
func geminiRefuses(s *Slot, mediaType string) string {
	switch mediaType {
	case "", "image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf", "application/json":
		return ""
	}
	if s.Role == Tool && !strings.HasPrefix(mediaType, "text/") {
		return "this model takes only images, PDFs and text from tools"
	}
	return ""
}

// gemini reads the parts of Gemini's generateContent API, which takes every key
// in camel case and in snake case.
func (w *walker) gemini(o object) bool {
	if o.kind != "" {
		return false
	}
	if blob := o.Get("inlineData", "inline_data", "fileData", "file_data"); blob.IsObject() {
		m := geminiBlob(blob)
		m.text, o.Own = bareText, o.Role == Assistant
		return w.media(o, m)
	}
	if response := o.Get("functionResponse", "function_response"); response.IsObject() {
		return w.functionResponse(o, response)
	}
	// A message of OpenAI's may have a "function_call" too, beside its content.
	call := o.Get("functionCall", "function_call", "toolCall")
	return call.IsObject() && !o.Get("content").Exists() && w.call(o, call.Get("id"), call.Get("name"))
}

func geminiBlob(blob value) Slot {
	mediaType := blob.Get("mimeType", "mime_type")
	return Slot{
		Data: blob.Get("data"), Name: blob.Get("displayName", "display_name").String(),
		Declared: mediaType.String(), Label: label(blob, cmp.Or(mediaType.Key(), "mimeType")),
	}
}

func (w *walker) functionResponse(o object, response value) bool {
	o.Context = w.result(o, response.Get("id"), response.Get("name"))
	result := response.Get("response")
	w.piece(o.Context, Piece{Value: result, asText: func(quoted string) []edit {
		return []edit{result.Replace(`{"output":`, quoted, `}`)}
	}})
	for part := range response.Get("parts").Children() {
		blob := part.Get("inlineData", "inline_data")
		if !blob.Get("data").IsString() {
			continue
		}
		// These parts cannot be text, so a note is a text file. It keeps the
		// display name, by which the response may refer to it.
		m := geminiBlob(blob)
		m.substitute = func(quoted string) []edit {
			return append(m.Label("text/plain"), m.Data.Replace(`"`, base64.StdEncoding.EncodeToString([]byte(Unquote(quoted))), `"`))
		}
		w.slot(object{value: part, Context: o.Context}, m)
	}
	return true
}
