package shrink

import (
	"context"
	"strings"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// AppliesToError reports whether ShrinkError might change a JSON-RPC error.
func (s Shrinker) AppliesToError(failure jsonindex.Value) bool {
	return failure.IsObject() && len(failure.Raw()) > s.threshold()
}

// ShrinkError returns the edits that make a JSON-RPC error small. Its message is
// treated as a result's text, and its data as the structured content. What stands
// for them both goes in the message, which is the part that clients show.
func (s Shrinker) ShrinkError(ctx context.Context, failure jsonindex.Value) []jsonindex.Edit {
	data := failure.Get("data")
	parts, changes := []string{failure.Get("message").String()}, wire.Members{"data": ""}
	if data.IsString() {
		parts = append(parts, data.String())
		data = jsonindex.Value{}
	}
	var content []string
	for _, text := range parts {
		content = append(content, textBlockOf(text))
	}
	asResult := wire.Parse([]byte(wire.With(jsonindex.Value{}, wire.Members{"content": wire.Array(content), "structuredContent": string(data.Raw())})))
	if len(asResult.Messages) == 0 {
		return nil // it has grown past the limit on a message
	}
	edits := s.Shrink(ctx, asResult.Messages[0].Value, false)
	if len(edits) == 0 {
		return nil
	}
	parts = nil
	for block := range wire.Parse(asResult.Edited(edits)).Messages[0].Get("content").Children() {
		parts = append(parts, block.Get("text").String())
	}
	changes["message"] = wire.Quote(strings.Join(parts, "\n"))
	return []jsonindex.Edit{failure.Replace(wire.With(failure, changes))}
}

func textBlockOf(text string) string { return `{"type":"text","text":` + wire.Quote(text) + `}` }
