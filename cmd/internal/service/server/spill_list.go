package server

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
)

// listSpills answers with all the scope's spills, or with a page of them. A cursor
// names a place in the order, not a count, so that spills which are saved or
// erased meanwhile do not shift the pages.
func listSpills(c *call) error {
	limit := c.parameters.integer("limit", 1)
	isListed, err := parseCursor(c.parameters.values.Get("after"))
	if err == nil {
		err = c.hold(c.bounds.scans, 1)
	}
	if err != nil {
		return err
	}
	entries, err := c.stores.Spills().List(c.ctx, c.grant.Scope)
	if entries = slices.DeleteFunc(entries, isListed); limit > 0 && len(entries) > limit {
		last := entries[limit-1]
		entries = entries[:limit]
		// The reference is relative, so it also holds behind a proxy that adds a prefix.
		cursor := fmt.Sprintf("%d,%s", last.Saved.UnixNano(), last.Locator)
		c.reply.Header().Set("Link", fmt.Sprintf(`<?limit=%d&after=%s>; rel="next"`, limit, url.QueryEscape(cursor)))
	}
	return sendJSON(c, entries, err)
}

// parseCursor returns a test for the entries that earlier pages have covered.
func parseCursor(cursor string) (isListed func(spill.Entry) bool, err error) {
	if cursor == "" {
		return func(spill.Entry) bool { return false }, nil
	}
	digits, locator, _ := strings.Cut(cursor, ",")
	nanoseconds, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || locator == "" {
		return nil, errcode.New(problem.BadRequest, `the parameter "after" must be as the last page's Link header gave it`)
	}
	saved := time.Unix(0, nanoseconds)
	return func(e spill.Entry) bool {
		return e.Saved.After(saved) || e.Saved.Equal(saved) && string(e.Locator) <= locator
	}, nil
}
