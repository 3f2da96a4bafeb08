package dialect

// mcp reads the results and content of the Model Context Protocol. Its images
// and audio have the shape of LangChain's, so [walker.langChain] reads those.
func (w *walker) mcp(o object) bool {
	if o.kind == "resource" {
		resource := o.Get("resource")
		if !resource.Get("blob").Exists() {
			return w.piece(o.Context, Piece{Value: stringOnly(resource.Get("text")), block: o.listed()})
		}
		m := Slot{Data: resource.Get("blob"), text: typedText}
		m.Declared, m.Label = optionalLabel(resource.Get("mimeType"))
		return w.media(o, m)
	}
	if !isMCPResult(o) {
		return false
	}
	// Structured content must match the tool's schema, so it keeps its shape.
	c := w.result(o, value{}, value{})
	w.walk(o.Get("content"), c)
	return w.piece(c, Piece{Value: o.Get("structuredContent", "structured_content")})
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
