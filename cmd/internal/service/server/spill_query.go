package server

import (
	"bytes"
	"context"

	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/query"
)

var queryParameters = []string{"query", "format", "slurp", "nullInput", "raw", "compact", "maxBytes"}

// queried is the reply to a query.
type queried struct {
	Text string `json:"text"` // the results, as jq prints them
	query.Summary
}

func querySpill(c *call) error {
	p := &c.parameters
	request := query.Request{
		Expression: p.values.Get("query"), Format: query.Format(p.values.Get("format")), MaxBytes: int64(c.resultBytes()),
		Slurp: p.flag("slurp"), NullInput: p.flag("nullInput"), Raw: p.flag("raw"), Compact: p.flag("compact"),
	}
	if err := c.reserveQuery(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, c.config.SearchTimeout)
	defer cancel()
	var text bytes.Buffer
	summary, err := query.New(c.stores.Spills(), queryLimits(c.config)).Run(ctx, &text, c.grant.Scope, c.locator(), request)
	return sendJSON(c, queried{text.String(), summary}, tools.ExplainTimeout(err, c.config.SearchTimeout))
}
