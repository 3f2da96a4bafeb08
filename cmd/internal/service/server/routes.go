package server

import (
	"net/http"

	"github.com/pannier/pannier/cmd/internal/service/token"
)

// public marks a route that needs no token.
const public token.Right = ""

// A route is one operation of openapi.yaml. A test keeps the two in step.
type route struct {
	pattern    string
	right      token.Right
	handle     func(*call) error
	parameters []string // of the query
}

var routes = []route{
	{"POST /v1/stow", token.Write, stow, []string{"keepText", "keepTools", "keepCalls", "threshold", "report"}},
	{"POST /v1/restore", token.Read, restore, []string{"profile", "allowMissing", "report"}},

	{"POST /v1/attachments", token.Write, attach, []string{"charset", "shared"}},
	{"GET /v1/attachments", token.Read, listAttachments, []string{"limit", "after"}},
	{"GET /v1/attachments/{id}", token.Read, getAttachment, nil},
	{"DELETE /v1/attachments/{id}", token.Erase, eraseAttachment, nil},
	{"POST /v1/links", token.Read, makeLinks, nil},
	{"GET /v1/links/{link}", public, followLink, nil},

	{"POST /v1/spills", token.Write, saveSpill, []string{"threshold", "charset"}},
	{"GET /v1/spills", token.Read, listSpills, []string{"limit", "after"}},
	{"GET /v1/spills/search", token.Read, searchSession, sessionSearchParameters},
	{"DELETE /v1/spills/{ns}", token.Erase, eraseSession, nil},
	{"GET /v1/spills/{ns}/{id}", token.Read, getSpill, nil},
	{"DELETE /v1/spills/{ns}/{id}", token.Erase, eraseSpill, nil},
	{"GET /v1/spills/{ns}/{id}/page", token.Read, pageSpill, []string{"line", "offset", "tail", "lines", "maxBytes", "forModel"}},
	{"GET /v1/spills/{ns}/{id}/search", token.Read, searchSpill, searchParameters},
	{"GET /v1/spills/{ns}/{id}/query", token.Read, querySpill, queryParameters},

	{"GET /v1/tools", token.Read, listTools, []string{"strict"}},
	{"POST /v1/tools/{name}", token.Read, callTool, nil},
	{"POST /mcp", token.Read, serveMCP, nil},

	{"POST /v1/messages", token.Write, composeMessage, []string{"shared"}},
	{"POST /v1/prompts", token.Read, buildPrompt, nil},

	{"POST /v1/keep", token.Write, keep, nil},
	{"POST /v1/adopt", token.Write, adopt, nil},
	{"DELETE /v1/sessions/{ns}", token.Erase, eraseSession, nil},
	{"GET /v1/sessions/{ns}/export", token.Read, exportSession, nil},
	{"GET /v1/tenants/{tenant}/export", token.ExportTenant, exportTenant, nil},
	{"GET /v1/usage", token.Read, showUsage, nil},
	{"DELETE /v1/tenants/{tenant}", token.EraseTenant, eraseTenant, nil},
	{"GET /v1/limits", token.Read, showLimits, nil},

	{"GET /healthz", public, live, nil},
	{"GET /readyz", public, ready, nil},
	{"GET /metrics", public, serveMetrics, nil},
	{"GET /openapi.json", public, serveOpenAPI, nil},
}

// newMux routes requests to their handlers. Each carries its [call] in its context.
func newMux() *http.ServeMux {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.HandleFunc(route.pattern, func(_ http.ResponseWriter, r *http.Request) {
			c := r.Context().Value(callKey{}).(*call)
			c.request, c.route = r, route.pattern
			c.err = c.run(route)
		})
	}
	return mux
}
