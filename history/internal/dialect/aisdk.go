package dialect

import (
	"slices"
	"strings"
)

// aiSDK reads the parts of the AI SDK's model messages and UI messages, as
// versions 5 to 7 write them.
func (w *walker) aiSDK(o object) bool {
	switch o.kind {
	case "tool-call":
		return w.call(o, o.Get("toolCallId"), o.Get("toolName"))
	case "reasoning": // LangChain and OpenAI call it that too
		return w.thinking(o)
	case "reasoning-file":
		o.Own = true
		return w.aiFile(o)
	case "tool-result":
		return w.aiToolResult(o)
	case "image":
		return o.Get("image").Exists() && w.aiMedia(o, Slot{Holds: Images, Data: o.Get("image"), Spelling: Either})
	case "image-data", "image-file-id", "image-file-reference":
		return w.aiMedia(o, Slot{Holds: Images, Data: o.Get("data")})
	case "image-url":
		return w.aiMedia(o, Slot{Holds: Images, Data: o.Get("url"), Spelling: DataURL})
	case "file-url":
		return w.aiMedia(o, Slot{Data: o.Get("url"), Spelling: DataURL})
	case "media", "file-data", "file-id", "file-reference":
		return w.aiMedia(o, Slot{Data: o.Get("data")})
	case "file":
		return o.Get("mediaType").Exists() && w.aiFile(o)
	}
	if o.kind == "dynamic-tool" || strings.HasPrefix(o.kind, "tool-") {
		return w.aiToolPart(o)
	}
	return strings.HasPrefix(o.kind, "data-") // the application's own data
}

func (w *walker) aiMedia(o object, m Slot) bool {
	// LangChain's own "media" part for Gemini differs only in this key.
	m.Declared, m.Label = optionalLabel(o.Get("mediaType", "mimeType", "mime_type"))
	m.Name = o.Get("filename").String()
	m.text = typedText
	return w.media(o, m)
}

func (w *walker) aiFile(o object) bool {
	switch data := o.Get("data"); {
	case !data.Exists(): // a UI message's
		return w.aiMedia(o, Slot{Data: o.Get("url"), Spelling: DataURL})
	case !data.IsObject():
		return w.aiMedia(o, Slot{Data: data, Spelling: Either})
	case data.Get("text").Exists():
		return w.piece(o.Context, Piece{Value: stringOnly(data.Get("text"))})
	case data.Get("url").Exists():
		return w.aiMedia(o, Slot{Data: data.Get("url"), Spelling: DataURL})
	default:
		return w.aiMedia(o, Slot{Data: data.Get("data")})
	}
}

// providerTools are those whose JSON output the AI SDK turns into the provider's own
// items, and so needs in its shape.
var providerTools = []string{"shell", "local_shell", "apply_patch", "computer", "tool_search"}

// aiToolResult takes a result in a model message.
func (w *walker) aiToolResult(o object) bool {
	if o.Role == Assistant {
		return true // the provider ran the tool, and needs its result back unchanged
	}
	c, output := w.result(o, o.Get("toolCallId"), o.Get("toolName")), o.Get("output")
	kind, data := output.Get("type").String(), output.Get("value")
	c.Result.Failed = c.Result.Failed || strings.HasPrefix(kind, "error-")
	switch {
	case kind != "json" && kind != "error-json":
		w.walk(data, c)
	case data.Get("output").Get("type").String() == "computer_screenshot":
		w.walk(data.Get("output"), c)
	case slices.Contains(providerTools, c.Result.Tool):
		w.piece(c, Piece{Value: data})
	default:
		w.piece(c, Piece{Value: data, asText: func(quoted string) []edit {
			return append(set(output, "type", strings.Replace(kind, "json", "text", 1)), data.Replace(quoted))
		}})
	}
	return true
}

// aiToolPart takes a call and its result in a UI message. The application reads
// the output as its own type, so only text, MCP results and screenshots are walked.
func (w *walker) aiToolPart(o object) bool {
	id := o.Get("toolCallId")
	if w.call(o, id, o.Get("toolName")); isTrue(o.Get("providerExecuted")) {
		return true
	}
	c, output := w.result(o, id, value{}), o.Get("output", "errorText")
	if name, named := strings.CutPrefix(o.kind, "tool-"); named {
		c.Result.Tool = name
	}
	if shot := output.Get("output"); shot.Get("type").String() == "computer_screenshot" {
		w.walk(shot, c)
	} else if output.IsString() || isMCPResult(object{value: output, Context: c}) {
		w.walk(output, c)
	}
	return true
}
