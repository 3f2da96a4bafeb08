package server

import (
	"cmp"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
)

func getAttachment(c *call) error {
	content, err := c.open(attachment.ID(c.request.PathValue("id")), 1)
	if err != nil {
		return err
	}
	// The bytes never change. The age bounds how long a browser shows what was erased.
	c.reply.Header().Set("Cache-Control", "private, max-age=3600, immutable")
	c.reply.Header().Add("Vary", "Authorization")
	c.sendFile(string(content.Ref().ID), "", content.Ref().MediaType, content.Reader())
	return nil
}

// open waits for the memory to hold the given number of copies of an attachment, and then reads it.
func (c *call) open(id attachment.ID, copies int64) (attachment.Content, error) {
	size, err := c.attachments.Size(c.ctx, id)
	if err == nil {
		err = c.reserve(downloadLane, copies*size)
	}
	if err != nil {
		return attachment.Content{}, err
	}
	return c.attachments.OpenID(c.ctx, id)
}

// sendFile answers with bytes that tag identifies, and honours Range and the
// conditional headers. Anything but an image is a download. If the file has no
// name, it is named after the tag.
func (c *call) sendFile(tag, name, mediaType string, content io.ReadSeeker) {
	name = cmp.Or(name, strings.Replace(tag, ":", "-", 1)+attachment.Extension(mediaType))
	disposition := "inline"
	if !admission.IsImage(mediaType) {
		// The true type is withheld, or a web page could load the file as a script or a
		// style sheet in spite of the disposition.
		disposition, mediaType = "attachment", "application/octet-stream"
	}
	h := c.reply.Header()
	h.Set("Content-Type", mediaType)
	h.Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": name}))
	h.Set("Etag", `"`+tag+`"`)
	http.ServeContent(c.reply, c.request, "", time.Time{}, content)
}
