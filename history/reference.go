package history

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/pannier/pannier/attachment"
)

const referencePrefix = "attachment://sha256/"

// A reference is the string that stands for stowed media:
//
//	attachment://sha256/<64 hex>?type=image/png&bytes=48213&width=1280&height=720
//
// Logs keep references for ever, so a parameter never changes its meaning, and
// readers ignore those that they do not know.
type reference struct {
	attachment.Ref

	// asURL says that the media stood as a data URL ("as=url"). urlType is the
	// type that the URL declared, which is written ("declared=") only if it is
	// not exactly the attachment's.
	asURL   bool
	urlType string
}

func formatReference(r reference) string {
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "%2F", "/") }
	s := fmt.Sprintf("%s%s?type=%s&bytes=%d", referencePrefix, strings.TrimPrefix(string(r.ID), "sha256:"), escape(r.MediaType), r.Bytes)
	if r.Width > 0 {
		s += fmt.Sprintf("&width=%d&height=%d", r.Width, r.Height)
	}
	if r.asURL {
		s += "&as=url"
		if r.urlType != r.MediaType {
			s += "&declared=" + escape(r.urlType)
		}
	}
	return s
}

// parseReference reads text that starts with referencePrefix. Its error is
// ATTACHMENT_BAD_REF.
func parseReference(text string) (reference, error) {
	digits, query, _ := strings.Cut(strings.TrimPrefix(text, referencePrefix), "?")
	// A malformed parameter is left out, and a malformed number is zero. Validate
	// then says what is missing.
	parameters, _ := url.ParseQuery(query)
	number := func(name string) int64 {
		n, err := strconv.ParseInt(parameters.Get(name), 10, 41)
		if err != nil {
			return 0
		}
		return n
	}
	r := reference{asURL: parameters.Get("as") == "url", Ref: attachment.Ref{
		ID: attachment.ID("sha256:" + digits), MediaType: parameters.Get("type"),
		Bytes: number("bytes"), Width: int(number("width")), Height: int(number("height")),
	}}
	if r.urlType = r.MediaType; parameters.Has("declared") {
		r.urlType = parameters.Get("declared")
	}
	if err := r.Validate(); err != nil {
		return reference{}, err
	}
	return r, nil
}
