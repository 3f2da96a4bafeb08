package server

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/base/strictjson"
)

const (
	changesHeader = "Pannier-Changes" // the number of changes, of which a report may list fewer
	tokensHeader  = "Pannier-Tokens"  // the estimate for a fitted request
	// reportedType is that of a reply whose first line is the report.
	reportedType = "application/vnd.pannier.reported"
	// maxReportBytes bounds a report, which could otherwise be far longer than its document.
	maxReportBytes = 1 << 20
)

func stow(c *call) error {
	p := &c.parameters
	options := history.StowOptions{
		Namespace: c.grant.Scope.Session(), Threshold: p.integer("threshold", 1),
		KeepText: p.flag("keepText"), KeepTools: p.values["keepTools"], KeepCalls: p.values["keepCalls"],
	}
	return c.editDocument(0, func(doc []byte) (*history.Document, error) { return c.stores.Histories().Stow(c.ctx, doc, options) })
}

func restore(c *call) error {
	options := history.RestoreOptions{Scope: c.grant.Scope, ReadOnly: !c.grant.May(token.Write)}
	allowMissing := c.parameters.flag("allowMissing")
	if c.parameters.values.Has("profile") {
		profile, err := parseProfile(c.parameters.values.Get("profile"))
		if err == nil && profile.MaxTokens+profile.ResultTokens > 0 {
			err = c.require(token.Write) // the results that are cut are saved
		}
		if err != nil {
			return err
		}
		options.Profile = new(c.capped(profile))
	}
	return c.editDocument(c.config.PromptBytes, func(doc []byte) (*history.Document, error) {
		options.MaxBytes = int64(len(doc)) + c.config.PromptBytes
		restored, err := c.stores.Histories().Restore(c.ctx, doc, options)
		if restored != nil && allowMissing {
			return restored, nil // its report names what is missing
		}
		return restored, err
	})
}

// parseProfile reads a preset's name, or a profile in JSON.
func parseProfile(text string) (p history.Profile, err error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return history.Preset(text)
	}
	if err = json.Unmarshal([]byte(text), &p); err != nil && errcode.Of(err) == "" {
		err = errcode.New(errcode.MessageInvalid, "the profile is neither a preset's name nor one whole JSON object")
	}
	return p, err
}

// capped returns a profile whose limit on a request's size is at most the service's own.
func (c *call) capped(p history.Profile) history.Profile {
	if most := c.config.PromptBytes; p.MaxRequestBytes == 0 || p.MaxRequestBytes-p.ReserveBytes > most {
		p.MaxRequestBytes, p.ReserveBytes = most, 0
	}
	return p
}

// historyJSON describes a body that is a history.
func historyJSON(limit, growth int64) jsonKind {
	return jsonKind{mediaLane, limit, "spill long output, or compact the history", growth}
}

// editDocument answers with the request's body, as edit returns it. The document
// is never wrapped in other JSON: a client can pass it on without parsing it, which
// could round its large numbers, and it may be a stream of documents.
func (c *call) editDocument(growth int64, edit func([]byte) (*history.Document, error)) error {
	withReport := c.parameters.flag("report")
	body, err := c.receiveJSON(historyJSON(c.maxJSONBytes(), growth))
	if err != nil {
		return err
	}
	doc := make([]byte, body.Size())
	if _, err := io.ReadFull(body, doc); err != nil {
		return err
	}
	edited, err := edit(doc)
	if err != nil {
		return err
	}
	if !withReport {
		c.report(edited, 0)
		return c.sendBetween("application/json", "", edited, "")
	}
	return c.sendBetween(reportedType, c.report(edited, maxReportBytes)+"\n", edited, "")
}

// report sets the headers that describe a document, and returns about limit bytes of
// its report, as JSON.
func (c *call) report(d *history.Document, limit int) string {
	changes, total := d.ReportWithin(limit)
	c.reply.Header().Set(changesHeader, strconv.Itoa(total))
	if tokens := d.Tokens(); tokens > 0 {
		c.reply.Header().Set(tokensHeader, strconv.FormatInt(tokens, 10))
	}
	text, _ := strictjson.Marshal(changes) // strings and numbers always encode
	return string(text)
}

// sendBetween answers with a document between two strings. The document is neither
// copied nor scanned, as encoding/json would do.
func (c *call) sendBetween(contentType, head string, d *history.Document, tail string) error {
	c.reply.Begin(http.StatusOK, contentType, int64(len(head)+len(tail))+d.Size())
	_, headErr := io.WriteString(c.reply, head)
	_, documentErr := d.WriteTo(c.reply)
	_, tailErr := io.WriteString(c.reply, tail)
	return cmp.Or(headErr, documentErr, tailErr)
}
