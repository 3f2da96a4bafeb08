package shrink

import (
	"bytes"
	"context"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// AppliesToError reports whether a JSON-RPC error needs ShrinkError.
func (s Shrinker) AppliesToError(failure jsonindex.Value) bool {
	return failure.IsObject() && len(failure.Raw()) > s.threshold()
}

// ShrinkError returns the edits that make a JSON-RPC error small. Its message and its
// data are treated as a result's content. What stands for them both goes in the
// message, which is the part that clients show.
func (s Shrinker) ShrinkError(ctx context.Context, failure jsonindex.Value) []jsonindex.Edit {
	content := []block{textBlock(failure.Get("message").String())}
	if data := failure.Get("data"); data.IsString() {
		content = append(content, textBlock(data.String()))
	} else if data.Exists() {
		content = append(content, textBlock(string(data.Raw())))
	}
	var texts [][]byte
	for _, b := range s.shrinkBlocks(ctx, content, len(failure.Raw())) {
		texts = append(texts, b.text())
	}
	message := wire.Quote(string(bytes.Join(texts, []byte("\n"))))
	return []jsonindex.Edit{failure.Replace(wire.With(failure, wire.Members{"message": message, "data": ""}))}
}
