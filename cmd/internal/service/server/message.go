package server

import (
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/message"
)

func composeMessage(c *call) error {
	attachments := c.uploads()
	var request struct {
		Text        []string `json:"text"`
		Attachments []struct {
			inlineFile
			Order *int `json:"order"`
		} `json:"attachments"`
		Profile *message.Profile `json:"profile"`
	}
	if err := readJSON(c, c.filesJSON(), &request); err != nil {
		return err
	}
	if request.Text == nil && request.Attachments == nil {
		return errcode.New(errcode.MessageInvalid, `the body has neither "text" nor "attachments"`)
	}
	draft := message.Draft{Text: request.Text}
	for _, a := range request.Attachments {
		draft.Uploads = append(draft.Uploads, message.Upload{Input: a.input(), Order: a.Order})
	}
	if request.Profile != nil {
		m, err := message.ComposeFor(c.ctx, attachments, *request.Profile, draft)
		return sendJSON(c, m, err)
	}
	m, err := message.Compose(c.ctx, attachments, draft)
	return sendJSON(c, m, err)
}

const (
	maxHistoryBytes = 8 << 20
	maxParts        = 50_000
)

func buildPrompt(c *call) error {
	var request struct {
		Profile *message.Profile `json:"profile"`
		History []message.Entry  `json:"history"`
	}
	if err := readJSON(c, historyJSON(maxHistoryBytes, c.config.PromptBytes), &request); err != nil {
		return err
	}
	if request.Profile == nil || request.History == nil {
		return errcode.New(errcode.MessageInvalid, `the body needs a "history", and a "profile" such as "anthropic"`)
	}
	conversation, err := message.Fold(request.History)
	if err != nil {
		return err
	}
	parts := 0
	for _, entry := range conversation.Entries() {
		parts += 1 + len(entry.Message.Parts())
	}
	if parts > maxParts {
		return errcode.New(problem.RequestTooLarge, "the conversation has %d messages, texts and attachments, and the limit is %d; compact the history", parts, maxParts)
	}
	options := message.RequestOptions{Scope: &c.grant.Scope} // a locator in the text is renewed only if the session may read it
	built, err := c.stores.Messages().Materialize(c.ctx, conversation, c.capped(*request.Profile), options)
	if err != nil {
		return err
	}
	return c.sendBetween("application/json", `{"messages":`, built.Document, `,"report":`+c.report(built.Document, maxReportBytes)+"}\n")
}
