package history

import (
	"bytes"
	"strings"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/request/dialect"
	"github.com/pannier/pannier/internal/request/plan"
)

// A state says where the bytes of some media are.
type state int

const (
	remote state = iota // at a web address, or with the provider
	inline              // in the document
	stowed              // in the store
)

// A place is media in a document, and what is known of its bytes.
type place struct {
	dialect.Media
	state state
	text  []byte // the data string, decoded from JSON

	// Inline media has a Ref and content only once it has been checked.
	reference
	content attachment.Content
	fault   error // why the reference or the inline bytes cannot be used

	planned bool // the planner has seen it, and so has renewed it
}

func newPlace(m dialect.Media) *place {
	p := &place{Media: m, text: m.Data.Text()}
	// Base64 has no colon, and every URL has one near its start.
	scheme, _, isURL := bytes.Cut(p.text[:min(len(p.text), 64)], []byte(":"))
	switch {
	case bytes.HasPrefix(p.text, []byte(referencePrefix)):
		p.state = stowed
		p.reference, p.fault = parseReference(string(p.text))
	case isURL && strings.EqualFold(strings.TrimSpace(string(scheme)), "data"):
		p.state, p.asURL = inline, true
		header, _, _ := bytes.Cut(p.text[len(scheme)+1:], []byte(","))
		p.urlType = string(header[:max(bytes.LastIndexByte(header, ';'), 0)])
	case !isURL && m.Data.IsString():
		p.state = inline
	}
	return p
}

// withBase64 returns the edit that makes the data a string of base64.
func (p *place) withBase64(encoded string) jsonindex.Edit { return p.Data.Replace(`"`, encoded, `"`) }

// withDataURL returns the edit that makes the data a data URL.
func (p *place) withDataURL(mediaType, encoded string) jsonindex.Edit {
	// The type may come from the document, so it is escaped like any text.
	opening := plan.Quote("data:" + mediaType + ";base64,")
	return p.Data.Replace(strings.TrimSuffix(opening, `"`), encoded, `"`)
}
