package server

import (
	"context"

	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
)

var searchParameters = []string{
	"pattern", "fixed", "ignoreCase", "word", "invert", "onlyMatching", "asShown", "forModel",
	"context", "before", "after", "maxMatches", "last", "offset", "maxBytes", "count", "tally",
}

// found is a search's result, with the likely reason if it found nothing.
type found struct {
	spill.SearchResult
	Hint string `json:"hint,omitempty"`
}

func searchSpill(c *call) error {
	p := c.parameters
	q := spill.Query{
		Pattern: p.values.Get("pattern"), Fixed: p.flag("fixed"), IgnoreCase: p.flag("ignoreCase"), Word: p.flag("word"),
		Invert: p.flag("invert"), OnlyMatching: p.flag("onlyMatching"), AsShown: p.flag("asShown"), ForModel: p.flag("forModel"),
		Context: p.integer("context", 0), Before: p.integer("before", 0), After: p.integer("after", 0),
		MaxMatches: p.number("maxMatches", 1), Last: p.integer("last", 1), Offset: p.number("offset", 0), MaxBytes: c.resultBytes(),
	}
	count, tally := p.flag("count"), p.flag("tally")
	switch {
	case !p.values.Has("pattern"):
		return errcode.New(problem.BadRequest, `the parameter "pattern" is missing; to read without one, use /page`)
	case count && tally:
		return errcode.New(problem.BadRequest, `give only one of "count" and "tally"; a tally has the count too`)
	}
	if err := c.hold(c.bounds.scans, 1); err != nil {
		return err
	}
	spills, scope, timeout := c.stores.Spills(), c.grant.Scope, c.config.SearchTimeout
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	switch {
	case count:
		n, err := spills.Count(ctx, scope, c.locator(), q)
		return sendJSON(c, map[string]int64{"matches": n}, tools.ExplainTimeout(err, timeout))
	case tally:
		counts, err := spills.Tally(ctx, scope, c.locator(), q)
		return sendJSON(c, counts, tools.ExplainTimeout(err, timeout))
	}
	result, err := spills.Search(ctx, scope, c.locator(), q)
	reply := found{SearchResult: result}
	switch {
	case err != nil && result.TimedOut:
		return errcode.New(problem.Timeout,
			"the search took more than %v, and found nothing before offset %d; go on from there, or put some plain text in the pattern", timeout, result.NextOffset)
	case err == nil && result.Matches == 0 && q.Offset == 0:
		reply.Hint = spills.ExplainMiss(ctx, scope, c.locator(), q)
	}
	return sendJSON(c, reply, tools.ExplainTimeout(err, timeout))
}
