package server

import (
	"context"
	"slices"

	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
)

var (
	matchParameters = []string{
		"pattern", "fixed", "ignoreCase", "word", "invert", "onlyMatching", "asShown", "forModel", "context", "before", "after", "maxMatches", "maxBytes",
	}
	searchParameters        = slices.Concat(matchParameters, []string{"last", "offset", "count", "tally"})
	sessionSearchParameters = slices.Concat(matchParameters, []string{"cursor"})
)

// found is a search's result, with the likely reason if it found nothing.
type found struct {
	spill.SearchResult
	Hint string `json:"hint,omitempty"`
}

// beginSearch reads a search's parameters, and waits for its memory.
func (c *call) beginSearch() (spill.Query, error) {
	p := &c.parameters
	isOff := func(name string) bool { return p.values.Has(name) && !p.flag(name) }
	q := spill.Query{
		Pattern: p.values.Get("pattern"), Fixed: p.flag("fixed"), IgnoreCase: p.flag("ignoreCase"), Word: p.flag("word"),
		Invert: p.flag("invert"), OnlyMatching: p.flag("onlyMatching"), AsStored: isOff("asShown") || isOff("forModel"),
		Context: p.integer("context", 0), Before: p.integer("before", 0), After: p.integer("after", 0),
		MaxMatches: p.number("maxMatches", 1), Last: p.integer("last", 1), Offset: p.number("offset", 0), MaxBytes: c.resultBytes(),
	}
	if !p.values.Has("pattern") {
		return q, errcode.New(problem.BadRequest, `the parameter "pattern" is missing; to read without one, use /page`)
	}
	return q, c.reserve(scanLane, resultGrowth*int64(q.MaxBytes))
}

func searchSession(c *call) error {
	q, err := c.beginSearch()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, c.config.SearchTimeout)
	defer cancel()
	result, err := c.stores.Spills().SearchAll(ctx, c.grant.Scope, q, c.parameters.values.Get("cursor"))
	return sendJSON(c, result, tools.ExplainTimeout(err, c.config.SearchTimeout))
}

func searchSpill(c *call) error {
	count, tally := c.parameters.flag("count"), c.parameters.flag("tally")
	if count && tally {
		return errcode.New(problem.BadRequest, `give only one of "count" and "tally"; a tally has the count too`)
	}
	q, err := c.beginSearch()
	if err != nil {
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
