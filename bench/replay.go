package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/spill"
)

// A recording is a conversation in Anthropic's format.
type recording struct {
	Messages []json.RawMessage `json:"messages"`
}

// recordings returns those of the file that was given, or else one that is generated.
func (b *bench) recordings() (all []recording) {
	var lines io.Reader = bytes.NewReader(toolLoop(80))
	if b.conversationFile != "" {
		file, err := os.Open(b.conversationFile)
		b.must(err)
		defer file.Close()
		decoder, err := zstd.NewReader(file)
		b.must(err)
		defer decoder.Close()
		lines = decoder
	}
	for decoder := json.NewDecoder(lines); ; {
		var r recording
		err := decoder.Decode(&r)
		if errors.Is(err, io.EOF) {
			return all
		}
		b.must(err)
		all = append(all, r)
	}
}

// A bill adds up what a provider with a prefix cache would charge for requests.
type bill struct {
	tokens, cost, requests, edits float64
	last                          []json.RawMessage
}

func (c *bill) add(messages []json.RawMessage) {
	const bytesPerToken, preamble, cacheRead, cacheWrite = 3.5, 15_000, 0.1, 1.25
	cached, fresh, edited := 0.0, float64(preamble), len(messages) < len(c.last)
	if c.last != nil {
		cached, fresh = fresh, 0
	}
	for i, m := range messages {
		edited = edited || i < len(c.last) && !bytes.Equal(m, c.last[i])
		if tokens := float64(billedBytes(m)) / bytesPerToken; edited || i >= len(c.last) {
			fresh += tokens
		} else {
			cached += tokens
		}
	}
	if edited {
		c.edits++
	}
	c.tokens, c.cost, c.requests, c.last = c.tokens+cached+fresh, c.cost+cacheRead*cached+cacheWrite*fresh, c.requests+1, messages
}

var billed = map[string]int{}

// billedBytes returns the size of a message's content, without its thinking.
func billedBytes(message json.RawMessage) int {
	size, known := billed[string(message)]
	if !known {
		var m struct{ Content json.RawMessage }
		var blocks []json.RawMessage
		if json.Unmarshal(message, &m) != nil || json.Unmarshal(m.Content, &blocks) != nil {
			size = len(m.Content)
		}
		for _, block := range blocks {
			var b struct{ Type string }
			if json.Unmarshal(block, &b) == nil && b.Type != "thinking" && b.Type != "redacted_thinking" {
				size += len(block)
			}
		}
		billed[string(message)] = size
	}
	return size
}

func replayConversations(b *bench) {
	b.section("what cuts save", "Each recorded request is restored with `resultTokens` of 20,000, and billed at 3.5 bytes a token, "+
		"with 15,000 for the system prompt and tools, cache reads at 0.1 and writes at 1.25. Thinking is not billed. "+
		"The model cannot react to a cut, so the saving is an upper bound.")
	profile, err := history.Preset("anthropic")
	b.must(err)
	profile.ResultTokens = 20_000
	scope, err := spill.NewScope("replay")
	b.must(err)
	var without, with bill
	for _, r := range b.recordings() {
		node, err := pannier.New(&memstore.Backend{Now: time.Now}, pannier.Options{})
		b.must(err)
		without.last, with.last = nil, nil
		clear(billed)
		request := []byte(`{"model":"m","messages":[`)
		for i, message := range r.Messages {
			var m struct{ Role string }
			if b.must(json.Unmarshal(message, &m)); m.Role == "assistant" {
				d, err := node.Histories().Restore(b.ctx, slices.Concat(request, []byte("]}")), history.RestoreOptions{Profile: &profile, Scope: scope})
				b.must(err)
				var sent recording
				b.must(json.Unmarshal(d.Bytes(), &sent))
				without.add(r.Messages[:i])
				with.add(sent.Messages)
			}
			if i > 0 {
				request = append(request, ',')
			}
			request = append(request, message...)
		}
	}
	recorded := b.conversationFile != ""
	n := network{bench: b}
	n.find("tokens saved, %", exactly(100-100*with.tokens/without.tokens), threeDigits, atLeast(36).onlyIf(recorded))
	n.find("cost saved, %", exactly(100-100*with.cost/without.cost), threeDigits, atLeast(23).onlyIf(recorded))
	n.find("edits in 100 requests", exactly(100*with.edits/with.requests), threeDigits, atMost(4).onlyIf(recorded))
}
