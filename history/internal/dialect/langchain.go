package dialect

import "strings"

// kinds maps the types of LangChain's and MCP's blocks to what they hold.
var kinds = map[string]Kind{"image": Images, "audio": Files, "video": Files, "file": Files, "text-plain": Files}

// langChain reads LangChain's standard content blocks. Python keeps the bytes in
// "base64", and JavaScript and the versions before 1.0 keep them in "data". Its
// messages may also hold any provider's own blocks, which other dialects read.
func (w *walker) langChain(o object) bool {
	if o.kind == "tool_call" && o.Get("args").Exists() {
		return w.callWithMore(o, o.Get("id"))
	}
	holds, known := kinds[o.kind]
	if !known || o.Get("text").Exists() {
		return false
	}
	m := Slot{Holds: holds, Data: o.Get("base64", "data"), text: typedText}
	if !m.Data.Exists() {
		m.Data, m.Spelling = o.Get("url"), DataURL
	}
	m.Declared, m.Label = optionalLabel(o.Get("mime_type", "mimeType"))
	for _, holder := range []value{o.Get("metadata"), o.Get("extras"), o.value} {
		if name := holder.Get("filename"); name.IsString() {
			m.Name = name.String()
		}
	}
	// A type such as "file" is too common to go by alone.
	isBlock := o.Get("base64", "mime_type", "mimeType", "source_type", "file_id", "fileId").Exists() || (o.kind == "image" || o.kind == "audio") && m.Data.Exists()
	return isBlock && w.media(o, m)
}

// langChainRole returns the role in a serialised message. Its fields stand
// beside a "type", in "data" beside a "type", or in "kwargs" beside a class name.
func langChainRole(o object) Role {
	if o.Get("tool_call_id").IsString() && o.Get("content", "content_blocks").Exists() {
		return Tool
	}
	name := o.kind
	if o.kind == "constructor" {
		for step := range o.Get("id").Children() {
			name = step.String()
		}
	}
	role := roles[strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(name, "Chunk"), "Message"))]
	if role == Tool {
		return Unknown // a tool's message is known by its call's id, and "function" also names a call
	}
	return role
}

// isComputerOutput reports whether a tool's message stands for OpenAI's computer call output.
func isComputerOutput(o object) bool {
	return o.Get("additional_kwargs").Get("type").String() == "computer_call_output"
}
