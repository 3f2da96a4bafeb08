package server

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/message"
)

const (
	defaultLinkSeconds = 15 * 60
	maxLinkSeconds     = 24 * 60 * 60
	maxThumbnailSide   = 2048
)

// signedLink is the reply to a request for a link. It has a path and no host,
// since a replica cannot know the address at which browsers reach it.
type signedLink struct {
	Path    string    `json:"path"`
	Expires time.Time `json:"expires"`
}

// makeLink does not ask the store whether the attachment is there, so that a page
// with many images costs no requests until a browser shows them.
func makeLink(c *call) error {
	var request struct {
		ID         string `json:"id"`
		MaxSide    int    `json:"maxSide"`
		TTLSeconds int    `json:"ttlSeconds"`
	}
	if err := readSmallJSON(c, &request); err != nil {
		return err
	}
	id, err := attachment.ParseID(request.ID)
	switch {
	case err != nil:
		return err
	case request.MaxSide < 0 || request.MaxSide > maxThumbnailSide || request.TTLSeconds < 0 || request.TTLSeconds > maxLinkSeconds:
		return errcode.New(problem.BadRequest, `"maxSide" must be 1 to %d, and "ttlSeconds" 1 to %d`, maxThumbnailSide, maxLinkSeconds)
	case c.config.Keys == nil:
		return errcode.New(errcode.StoreMisconfigured, "the service has no secret to sign links with; give its replicas, and no host, a PANNIER_SECRET")
	}
	expires := time.Unix(time.Now().Unix()+1+int64(cmp.Or(request.TTLSeconds, defaultLinkSeconds)), 0).UTC()
	text, err := c.config.Keys.SignLink(token.Link{Tenant: c.grant.Tenant, ID: id, MaxSide: request.MaxSide, Expires: expires})
	return sendJSON(c, signedLink{Path: "/v1/links/" + text, Expires: expires}, err)
}

func followLink(c *call) error {
	link, err := c.config.Keys.VerifyLink(c.request.PathValue("link"))
	if err != nil {
		return errcode.New(problem.Forbidden, "%v", err)
	}
	c.grant = token.Grant{Tenant: link.Tenant}
	if err := c.enter(); err != nil {
		return err
	}
	h := c.reply.Header()
	h.Set("Cache-Control", fmt.Sprintf("private, max-age=%d, immutable", int(time.Until(link.Expires).Seconds())))
	h.Set("Cross-Origin-Resource-Policy", "cross-origin")
	h.Set("Referrer-Policy", "no-referrer")
	if link.MaxSide > 0 {
		return sendThumbnail(c, link)
	}
	content, err := c.open(link.ID)
	if err == nil {
		c.sendFile(string(link.ID), content.Ref().MediaType, content.Reader())
	}
	return err
}

func sendThumbnail(c *call, link token.Link) error {
	endTurn, err := c.wait(c.bounds.images, 1, c.config.QueueTimeout)
	if err != nil {
		return err
	}
	defer endTurn()
	content, err := c.open(link.ID)
	if err != nil {
		return err
	}
	thumbnail, err := c.stores.Messages().Fit(c.ctx, content, message.FitOptions{MaxSide: link.MaxSide})
	if err != nil {
		return err
	}
	endTurn() // a browser may be slow to read
	// The tag is of the thumbnail's own bytes, which can differ between releases.
	c.sendFile(fmt.Sprintf("%x", sha256.Sum256(thumbnail.Data)), thumbnail.MediaType, bytes.NewReader(thumbnail.Data))
	return nil
}
