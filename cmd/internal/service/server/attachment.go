package server

import (
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
)

func getAttachment(c *call) error {
	content, err := c.open(attachment.ID(c.request.PathValue("id")))
	if err != nil {
		return err
	}
	// The bytes never change. The age bounds how long a browser shows what was erased.
	c.reply.Header().Set("Cache-Control", "private, max-age=3600, immutable")
	c.reply.Header().Add("Vary", "Authorization")
	c.sendFile(string(content.Ref().ID), content.Ref().MediaType, content.Reader())
	return nil
}

// open returns an attachment, renewed, and holds room for it until the call ends.
func (c *call) open(id attachment.ID) (attachment.Content, error) {
	room, ctx := c.newOpening()
	c.atEnd(room.close)
	content, err := c.stores.Attachments().OpenID(ctx, id)
	if err != nil {
		return content, err
	}
	// Bytes from the cache count too: a slow reader holds them after the cache has let go.
	return content, room.reserve(content.Ref().Bytes)
}

// sendFile answers with bytes that tag identifies, and honours Range and the
// conditional headers. Anything but an image is a download.
func (c *call) sendFile(tag, mediaType string, content io.ReadSeeker) {
	h := c.reply.Header()
	h.Set("Content-Type", mediaType)
	h.Set("Etag", `"`+tag+`"`)
	if admission.IsImage(mediaType) {
		h.Set("Content-Disposition", "inline")
	} else {
		// A page's script or style element would take its own type in spite of the disposition.
		h.Set("Content-Type", "application/octet-stream")
		h.Set("Content-Disposition", `attachment; filename="`+strings.Replace(tag, ":", "-", 1)+`"`)
	}
	http.ServeContent(c.reply, c.request, "", time.Time{}, content)
}
