package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Anthropic's limits on media, for a model with a window of 200,000 tokens.
const (
	maxImages       = 100
	maxImageBase64  = 10 << 20
	maxSide         = 8000
	manyImages      = 20
	maxSideWhenMany = 2000
)

type messagesBlock struct {
	Type, Text, ID, Name string
	ToolUseID            string `json:"tool_use_id"`
	Content              content[messagesBlock]
	Source               struct {
		Data      string
		MediaType string `json:"media_type"`
	}
}

func (messagesBlock) OfText(s string) messagesBlock { return messagesBlock{Type: "text", Text: s} }

func (c *conversation) readMessages(body []byte, header http.Header) error {
	var request struct {
		Model    string
		Thinking thinkingSetting
		Messages []struct {
			Role    string
			Content content[messagesBlock]
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	c.thinks = request.Thinking.isOn(request.Model)
	for i, m := range request.Messages {
		if err := c.addMessage(m.Role, m.Content); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	side := maxSide
	if len(c.images) > manyImages {
		side = maxSideWhenMany
	}
	for _, size := range c.images {
		if max(size.X, size.Y) > side {
			return fmt.Errorf("an image of %dx%d exceeds the limit of %d pixels a side", size.X, size.Y, side)
		}
	}
	if len(c.images) > maxImages {
		return fmt.Errorf("the request has %d images, and the limit is %d", len(c.images), maxImages)
	}
	maxPages := 100
	if isFifthGeneration(request.Model) {
		maxPages = 600
	}
	if c.pages > maxPages {
		return fmt.Errorf("the request has %d pages of PDF, and the limit is %d", c.pages, maxPages)
	}
	dropInvalid, err := request.Thinking.dropsInvalid(header)
	if err != nil {
		return err
	}
	return c.binding.check(body, dropInvalid)
}

func (c *conversation) addMessage(role string, blocks []messagesBlock) error {
	if role != "user" && role != "assistant" || len(blocks) == 0 {
		return errors.New("a message needs content, and the role user or assistant")
	}
	// Every call's result must be at the start of the very next message.
	for role == "user" && len(blocks) > 0 && blocks[0].Type == "tool_result" {
		text, err := c.addMessagesBlocks(blocks[0].Content)
		if err = errors.Join(err, c.addResult(blocks[0].ToolUseID, text)); err != nil {
			return err
		}
		blocks = blocks[1:]
	}
	if err := c.checkAnswered(); err != nil {
		return err
	}
	if role == "assistant" && slices.ContainsFunc(blocks, func(b messagesBlock) bool { return b.Type == "image" }) {
		return errors.New("an assistant's message cannot hold an image")
	}
	text, err := c.addMessagesBlocks(blocks)
	if role == "user" && len(blocks) > 0 {
		c.questions, c.lastQuestion = c.questions+1, text
	}
	return err
}

func (c *conversation) addMessagesBlocks(blocks []messagesBlock) (text string, err error) {
	for _, b := range blocks {
		switch {
		case b.Type == "text" && strings.TrimSpace(b.Text) == "":
			err = errors.New("a text block must not be blank")
		case b.Type == "text":
			text, c.textBytes = text+b.Text+"\n", c.textBytes+len(b.Text)
		case b.Type == "image" && len(b.Source.Data) > maxImageBase64:
			err = fmt.Errorf("an image of %d bytes exceeds the 10 MB maximum", len(b.Source.Data))
		case b.Type == "image":
			err = c.addImage(b.Source.MediaType, b.Source.Data)
		case b.Type == "document":
			err = c.addPDF(b.Source.Data)
		case b.Type == "tool_use":
			err = c.addCall(b.ID, b.Name)
		case b.Type == "thinking": // binding.check judges these.
		default:
			err = fmt.Errorf("a block of type %q is not expected here", b.Type)
		}
		if err != nil {
			break
		}
	}
	return text, err
}

func (c *conversation) writeMessage(m move) object {
	block, stop := object{"type": "text", "text": m.text}, "end_turn"
	if m.tool != "" {
		block, stop = object{"type": "tool_use", "id": "toolu_" + m.id, "name": m.tool, "input": m.arguments}, "tool_use"
	}
	blocks := []object{block}
	if c.thinks {
		blocks = []object{c.binding.think(), block}
	}
	return object{
		"id": "msg_" + m.id, "type": "message", "role": "assistant", "model": "stand-in", "content": blocks,
		"input_transformations": append([]object{}, c.binding.dropped...),
		"stop_reason":           stop, "stop_sequence": nil, "usage": object{"input_tokens": 1, "output_tokens": 1},
	}
}
