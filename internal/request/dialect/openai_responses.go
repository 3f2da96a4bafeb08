package dialect

import "strings"

// missingScreenshot is a small picture of the words "screenshot not shown".
const missingScreenshot = `"data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAKAAAAAgAQMAAACvseG2AAAABlBMVEX///8AAABVwtN+AAAAjklEQVR42mIYWUAASiugCiowMDDhF5Sz2fHx6fHpchWMhc8b+PVsXAsYGBgUnVy5xDQiFiowdgkxCGx0cu1gYGCQcHD8/UVNYKECI5cQA4+iUygHAwMDm4MjE4viBIggM1RQ0cmRS0QjYKESI5eQgsBCiKCcjcPHJ+oT5skwcj48wK9oo8nBMJIBIAAA//8D5B4nu5TY0gAAAABJRU5ErkJggg=="`

// openAIResponses reads the items and content parts of OpenAI's Responses API.
func (w *walker) openAIResponses(o object) bool {
	switch o.kind {
	case "input_image":
		return w.responsesPart(o, Media{Holds: Images, Data: o.Get("image_url"), Spelling: DataURL, Detail: o.value})
	case "input_file":
		return w.responsesPart(o, openAIFile(o.value))
	case "computer_call_output":
		return w.screenshot(o)
	case "image_generation_call":
		return w.generatedImage(o)
	case "shell_call_output":
		for command := range o.Get("output").Children() {
			w.result(o, stringOnly(command.Get("stdout")))
			w.result(o, stringOnly(command.Get("stderr")))
		}
		return true
	case "code_interpreter_call": // its outputs are the provider's, and some look like images
		return w.call()
	case "mcp_call":
		return w.call() && w.result(o, stringOnly(o.Get("output")))
	}
	if strings.HasSuffix(o.kind, "_call_output") {
		return w.result(o, o.Get("output"))
	}
	// A host's own event, such as "model_call", has no call id, and may hold messages.
	return strings.HasSuffix(o.kind, "_call") && o.Get("call_id").Exists() && w.call()
}

func (w *walker) responsesPart(o object, m Media) bool {
	m.Note = textBlock(o.value, `{"type":"input_text","text":`, openAICacheMarker)
	if o.Role == Assistant {
		m.Note = textBlock(o.value, `{"type":"output_text","annotations":[],"text":`)
	}
	return w.media(o, m)
}

// screenshot takes a computer call's output. Only an image can stand there, so
// a note is a picture.
func (w *walker) screenshot(o object) bool {
	if url := o.Get("output").Get("image_url"); url.IsString() {
		o.Role = Tool
		w.add(o, Media{
			Holds: Images, Data: url, Spelling: DataURL,
			Note: func(string) []edit { return []edit{url.Replace(missingScreenshot)} },
		})
	}
	return true
}

// generatedImage takes the result of OpenAI's own image tool. No text can stand
// there, but the result may be null.
func (w *walker) generatedImage(o object) bool {
	if result := o.Get("result"); result.IsString() {
		o.Role = Tool
		m := Media{Holds: Images, Data: result, Note: func(string) []edit { return []edit{result.Replace("null")} }}
		if o.Get("output_format").Exists() {
			m.Label = imageFormats.label(o.value, "output_format")
		}
		w.add(o, m)
	}
	return true
}
