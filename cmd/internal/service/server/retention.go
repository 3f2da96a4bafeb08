package server

import (
	"log/slog"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

const (
	maxKeepItems = 1000
	maxKeepBytes = 1 << 20
)

func keep(c *call) error {
	var request struct {
		Items []string `json:"items"`
	}
	const advice = "send at most 1,000 items at a time"
	body, err := c.receiveJSON(maxKeepBytes, advice)
	if err != nil {
		return err
	}
	if body.values > maxKeepItems+1 { // the list itself is a value too
		return errcode.New(problem.RequestTooLarge, "the body has too many items; %s", advice)
	}
	if err := decodeJSON(body.Reader(), &request); err != nil {
		return err
	}
	if request.Items == nil {
		return errcode.New(problem.BadRequest, `the body has no "items"; list attachment ids and spill locators there`)
	}
	return sendJSON(c, map[string]int{"kept": len(request.Items)}, objects.Each(c.ctx, request.Items, c.keepItem))
}

// keepItem takes a turn of its own, so that a long list holds no more than a short one.
func (c *call) keepItem(item string) error {
	endTurn, err := c.wait(c.bounds.small, 1, c.config.QueueTimeout)
	if err != nil {
		return err
	}
	defer endTurn()
	if layout.IsLocator(item) {
		return c.stores.Spills().Keep(c.ctx, c.grant.Scope, spill.Locator(item))
	}
	room, ctx := c.newOpening()
	defer room.close()
	return c.stores.Attachments().Keep(ctx, attachment.Ref{ID: attachment.ID(item)})
}

func showUsage(c *call) error {
	if err := c.hold(c.bounds.scans, 1); err != nil {
		return err
	}
	usage, err := c.stores.Usage(c.ctx)
	return sendJSON(c, usage, err)
}

// erased is the reply to an erasure.
type erased struct {
	store.Tally
	OldVersions string `json:"oldVersions"` // "none", "remain" or "unknown"
}

// erase runs an erasure, and logs who asked for what, even if it fails midway.
func (c *call) erase(item string, remove func() (store.Tally, error)) error {
	if err := c.hold(c.bounds.small, 1); err != nil {
		return err
	}
	removed, err := remove()
	if err != nil && removed.Objects == 0 {
		return err
	}
	result := erased{removed, c.oldVersions()}
	c.log(slog.LevelInfo, "erased", slog.String("item", item), slog.Bool("complete", err == nil),
		slog.Int64("objects", removed.Objects), slog.Int64("bytes", removed.Bytes), slog.String("old_versions", result.OldVersions),
		slog.String("subject", c.grant.Subject), slog.String("issuer", c.grant.Issuer), slog.String("session", c.grant.Scope.Session()))
	return sendJSON(c, result, err)
}

// oldVersions says whether a versioned bucket still holds what was erased.
func (c *call) oldVersions() string {
	bucket, ok := c.config.Backend.(store.RuleKeeper)
	if !ok {
		return "none"
	}
	switch versioned, err := bucket.Versioned(c.ctx); {
	case err != nil:
		return "unknown"
	case versioned:
		return "remain"
	}
	return "none"
}

// eraseAttachment removes an attachment for all the tenant's sessions, since
// none of them owns it.
func eraseAttachment(c *call) error {
	id := c.request.PathValue("id")
	return c.erase(id, func() (store.Tally, error) { return c.stores.Attachments().Erase(c.ctx, attachment.ID(id)) })
}

func eraseSpill(c *call) error {
	return c.erase(string(c.locator()), func() (store.Tally, error) { return c.stores.Spills().Erase(c.ctx, c.grant.Scope, c.locator()) })
}

// eraseSession needs the namespace spelled out, so that a path with an empty
// variable in it erases nothing.
func eraseSession(c *call) error {
	ns := c.request.PathValue("ns")
	if ns != c.grant.Scope.Session() {
		return errcode.New(errcode.SpillForbidden, "a token may erase only its own session's spills; mint one for that session")
	}
	return c.erase("session:"+ns, func() (store.Tally, error) { return c.stores.Spills().EraseSession(c.ctx, ns) })
}

// eraseTenant needs the tenant spelled out, so that a host which has mixed up its
// tokens erases nothing.
func eraseTenant(c *call) error {
	if c.request.PathValue("tenant") != c.grant.Tenant {
		return errcode.New(problem.Forbidden, "a token may erase only its own tenant; mint one for that tenant")
	}
	return c.erase("tenant:"+c.grant.Tenant, func() (store.Tally, error) { return c.stores.EraseTenant(c.ctx) })
}
