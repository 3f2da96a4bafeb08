package dialect

import "strings"

// aiSDK reads the parts of the AI SDK's model messages and UI messages, as
// versions 5 to 7 write them.
func (w *walker) aiSDK(o object) bool {
	switch o.kind {
	case "tool-call":
		return w.call()
	case "tool-result":
		return w.aiToolResult(o)
	case "image":
		return o.Get("image").Exists() && w.aiMedia(o, Media{Holds: Images, Data: o.Get("image"), Spelling: Either})
	case "image-data", "image-file-id", "image-file-reference":
		return w.aiMedia(o, Media{Holds: Images, Data: o.Get("data")})
	case "image-url":
		return w.aiMedia(o, Media{Holds: Images, Data: o.Get("url"), Spelling: DataURL})
	case "file-url":
		return w.aiMedia(o, Media{Data: o.Get("url"), Spelling: DataURL})
	case "media", "file-data", "file-id", "file-reference":
		return w.aiMedia(o, Media{Data: o.Get("data")})
	case "file", "reasoning-file":
		return o.Get("mediaType").Exists() && w.aiFile(o)
	}
	if o.kind == "dynamic-tool" || strings.HasPrefix(o.kind, "tool-") {
		return w.aiToolPart(o)
	}
	return strings.HasPrefix(o.kind, "data-") // the application's own data
}

func (w *walker) aiMedia(o object, m Media) bool {
	// LangChain's own "media" part for Gemini differs only in this key.
	m.Declared, m.Label = optionalLabel(o.Get("mediaType", "mimeType", "mime_type"))
	m.Name = o.Get("filename").String()
	m.Note = textBlock(o.value, typedText, "providerOptions", "providerMetadata")
	return w.media(o, m)
}

func (w *walker) aiFile(o object) bool {
	switch data := o.Get("data"); {
	case !data.Exists(): // a UI message's
		return w.aiMedia(o, Media{Data: o.Get("url"), Spelling: DataURL})
	case !data.IsObject():
		return w.aiMedia(o, Media{Data: data, Spelling: Either})
	case data.Get("text").Exists():
		w.walk(stringOnly(data.Get("text")), o.Context)
		return true
	case data.Get("url").Exists():
		return w.aiMedia(o, Media{Data: data.Get("url"), Spelling: DataURL})
	default:
		return w.aiMedia(o, Media{Data: data.Get("data")})
	}
}

// aiToolResult takes a result in a model message.
func (w *walker) aiToolResult(o object) bool {
	output := o.Get("output")
	switch kind := output.Get("type").String(); {
	case o.Role == Assistant:
		// The provider ran the tool, and needs its result back unchanged.
	case kind == "json" || kind == "error-json":
		w.output(o.Context, Output{Value: output.Get("value"), AsText: func(quoted string) []edit {
			return append(set(output, "type", strings.Replace(kind, "json", "text", 1)), output.Get("value").Replace(quoted))
		}})
	default:
		w.result(o, output.Get("value"))
	}
	return true
}

// aiToolPart takes a call and its result in a UI message. The application reads
// the output as its own type, so only text and MCP results are walked.
func (w *walker) aiToolPart(o object) bool {
	w.call()
	if isTrue(o.Get("providerExecuted")) {
		return true
	}
	o.Role = Tool
	output := o.Get("output", "errorText")
	if output.IsString() || isMCPResult(object{value: output, Context: o.Context}) {
		w.walk(output, o.Context)
	}
	return true
}
