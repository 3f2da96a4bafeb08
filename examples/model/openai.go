package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// OpenAI's limits on images.
const (
	maxResponsesImages = 1500
	maxPatches         = 30_000
	patchSide          = 32
)

type responsesPart struct {
	Type, Text string
	ImageURL   string `json:"image_url"`
}

func (responsesPart) OfText(s string) responsesPart {
	return responsesPart{Type: "input_text", Text: s}
}

type responsesItem struct {
	Type, Role, Name string
	CallID           string `json:"call_id"`
	Content, Output  content[responsesPart]
}

func (responsesItem) OfText(s string) responsesItem {
	return responsesItem{Role: "user", Content: []responsesPart{responsesPart{}.OfText(s)}}
}

func (c *conversation) readResponses(body []byte, _ http.Header) error {
	var request struct{ Input content[responsesItem] }
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	for i, item := range request.Input {
		if err := c.addItem(item); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	for _, size := range c.images {
		if patches := ((size.X + patchSide - 1) / patchSide) * ((size.Y + patchSide - 1) / patchSide); patches > maxPatches {
			return fmt.Errorf("an image needs %d patches, and the limit is %d", patches, maxPatches)
		}
	}
	if len(c.images) > maxResponsesImages {
		return fmt.Errorf("the request has %d images, and the limit is %d", len(c.images), maxResponsesImages)
	}
	return nil
}

func (c *conversation) addItem(item responsesItem) error {
	switch item.Type {
	case "function_call":
		return c.addCall(item.CallID, item.Name)
	case "function_call_output":
		text, err := c.addParts(item.Output)
		if err != nil {
			return err
		}
		return c.addResult(item.CallID, text)
	case "message", "":
		text, err := c.addParts(item.Content)
		if item.Role == "user" {
			c.questions, c.lastQuestion = c.questions+1, text
		}
		return err
	}
	return fmt.Errorf("an item of type %q is not expected here", item.Type)
}

func (c *conversation) addParts(parts []responsesPart) (text string, err error) {
	for _, p := range parts {
		mediaType, encoded, isDataURL := strings.Cut(strings.TrimPrefix(p.ImageURL, "data:"), ";base64,")
		switch {
		case p.Type == "input_text" || p.Type == "output_text":
			text, c.textBytes = text+p.Text+"\n", c.textBytes+len(p.Text)
		case p.Type == "input_image" && isDataURL:
			err = c.addImage(mediaType, encoded)
		case p.Type == "input_image":
			err = fmt.Errorf("the image URL starting %.40q is invalid", p.ImageURL)
		default:
			err = fmt.Errorf("a part of type %q is not expected here", p.Type)
		}
		if err != nil {
			break
		}
	}
	return text, err
}

func (c *conversation) writeResponse(m move) object {
	item := object{
		"type": "message", "id": "msg_" + m.id, "role": "assistant", "status": "completed",
		"content": []object{{"type": "output_text", "text": m.text, "annotations": []object{}}},
	}
	if m.tool != "" {
		arguments, _ := json.Marshal(m.arguments) // only strings and numbers
		item = object{"type": "function_call", "id": "fc_" + m.id, "call_id": "call_" + m.id, "name": m.tool, "arguments": string(arguments), "status": "completed"}
	}
	return object{
		"id": "resp_" + m.id, "object": "response", "created_at": 0, "model": "stand-in", "status": "completed", "output": []object{item},
		"usage": object{
			"input_tokens": 1, "output_tokens": 1, "total_tokens": 2,
			"input_tokens_details": object{"cached_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 0},
		},
	}
}
