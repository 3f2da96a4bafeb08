package history

import (
	"bytes"
	"crypto/sha256"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/base/jsonindex"
)

// A restore cannot know that a new build converts an image to other bytes, or that the
// host has reworded a tool. Anthropic then refuses all later requests of the conversation,
// unless each asks it to drop the thinking that no longer holds.
const (
	bindingRefusal = "bound to a different conversation"
	bindingBeta    = "thinking-binding-controls-2026-08-01"
	dropBlocks     = `{"prefix_mismatch_behavior":"drop_block"}`
)

// conversationOf names a request's conversation by its first thinking. It returns "" if
// there is none, or if the host has chosen for itself what becomes of invalid thinking.
func conversationOf(in *input) string {
	if len(in.documents) != 1 || in.documents[0].Get("thinking").Get("block_binding").Exists() {
		return ""
	}
	for message := range in.documents[0].Get("messages").Children() {
		for block := range message.Get("content").Children() {
			if isThinking(block) {
				sum := sha256.Sum256(block.Raw())
				return string(sum[:])
			}
		}
	}
	return ""
}

func isThinking(block jsonindex.Value) bool {
	return strings.HasSuffix(block.Get("type").String(), "thinking")
}

// refusesThinking reports whether a reply is that refusal. The reply can still be read.
func refusesThinking(reply *http.Response) bool {
	if reply.StatusCode != http.StatusBadRequest {
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(reply.Body, 64<<10)) // the caller meets any error again
	reply.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), reply.Body), reply.Body}
	return bytes.Contains(start, []byte(bindingRefusal))
}

// sendMended sends a request so that its invalid thinking is dropped.
func (t *transport) sendMended(r *http.Request, in *input) (*http.Response, error) {
	body := in.documents[0]
	var edits []jsonindex.Edit
	detail := "the provider is asked to drop the thinking that is bound to what has changed"
	switch thinking := body.Get("thinking"); {
	case !thinking.IsObject():
		edits = append(edits, body.Set("thinking", `{"type":"adaptive","block_binding":`+dropBlocks+`}`))
	case !slices.Contains([]string{"disabled", "between_tools"}, thinking.Get("type").String()):
		edits = append(edits, thinking.Set("block_binding", dropBlocks))
	default: // these modes do not take the setting
		var blocks []jsonindex.Value
		for message := range body.Get("messages").Children() {
			blocks = append(blocks, slices.DeleteFunc(slices.Collect(message.Get("content").Children()), func(b jsonindex.Value) bool { return !isThinking(b) })...)
		}
		edits, detail = removeLeavingNoneEmpty(blocks, blocks), "all thinking is left out, since some is bound to what has changed"
	}
	mended, err := parse(in.index.Apply(edits).Bytes())
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.Header.Set("Anthropic-Beta", strings.Join(append(r.Header.Values("Anthropic-Beta"), bindingBeta), ","))
	return t.send(r, mended, []Change{{Action: Recovered, Reasons: []Reason{ReasonThinking}, Detail: detail}})
}
