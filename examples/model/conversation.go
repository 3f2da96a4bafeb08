package main

import (
	"encoding/json"
	"fmt"
	"image"
	"slices"
)

// contextTokens is the model's window. A token is taken to be four bytes of text.
const contextTokens = 200_000

// A conversation is a request, in a form that is the same for both providers.
type conversation struct {
	tools        []tool
	calls        []*call
	images       []image.Point // their sizes
	questions    int           // messages from the user
	lastQuestion string
	pages        int // of PDF
	textBytes    int

	// These are for Anthropic alone.
	thinks  bool
	binding binding
}

// A tool is one that the host offers.
type tool struct{ Name string }

// A call is the model's use of a tool, with its result.
type call struct {
	id, tool string
	question int // the number of the user's message that led to it
	result   string
	answered bool
}

func (c *conversation) addCall(id, tool string) error {
	if slices.ContainsFunc(c.calls, func(other *call) bool { return other.id == id }) {
		return fmt.Errorf("tool call ids must be unique, and %q is repeated", id)
	}
	c.calls = append(c.calls, &call{id: id, tool: tool, question: c.questions})
	return nil
}

func (c *conversation) addResult(id, text string) error {
	for _, call := range c.calls {
		if call.id == id && !call.answered {
			call.result, call.answered = text, true
			return nil
		}
	}
	return fmt.Errorf("there is a tool result for %q, but no such tool call awaits one", id)
}

func (c *conversation) checkAnswered() error {
	for _, call := range c.calls {
		if !call.answered {
			return fmt.Errorf("the tool call %q is not followed by its result", call.id)
		}
	}
	return nil
}

func (c *conversation) check() error {
	if tokens := c.textBytes / 4; tokens > contextTokens {
		return fmt.Errorf("prompt is too long: %d tokens > %d maximum", tokens, contextTokens)
	}
	return c.checkAnswered()
}

// A content is a list of blocks. Both providers let a plain string stand for a list
// of one, and OfText returns that one block.
type content[Block interface{ OfText(string) Block }] []Block

func (c *content[Block]) UnmarshalJSON(data []byte) error {
	var text string
	if data[0] != '"' || json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]Block)(c))
	}
	var zero Block
	*c = content[Block]{zero.OfText(text)}
	return nil
}
