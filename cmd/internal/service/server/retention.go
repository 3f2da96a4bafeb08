package server

import (
	"log/slog"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

func keep(c *call) error {
	var request struct {
		Items []string `json:"items"`
	}
	if err := readJSON(c, jsonKind{lane: scanLane, limit: maxListBytes, advice: listAdvice}, &request); err != nil {
		return err
	}
	if request.Items == nil {
		return errcode.New(problem.BadRequest, `the body has no "items"; list attachment ids and spill locators there`)
	}
	if err := checkListLength(len(request.Items)); err != nil {
		return err
	}
	return sendJSON(c, map[string]int{"kept": len(request.Items)}, objects.Each(c.ctx, request.Items, func(item string) error {
		if layout.IsLocator(item) {
			return c.stores.Spills().Keep(c.ctx, c.grant.Scope, spill.Locator(item))
		}
		return c.attachments.Keep(c.ctx, attachment.Ref{ID: attachment.ID(item)})
	}))
}

// adopt gives the session its own copy of all that the body names. It writes what
// it reads, so the token needs both rights, and the source in its scope.
func adopt(c *call) error {
	if err := c.require(token.Read); err != nil {
		return err
	}
	body, err := c.receive(c.maxJSONBytes(), tooLong(c.maxJSONBytes(), "adopt a part of the document at a time"))
	if err != nil {
		return err
	}
	// The body is scanned as a stream, but every name in it is held, and it may be all names.
	if err := c.reserve(scanLane, 3*body.Size()); err != nil {
		return err
	}
	adoption, err := c.stores.Adopt(c.ctx, c.grant.Scope, body)
	return sendJSON(c, adoption, err)
}

func showUsage(c *call) error {
	if err := c.reserve(scanLane, 0); err != nil {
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
	if err := c.reserve(quickLane, 0); err != nil {
		return err
	}
	removed, err := remove()
	if err != nil && removed.Objects == 0 {
		return err
	}
	result := erased{removed, c.oldVersions()}
	c.audit("erased", item, err, slog.Int64("objects", removed.Objects), slog.Int64("bytes", removed.Bytes), slog.String("old_versions", result.OldVersions))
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

// eraseAttachment removes an attachment for all the tenant's sessions.
func eraseAttachment(c *call) error {
	id := c.request.PathValue("id")
	return c.erase(id, func() (store.Tally, error) { return c.stores.Attachments().Erase(c.ctx, attachment.ID(id)) })
}

func eraseSpill(c *call) error {
	return c.erase(string(c.locator()), func() (store.Tally, error) { return c.stores.Spills().Erase(c.ctx, c.grant.Scope, c.locator()) })
}

// eraseSession takes the session from the path, although the token names it too. So a
// caller that means to erase one spill, and leaves its locator empty, erases nothing.
func eraseSession(c *call) error {
	ns := c.request.PathValue("ns")
	if ns != c.grant.Scope.Session() {
		return errcode.New(errcode.SpillForbidden, "a token may erase only its own session; mint one for that session")
	}
	return c.erase("session:"+ns, func() (store.Tally, error) { return c.stores.EraseSession(c.ctx, ns) })
}

// checkTenant checks that the path names the token's tenant, so that a host which has
// mixed up its tokens neither erases nor exports the wrong one.
func (c *call) checkTenant() error {
	if c.request.PathValue("tenant") != c.grant.Tenant {
		return errcode.New(problem.Forbidden, "a token reaches only its own tenant; mint one for that tenant")
	}
	return nil
}

func eraseTenant(c *call) error {
	if err := c.checkTenant(); err != nil {
		return err
	}
	return c.erase("tenant:"+c.grant.Tenant, func() (store.Tally, error) { return c.stores.EraseTenant(c.ctx) })
}
