package dialect

import (
	"cmp"
	"strings"
)

var (
	inputText  = &textBlock{`{"type":"input_text","text":`, []string{openAICacheMarker}}
	outputText = &textBlock{opening: `{"type":"output_text","annotations":[],"text":`}
)

var responsesAPI = API{
	Refuses: func(s *Slot, _ string) string {
		if s.Role == System {
			return ""
		}
		return refusesFromModel(s)
	},
	TextPercent: 105, ImageTokens: openAIImageTokens, PageTokens: 2000,
	assistant: "assistant", content: "content", flatAssistant: true, text: inputText,
	image: func(p Part) string { return `{"type":"input_image","detail":"auto","image_url":"` + p.Data + `"}` },
	document: func(p Part) string {
		return `{"type":"input_file","filename":` + Quote(cmp.Or(p.Name, defaultName(p.MediaType))) + `,"file_data":"` + p.Data + `"}`
	},
}

// openAIResponses reads the items and content parts of OpenAI's Responses API.
func (w *walker) openAIResponses(o object) bool {
	id := o.Get("call_id", "callId")
	switch o.kind {
	case "input_image":
		return w.responsesPart(o, Slot{Holds: Images, Data: o.Get("image_url"), Spelling: DataURL, detail: o.value})
	case "input_file":
		return w.responsesPart(o, openAIFile(o.value))
	case "computer_call_output":
		return w.screenshot(object{value: o.Get("output"), Context: w.result(o, id, value{})})
	case "computer_screenshot":
		return w.screenshot(o)
	case "image_generation_call":
		return w.call(o, id, value{}) && w.generatedImage(o)
	case "shell_call_output":
		c := w.result(o, id, value{})
		for command := range o.Get("output").Children() {
			w.piece(c, Piece{Value: stringOnly(command.Get("stdout"))})
			w.piece(c, Piece{Value: stringOnly(command.Get("stderr"))})
		}
		return true
	case "code_interpreter_call", "mcp_call", "web_search_call": // the provider ran these, and wrote their outputs
		return w.call(o, id, value{})
	}
	if strings.HasSuffix(o.kind, "_call_output") {
		return w.content(o.Get("output"), w.result(o, id, value{}))
	}
	// A host's own event, such as "model_call", has no call id, and may hold messages.
	if strings.HasSuffix(o.kind, "_call") && id.Exists() {
		return w.call(o, id, o.Get("name"))
	}
	// Gemini's Interactions API names its calls as OpenAI does, but for the id.
	return o.kind == "function_call" && o.Get("name").Exists() && w.callWithMore(o, o.Get("id"))
}

func (w *walker) responsesPart(o object, s Slot) bool {
	if s.text = inputText; o.Role == Assistant {
		s.text = outputText
	}
	return w.media(o, s)
}

// screenshot takes what a computer call returned, also as frameworks pass it on.
func (w *walker) screenshot(o object) bool {
	if data := o.Get("image_url", "imageUrl", "data"); data.IsString() {
		if o.Result != nil {
			o.Result.ShowsScreen = true
		}
		w.slot(o, screenshot(data))
	}
	return true
}

// screenshot returns the slot of a computer call's output. Only an image can stand there.
func screenshot(data value) Slot {
	return Slot{Holds: Images, Data: data, Spelling: Either}.withoutText()
}

// generatedImage takes the result of OpenAI's own image tool. No text can stand
// there, but the result may be null.
func (w *walker) generatedImage(o object) bool {
	if result := o.Get("result"); result.IsString() {
		o.Own = true
		w.slot(o, Slot{Holds: Images, Data: result, substitute: func(string) []edit { return []edit{result.Replace("null")} }})
	}
	return true
}
