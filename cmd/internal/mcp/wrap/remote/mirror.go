package remote

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// From revision 2026-07-28 on, parts of a request are repeated in headers, so that
// a gateway can route it. A server refuses a request that lacks them.

// A mirror is an argument that a tool's schema marks with x-mcp-header.
type mirror struct {
	header string
	path   []string // the keys that lead to it
}

func mirrorsIn(schema jsonindex.Value, path []string) (found []mirror) {
	if name := schema.Get("x-mcp-header").String(); httpguts.ValidHeaderFieldName(name) {
		found = append(found, mirror{"Mcp-Param-" + name, path})
	}
	for property := range schema.Get("properties").Children() {
		found = append(found, mirrorsIn(property, append(slices.Clip(path), property.Key()))...)
	}
	return found
}

// mirrorRequest adds the headers that a stateless request needs.
func (s *Server) mirrorRequest(header http.Header, m wire.Message) {
	if m.StatelessVersion() == "" {
		return
	}
	header.Set(versionHeader, headerValue(m.StatelessVersion()))
	header.Set("Mcp-Method", headerValue(m.Method()))
	name := m.Params().Get("name", "uri", "taskId")
	if name.IsString() {
		header.Set("Mcp-Name", headerValue(name.String()))
	}
	if m.Method() != "tools/call" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, mirror := range s.mirrors[name.String()] {
		argument := m.Params().Get("arguments")
		for _, key := range mirror.path {
			argument = argument.Get(key)
		}
		if argument.IsString() {
			header.Set(mirror.header, headerValue(argument.String()))
		} else if argument.Exists() && !argument.IsObject() && !argument.IsArray() {
			header.Set(mirror.header, string(argument.Raw()))
		}
	}
}

// headerValue returns text as it is if a header can hold it, and otherwise in the
// protocol's base64 form.
func headerValue(text string) string {
	const prefix, suffix = "=?base64?", "?="
	printable := !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	looksEncoded := strings.HasPrefix(text, prefix) && strings.HasSuffix(text, suffix)
	if printable && !looksEncoded && text == strings.TrimSpace(text) {
		return text
	}
	return prefix + base64.StdEncoding.EncodeToString([]byte(text)) + suffix
}
