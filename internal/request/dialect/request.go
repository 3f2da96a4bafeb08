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
		if wrapped := body.Get("body", "params", "request"); isRequest(wrapped) {
			body = wrapped
		} else if !isRequest(body) {
			return nil
		}
		bodies = append(bodies, body)
	}
	return bodies
}

func isRequest(v value) bool {
	hasSettings := v.Get("model", "modelId", "anthropic_version", "inferenceConfig", "toolConfig").Exists()
	return v.Get("contents").IsArray() || hasSettings && v.Get("messages", "input").Exists()
}
