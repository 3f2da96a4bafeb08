package main

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// bindingBeta is the beta that a request must name to set thinking.block_binding.
const bindingBeta = "thinking-binding-controls-2026-08-01"

// isFifthGeneration reports whether a model thinks by default, and takes more pages of PDF.
var isFifthGeneration = regexp.MustCompile(`^claude-[a-z]+-5`).MatchString

// A thinkingSetting is the "thinking" field of a request.
type thinkingSetting struct {
	Type    string
	Binding *struct {
		OnMismatch string `json:"prefix_mismatch_behavior"`
	} `json:"block_binding"`
}

func (s thinkingSetting) isOn(model string) bool {
	return s.Type != "disabled" && (s.Type != "" || isFifthGeneration(model))
}

// dropsInvalid reports whether the request asks for invalid thinking to be dropped, and not refused.
func (s thinkingSetting) dropsInvalid(header http.Header) (bool, error) {
	switch {
	case s.Binding == nil:
		return false, nil
	case !strings.Contains(strings.Join(header.Values("Anthropic-Beta"), ","), bindingBeta):
		return false, errors.New("thinking.block_binding needs the beta header " + bindingBeta)
	case s.Type == "disabled" || s.Type == "between_tools":
		return false, fmt.Errorf("thinking.block_binding cannot be set with the type %q", s.Type)
	}
	return s.Binding.OnMismatch == "drop_block", nil
}

// A binding applies Anthropic's rule of preserved thinking. A thinking block is
// valid only if the system prompt, the tools and all other blocks before it are as
// they were when it was written. Thinking may be left out from the start or from
// the end of a conversation, but not from between two blocks that are sent.
//
// A signature is "PREFIX.PREVIOUS.ID": a hash of all that came before the block, the
// id of the thinking block before it, and its own id. So the stand-in keeps no state.
type binding struct {
	prefix   []byte   // the hash of all but thinking, so far
	previous string   // the id of the last valid thinking block
	dropped  []object // an entry of "input_transformations" for each invalid one
}

// A wholeBlock has all the fields of a block or a tool, since a change to any of them counts.
type wholeBlock object

func (wholeBlock) OfText(s string) wholeBlock { return wholeBlock{"type": "text", "text": s} }

// check judges each thinking block of a request, and leaves the binding as it is at the end.
func (b *binding) check(body []byte, dropInvalid bool) error {
	var request struct {
		System   content[wholeBlock]
		Tools    []wholeBlock
		Messages []struct {
			Role    string
			Content content[wholeBlock]
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	for _, block := range append(request.System, request.Tools...) {
		b.extend("system", block)
	}
	for i, m := range request.Messages {
		for j, block := range m.Content {
			if block["type"] != "thinking" {
				b.extend(m.Role, block)
				continue
			}
			if signature, _ := block["signature"].(string); b.accept(signature) {
				continue
			}
			path := fmt.Sprintf("messages.%d.content.%d", i, j)
			if !dropInvalid {
				return fmt.Errorf("%s: Invalid `signature` in `thinking` block. The block is bound to a different conversation", path)
			}
			b.dropped = append(b.dropped, object{"type": "thinking_dropped", "path": path, "reason": "prefix_binding_mismatch"})
		}
	}
	return nil
}

// extend adds a block to the prefix. Cache markers and the order of keys do not count.
func (b *binding) extend(role string, block wholeBlock) {
	delete(block, "cache_control")
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{b.prefix, role, block}) // It was decoded from JSON.
	b.prefix = sum.Sum(nil)
}

// accept reports whether a thinking block is valid here, and if so takes it as the previous one.
func (b *binding) accept(signature string) bool {
	fields := strings.Split(signature, ".")
	if len(fields) != 3 || fields[0] != b.digest() || b.previous != "" && b.previous != fields[1] {
		return false
	}
	b.previous = fields[2]
	return true
}

// think returns a thinking block for the reply.
func (b *binding) think() object {
	return object{"type": "thinking", "thinking": "", "signature": b.digest() + "." + b.previous + "." + rand.Text()[:8]}
}

func (b *binding) digest() string { return fmt.Sprintf("%.12x", b.prefix) }
