package server

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/image/fit"
	"github.com/pannier/pannier/message"
)

const (
	defaultLinkSeconds = 15 * 60
	maxLinkSeconds     = 24 * 60 * 60
	maxThumbnailSide   = 2048
)

type linkRequest struct {
	ID         string `json:"id"`
	MaxSide    int    `json:"maxSide"`
	Original   bool   `json:"original"`
	Name       string `json:"name"`
	TTLSeconds int64  `json:"ttlSeconds"`
}

type signedLink struct {
	Path    string    `json:"path"`
	URL     string    `json:"url,omitempty"` // only if the service knows its public address
	Expires time.Time `json:"expires"`
}

// makeLinks answers one request with one link, and a list with a list. It does not
// ask the store whether the attachments are there, so that a page with many images
// costs no requests until a browser shows them.
func makeLinks(c *call) error {
	var body json.RawMessage
	if err := readJSON(c, jsonKind{lane: quickLane, limit: maxListBytes, advice: listAdvice}, &body); err != nil {
		return err
	}
	isList := body[0] == '['
	if !isList {
		body = fmt.Appendf(nil, "[%s]", body)
	}
	var requests []linkRequest
	if err := decodeJSON(bytes.NewReader(body), &requests); err != nil {
		return err
	}
	if err := checkListLength(len(requests)); err != nil {
		return err
	}
	links := make([]signedLink, len(requests))
	for i, request := range requests {
		var err error
		if links[i], err = c.sign(request); err != nil {
			return err
		}
	}
	if !isList {
		return sendJSON(c, links[0], nil)
	}
	return sendJSON(c, links, nil)
}

func (c *call) sign(r linkRequest) (signedLink, error) {
	id, err := attachment.ParseID(r.ID)
	switch {
	case err != nil:
	case r.MaxSide < 0 || r.MaxSide > maxThumbnailSide || r.TTLSeconds < 0 || r.TTLSeconds > maxLinkSeconds:
		err = errcode.New(problem.BadRequest, `"maxSide" must be 1 to %d, and "ttlSeconds" 1 to %d`, maxThumbnailSide, maxLinkSeconds)
	case r.Original && r.MaxSide > 0:
		err = errcode.New(problem.BadRequest, `give only one of "original" and "maxSide"`)
	case c.config.Keys == nil:
		err = errcode.New(errcode.StoreMisconfigured, "the service has no secret to sign links with; give its replicas, and no host, a PANNIER_SECRET")
	}
	if err != nil {
		return signedLink{}, err
	}
	// Browsers cache by address. The expiry is rounded up, so that for a quarter of a
	// link's lifetime every replica gives the same link.
	ttl := cmp.Or(r.TTLSeconds, defaultLinkSeconds)
	step := max(ttl/4, 1)
	link := token.Link{
		Tenant: c.grant.Tenant, Session: c.grant.Scope.Session(), ID: id, MaxSide: r.MaxSide, Original: r.Original,
		Expires: time.Unix((time.Now().Unix()/step+1)*step+ttl, 0).UTC(),
	}
	if r.Name != "" {
		link.Name = admission.CleanName(r.Name)
	}
	text, err := c.config.Keys.SignLink(link)
	signed := signedLink{Path: "/v1/links/" + text, Expires: link.Expires}
	if c.config.PublicURL != "" {
		signed.URL = strings.TrimSuffix(c.config.PublicURL, "/") + signed.Path
	}
	return signed, err
}

func followLink(c *call) error {
	link, err := c.config.Keys.VerifyLink(c.request.PathValue("link"))
	if err != nil {
		return errcode.New(problem.Forbidden, "%v", err)
	}
	c.grant = link.Grant()
	if err := c.enter(); err != nil {
		return err
	}
	content, err := c.open(link.ID, 2)
	if err != nil {
		return err
	}
	h := c.reply.Header()
	h.Set("Cache-Control", fmt.Sprintf("private, max-age=%d, immutable", int(time.Until(link.Expires).Seconds())))
	h.Set("Cross-Origin-Resource-Policy", "cross-origin")
	h.Set("Referrer-Policy", "no-referrer")

	edited, mediaType, err := c.editFor(link, content)
	switch {
	case err != nil:
	case edited == nil:
		c.sendFile(string(link.ID), link.Name, mediaType, content.Reader())
	default:
		// The tag is of the edited bytes, which can differ between releases.
		c.sendFile(fmt.Sprintf("%x", sha256.Sum256(edited)), link.Name, mediaType, bytes.NewReader(edited))
	}
	return err
}

// editFor returns the bytes that a link serves, or nil if those are the original's.
// Only a link to the original may tell where a picture was taken.
func (c *call) editFor(link token.Link, content attachment.Content) (edited []byte, mediaType string, err error) {
	switch mediaType = content.Ref().MediaType; {
	case link.Original:
	case link.MaxSide > 0:
		thumbnail, err := c.stores.Messages().Fit(c.ctx, content, message.FitOptions{MaxSide: link.MaxSide})
		return thumbnail.Data, thumbnail.MediaType, err
	case admission.IsImage(mediaType):
		edited, err = fit.WithoutLocation(c.ctx, content.Bytes())
	case strings.HasPrefix(mediaType, "image/") || strings.HasPrefix(mediaType, "video/"):
		err = errcode.New(errcode.AttachmentUnsupportedType,
			`a file of type %s may tell where it was taken, and that cannot be cut out; to serve it as it is, sign the link with "original": true`, mediaType)
	}
	return edited, mediaType, err
}
