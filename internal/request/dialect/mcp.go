package dialect

// mcp reads the results and content of the Model Context Protocol. Its images
// and audio have the shape of LangChain's, so [walker.langChain] reads those.
func (w *walker) mcp(o object) bool {
	if o.kind == "resource" {
		resource := o.Get("resource")
		if !resource.Get("blob").Exists() {
			w.walk(stringOnly(resource.Get("text")), o.Context)
			return true
		}
		m := Media{Data: resource.Get("blob"), Note: textBlock(o.value, typedText, "annotations", "_meta")}
		m.Declared, m.Label = optionalLabel(resource.Get("mimeType"))
		return w.media(o, m)
	}
	if !isMCPResult(o) {
		return false
	}
	// Structured content must match the tool's schema, so it keeps its shape.
	w.result(o, o.Get("content"))
	w.output(o.Context, Output{Value: o.Get("structuredContent", "structured_content")})
	return true
}

// isMCPResult tells a tool's result, which has no type or role, from a message
// whose role is kept somewhere else. In doubt it is a message, whose text stays.
func isMCPResult(o object) bool {
	if !o.Get("content").IsArray() || o.Role != Unknown && o.Role != Tool || o.Get("role").Exists() {
		return false
	}
	if o.Get("isError", "structuredContent").Exists() {
		return true
	}
	for member := range o.Children() {
		switch member.Key() {
		case "content", "_meta", "meta", "resultType", "isError", "is_error", "structuredContent", "structured_content":
		default:
			return false
		}
	}
	return true
}
