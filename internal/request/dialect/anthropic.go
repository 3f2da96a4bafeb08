package dialect

import "strings"

// anthropic reads the content blocks of Anthropic's Messages API.
func (w *walker) anthropic(o object) bool {
	switch o.kind {
	case "tool_result", "mcp_tool_result":
		o.Failed = isTrue(o.Get("is_error"))
		return w.result(o, o.Get("content"))
	case "search_result":
		w.walk(o.Get("content"), o.Context)
		return true
	case "web_fetch_result":
		return w.fetchedDocument(o)
	case "image", "document":
		return o.Get("source").IsObject() && w.anthropicMedia(o)
	}
	return strings.HasSuffix(o.kind, "tool_use") && w.call()
}

func (w *walker) anthropicMedia(o object) bool {
	switch source := o.Get("source"); source.Get("type").String() {
	case "text":
		w.walk(stringOnly(source.Get("data")), o.Context)
	case "content":
		w.walk(source.Get("content"), o.Context)
	default:
		w.media(o, anthropicSource(o))
	}
	return true
}

func anthropicSource(o object) Media {
	source := o.Get("source")
	m := Media{
		Holds: Images, Data: source.Get("data"), Declared: source.Get("media_type").String(),
		Label: label(source, "media_type"), Note: textBlock(o.value, typedText, "cache_control"),
	}
	if o.kind == "document" {
		m.Holds, m.Name = Files, o.Get("title").String()
		// A base64 source takes only PDFs.
		m.TextFile = func(quoted string) []edit {
			return []edit{source.Replace(`{"type":"text","media_type":"text/plain","data":`, quoted, `}`)}
		}
	}
	return m
}

// fetchedDocument takes a PDF that Anthropic's own fetch tool returned. Only a
// document can stand there, so a note is written as a text file.
func (w *walker) fetchedDocument(o object) bool {
	document := object{o.Get("content"), o.Context, "document"}
	if document.Get("source").Get("type").String() == "base64" {
		document.Role = Tool
		m := anthropicSource(document)
		m.Note = m.TextFile
		w.add(document, m)
	}
	return true
}
