package history

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/history/internal/dialect"
)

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

	spelling spelling

	// pages is the number of a PDF's pages, and is 1 if they cannot be counted. It is
	// 0 if the reference does not say.
	pages int
}

// bareReference returns a reference with no parameters, which is enough for a tool.
func bareReference(id attachment.ID) string {
	return dialect.ReferencePrefix + strings.TrimPrefix(string(id), "sha256:")
}

func formatReference(r reference) string {
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "%2F", "/") }
	s := fmt.Sprintf("%s?type=%s&bytes=%d", bareReference(r.ID), escape(r.MediaType), r.Bytes)
	if r.Width > 0 {
		s += fmt.Sprintf("&width=%d&height=%d", r.Width, r.Height)
	}
	if r.pages > 0 {
		s += "&pages=" + strconv.Itoa(r.pages)
	}
	if r.asURL {
		s += "&as=url"
		if r.urlType != r.MediaType {
			s += "&declared=" + escape(r.urlType)
		}
	}
	return s + r.spelling.parameters()
}

// parseReference reads text that starts with dialect.ReferencePrefix. Its error is
// ATTACHMENT_BAD_REF.
func parseReference(text string) (reference, error) {
	digits, query, _ := strings.Cut(strings.TrimPrefix(text, dialect.ReferencePrefix), "?")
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
	r.spelling, r.pages = parseSpelling(parameters), int(min(max(number("pages"), 0), 1<<30))
	if r.urlType = r.MediaType; parameters.Has("declared") {
		r.urlType = parameters.Get("declared")
	}
	if err := r.Validate(); err != nil {
		return reference{}, err
	}
	return r, nil
}
