package server

import (
	"cmp"
	"fmt"
	"io"
	"net/http"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/strictjson"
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
	if err := readFilesJSON(c, &request); err != nil {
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

// receiveHistory receives JSON that refers to attachments, and waits for the
// memory to put them in place.
func (c *call) receiveHistory(limit int64) (jsonBody, error) {
	body, err := c.receiveJSON(limit, "spill long output, or compact the history")
	if err != nil {
		return body, err
	}
	return body, c.reserve(mediaLane, body.memory()+min(body.referenced/3*4, c.config.PromptBytes))
}

// capped returns a profile whose requests are within the service's own limit too.
func (c *call) capped(p message.Profile) message.Profile {
	if most := c.config.PromptBytes; p.MaxRequestBytes == 0 || p.MaxRequestBytes-p.ReserveBytes > most {
		p.MaxRequestBytes, p.ReserveBytes = most, 0
	}
	return p
}

func buildPrompt(c *call) error {
	var request struct {
		Profile *message.Profile `json:"profile"`
		History []message.Entry  `json:"history"`
		message.RequestOptions
	}
	body, err := c.receiveHistory(maxHistoryBytes)
	if err == nil {
		err = decodeJSON(body.Reader(), &request)
	}
	if err != nil {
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
	request.Scope = &c.grant.Scope // a locator in the text is renewed only if the session may read it
	built, err := c.stores.Messages().Materialize(c.ctx, conversation, c.capped(*request.Profile), request.RequestOptions)
	if err != nil {
		return err
	}
	report, err := strictjson.Marshal(built.Report())
	if err != nil {
		return err
	}
	// The messages are spliced in, since encoding/json would copy and scan them.
	return c.sendBetween("application/json", `{"messages":`, built, fmt.Sprintf(`,"report":%s}`+"\n", report))
}

// A payload is a provider's request, which is sent without being copied whole.
type payload interface {
	io.WriterTo
	Size() int64
}

// sendBetween answers with a payload between two strings.
func (c *call) sendBetween(contentType, head string, d payload, tail string) error {
	c.reply.Begin(http.StatusOK, contentType, int64(len(head)+len(tail))+d.Size())
	_, headErr := io.WriteString(c.reply, head)
	_, payloadErr := d.WriteTo(c.reply)
	_, tailErr := io.WriteString(c.reply, tail)
	return cmp.Or(headErr, payloadErr, tailErr)
}
