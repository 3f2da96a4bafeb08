package dialect

// openAICacheMarker is the member of a part that ends a cached prefix.
const openAICacheMarker = "prompt_cache_breakpoint"

var audioFormats = formats{"wav": "audio/wav", "mp3": "audio/mpeg"}

// openAIChat reads the content parts of OpenAI's Chat Completions API. A tool's
// result is a message whose role is "tool", which the walker knows by itself.
func (w *walker) openAIChat(o object) bool {
	var m Media
	switch o.kind {
	case "image_url":
		image := o.Get("image_url")
		m = Media{Holds: Images, Data: image, Spelling: DataURL} // LangChain also takes a bare URL
		if image.IsObject() {
			m.Data, m.Detail = image.Get("url"), image
		}
	case "file":
		if !o.Get("file").IsObject() {
			return false
		}
		m = openAIFile(o.Get("file"))
	case "input_audio":
		audio := o.Get("input_audio")
		m = Media{
			Holds: Files, Data: audio.Get("data"),
			Declared: audioFormats[audio.Get("format").String()], Label: audioFormats.label(audio, "format"),
		}
	default:
		return false
	}
	// Gateways that put other models behind this API take Anthropic's marker.
	m.Note = textBlock(o.value, typedText, openAICacheMarker, "cache_control")
	return w.media(o, m)
}

// openAIFile returns the media in an object with "file_data" and "filename".
// OpenAI refuses a file that has no name.
func openAIFile(file value) Media {
	name := file.Get("filename").String()
	return Media{
		Holds: Files, Data: file.Get("file_data"), Spelling: DataURL, Name: name,
		Label: func(mediaType string) []edit {
			switch {
			case name != "":
				return nil
			case mediaType == "application/pdf":
				return set(file, "filename", "document.pdf")
			}
			return set(file, "filename", "document")
		},
	}
}
