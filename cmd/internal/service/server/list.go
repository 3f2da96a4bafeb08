package server

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
)

func listSpills(c *call) error {
	list := func() ([]spill.Entry, error) { return c.stores.Spills().List(c.ctx, c.grant.Scope) }
	return sendListing(c, list, func(e spill.Entry) cursor { return cursor{e.Saved, string(e.Locator)} })
}

// listAttachments lists only the session's own attachments. To list the whole tenant's
// would reveal other sessions' ids, and an id is enough to read an attachment.
func listAttachments(c *call) error {
	list := func() ([]attachment.Entry, error) { return c.attachments.List(c.ctx) }
	return sendListing(c, list, func(e attachment.Entry) cursor { return cursor{e.Saved, string(e.ID)} })
}

// A cursor is an entry's place in a listing, which is newest first and then by name.
// It is not a count, so what is saved or erased meanwhile does not shift the pages.
type cursor struct {
	saved time.Time
	name  string
}

// sendListing answers with all the entries, or with the page that the query asks for.
func sendListing[Entry any](c *call, list func() ([]Entry, error), place func(Entry) cursor) error {
	limit, after := c.parameters.integer("limit", 1), c.parameters.values.Get("after")
	digits, name, _ := strings.Cut(after, ",")
	nanoseconds, err := strconv.ParseInt(digits, 10, 64)
	if after != "" && (err != nil || name == "") {
		return errcode.New(problem.BadRequest, `the parameter "after" must be as the last page's Link header gave it`)
	}
	if err := c.reserve(scanLane, 0); err != nil {
		return err
	}
	entries, err := list()
	if saved := time.Unix(0, nanoseconds); after != "" {
		entries = slices.DeleteFunc(entries, func(e Entry) bool {
			at := place(e)
			return at.saved.After(saved) || at.saved.Equal(saved) && at.name <= name
		})
	}
	if limit > 0 && len(entries) > limit {
		entries = entries[:limit]
		last := place(entries[limit-1])
		// The reference is relative, so it also holds behind a proxy that adds a prefix.
		next := url.QueryEscape(fmt.Sprintf("%d,%s", last.saved.UnixNano(), last.name))
		c.reply.Header().Set("Link", fmt.Sprintf(`<?limit=%d&after=%s>; rel="next"`, limit, next))
	}
	return sendJSON(c, append([]Entry{}, entries...), err)
}
