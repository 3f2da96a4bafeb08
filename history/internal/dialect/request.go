package dialect

import (
	"slices"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

// Requests returns the request bodies in documents, if there is nothing else in
// them: one body, a batch of them, or the lines of a batch file. Otherwise the
// documents are a history that has yet to be put in a request, and it returns nil.
func Requests(documents []jsonindex.Value) (bodies []jsonindex.Value) {
	if len(documents) == 1 && documents[0].Get("requests").IsArray() {
		documents = slices.Collect(documents[0].Get("requests").Children())
	}
	for _, body := range documents {
		if wrapped := body.Get("body", "params", "request"); messagesOf(wrapped).Exists() {
			body = wrapped
		} else if !messagesOf(body).Exists() {
			return nil
		}
		bodies = append(bodies, body)
	}
	return bodies
}

// messagesOf returns the messages of a request body, or a missing value if v is none.
func messagesOf(v value) value {
	if contents := v.Get("contents"); contents.IsArray() {
		return contents
	}
	if list := v.Get("messages", "input"); list.Exists() && v.Get("model", "modelId", "anthropic_version", "inferenceConfig", "toolConfig").Exists() {
		return list
	}
	return value{}
}

// Preamble returns what the model reads of a request body before its messages. The
// other settings may change from turn to turn, so no cut may depend on them.
func Preamble(body jsonindex.Value) (values []jsonindex.Value) {
	for member := range body.Children() {
		switch member.Key() {
		case "system", "instructions", "systemInstruction", "system_instruction", "tools", "toolConfig":
			values = append(values, member)
		case "input":
			if member.IsString() {
				values = append(values, member)
			}
		}
	}
	return values
}

// isRequestsMessage reports whether v is one of a request body's messages.
func isRequestsMessage(v value) bool {
	return v.Parent().IsArray() && messagesOf(v.Parent().Parent()) == v.Parent()
}

// isCompaction reports whether an object marks a compaction: Anthropic's block or
// OpenAI's item, or a line in the log of Claude Code or Codex.
func isCompaction(o object) bool {
	switch o.kind {
	case "compaction":
		return o.Get("content", "encrypted_content").Exists()
	case "system":
		return o.Get("subtype").String() == "compact_boundary"
	}
	return o.kind == "compacted"
}
