package server

import (
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/pannier/pannier/cmd/internal/service/transfer"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/message"
)

const (
	// changesHeader holds the number of changes that a stow or a restore made.
	changesHeader = "Pannier-Changes"
	// reportedType is that of a reply whose first line is the report.
	reportedType = "application/vnd.pannier.reported"
)

func stow(c *call) error {
	options := history.StowOptions{Namespace: c.grant.Scope.Session(), KeepText: c.parameters.flag("keepText")}
	return c.editDocument(func(doc []byte) (*history.Document, error) { return c.stores.Histories().Stow(c.ctx, doc, options) })
}

func restore(c *call) error {
	options := history.RestoreOptions{Scope: c.grant.Scope}
	if c.parameters.values.Has("profile") {
		profile, err := parseProfile(c.parameters.values.Get("profile"))
		if err != nil {
			return err
		}
		options.Profile = new(c.capped(profile))
	}
	return c.editDocument(func(doc []byte) (*history.Document, error) {
		options.MaxBytes = int64(len(doc)) + c.config.PromptBytes
		return c.stores.Histories().Restore(c.ctx, doc, options)
	})
}

// parseProfile reads a preset's name, or a profile in JSON.
func parseProfile(text string) (p message.Profile, err error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return message.Preset(text)
	}
	if err = json.Unmarshal([]byte(text), &p); err != nil && errcode.Of(err) == "" {
		err = errcode.New(errcode.MessageInvalid, "the profile is neither a preset's name nor one whole JSON object")
	}
	return p, err
}

// editDocument answers with the request's body, as edit returns it. The document
// is never wrapped in other JSON: a client can pass it on without parsing it, which
// could round its large numbers, and it may be a stream of documents.
func (c *call) editDocument(edit func([]byte) (*history.Document, error)) error {
	withReport := c.parameters.flag("report")
	body, err := c.receiveHistory(c.maxJSONBytes())
	if err != nil {
		return err
	}
	doc := make([]byte, body.Size())
	if _, err := io.ReadFull(body.Reader(), doc); err != nil {
		return err
	}
	edited, err := edit(doc)
	if err != nil {
		return err
	}
	changes := edited.Report()
	c.reply.Header().Set(changesHeader, strconv.Itoa(len(changes)))
	if !withReport {
		return c.sendBetween("application/json", "", edited, "")
	}
	report, err := transfer.EncodeJSON(changes)
	if err != nil {
		return err
	}
	return c.sendBetween(reportedType, string(report), edited, "")
}
