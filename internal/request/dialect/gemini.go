package dialect

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
)

// gemini reads the parts of Gemini's generateContent API, which takes every key
// in camel case and in snake case.
func (w *walker) gemini(o object) bool {
	if o.kind != "" {
		return false
	}
	if blob := o.Get("inlineData", "inline_data", "fileData", "file_data"); blob.IsObject() {
		m := geminiBlob(blob)
		m.Note = textBlock(o.value, `{"text":`, "thought", "thoughtSignature", "thought_signature")
		return w.media(o, m)
	}
	if response := o.Get("functionResponse", "function_response"); response.IsObject() {
		return w.functionResponse(o, response)
	}
	// A message of OpenAI's may have a "function_call" too, beside its content.
	return o.Get("functionCall", "function_call", "toolCall").IsObject() && !o.Get("content").Exists() && w.call()
}

func geminiBlob(blob value) Media {
	mediaType := blob.Get("mimeType", "mime_type")
	return Media{
		Data: blob.Get("data"), Name: blob.Get("displayName", "display_name").String(),
		Declared: mediaType.String(), Label: label(blob, cmp.Or(mediaType.Key(), "mimeType")),
	}
}

func (w *walker) functionResponse(o object, response value) bool {
	o.Role = Tool
	result := response.Get("response")
	w.output(o.Context, Output{Value: result, AsText: func(quoted string) []edit {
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
		m.Note = func(quoted string) []edit {
			var text string
			_ = json.Unmarshal([]byte(quoted), &text) // it is a JSON string
			return append(m.Label("text/plain"), m.Data.Replace(`"`, base64.StdEncoding.EncodeToString([]byte(text)), `"`))
		}
		w.add(object{value: part, Context: o.Context}, m)
	}
	return true
}
