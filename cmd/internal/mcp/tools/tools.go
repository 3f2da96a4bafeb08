// Package tools is the set of tools that Pannier gives a model, in the terms of
// the Model Context Protocol. A set is bound to one tenant and one scope. It can
// be listed and called directly, or served as an MCP server.
//
// The package knows nothing of HTTP, tokens or bounds on load. It imports the
// library and the MCP SDK, and nothing of the service.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/modeltool"
	"github.com/pannier/pannier/query"
	"github.com/pannier/pannier/spill"
)

// The tools' usual names.
const (
	ReadName  = "read_spill"
	GrepName  = "grep_spill"
	ListName  = "list_spills"
	QueryName = "query_spill"
	ViewName  = "view_attachment"
)

// DefaultSearchTimeout is the default of [Options.SearchTimeout].
const DefaultSearchTimeout = 30 * time.Second

// Options set up a [Set]. The zero value gives the defaults.
type Options struct {
	// SearchTimeout bounds one call of any spill tool, and QueryLimits one of jq.
	SearchTimeout time.Duration
	QueryLimits   query.Limits

	// Rename, if it is set, gives each tool its name, from its usual one. The
	// tools' descriptions and replies then use those names too.
	Rename func(usual string) string

	// AfterCall, if it is set, is told of every call. The error is nil if the call
	// succeeded. Its cause, which the model never sees, is for the log.
	AfterCall func(tool string, err error)
}

func (o Options) name(usual string) string {
	if o.Rename == nil {
		return usual
	}
	return o.Rename(usual)
}

// Spills returns the tenant's spill store, with notices that name the tools as a
// set with these options does. Whatever spills output beside a set should use it.
func (o Options) Spills(p *pannier.Pannier) *spill.Store {
	return p.Spills().WithToolNames(spill.ToolNames{
		Read: o.name(ReadName), Grep: o.name(GrepName), List: o.name(ListName), Query: o.name(QueryName),
	})
}

// A Tool is one function that a model can call.
type Tool struct {
	Name, Description string
	InputSchema       json.RawMessage

	run       func(ctx context.Context, arguments json.RawMessage) ([]mcp.Content, error)
	afterCall func(tool string, err error)
}

// Definition returns the tool's entry in a reply to tools/list.
func (t Tool) Definition() *mcp.Tool {
	return &mcp.Tool{
		Name: t.Name, Description: t.Description, InputSchema: t.InputSchema,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, OpenWorldHint: new(false)},
	}
}

// Call runs the tool on the model's arguments. The result is never nil, and is
// always fit to give the model: if there is an error, the result explains it.
func (t Tool) Call(ctx context.Context, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	content, err := t.run(ctx, arguments)
	if err != nil {
		content = []mcp.Content{&mcp.TextContent{Text: modeltool.ErrorReply(err)}}
	}
	if t.afterCall != nil {
		t.afterCall(t.Name, err)
	}
	return &mcp.CallToolResult{Content: content, IsError: err != nil}, err
}

// A Set is all the tools. They are safe for concurrent use. They change nothing,
// except that they renew what they read.
type Set []Tool

// New returns the tools that reach a tenant's attachments and a scope's spills.
// It is cheap enough to call for each request.
func New(p *pannier.Pannier, scope spill.Scope, o Options) Set {
	var set Set
	timeout := cmp.Or(o.SearchTimeout, DefaultSearchTimeout)
	spills := o.Spills(p)
	for _, tool := range append(spills.Tools(scope), query.New(spills, o.QueryLimits).Tool(scope)) {
		run := func(ctx context.Context, arguments json.RawMessage) ([]mcp.Content, error) {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			reply, err := tool.Call(ctx, arguments)
			return []mcp.Content{&mcp.TextContent{Text: reply}}, ExplainTimeout(err, timeout)
		}
		set = append(set, Tool{tool.Name, tool.Description, tool.InputSchema, run, o.AfterCall})
	}
	view := p.Histories().ViewTool()
	view.Name = o.name(ViewName)
	show := func(ctx context.Context, arguments json.RawMessage) ([]mcp.Content, error) {
		shown, caption, err := view.Call(ctx, arguments)
		return []mcp.Content{&mcp.ImageContent{Data: shown.Data, MIMEType: shown.MediaType}, &mcp.TextContent{Text: caption}}, err
	}
	return append(set, Tool{view.Name, view.Description, view.InputSchema, show, o.AfterCall})
}

// Find returns the tool of a name.
func (s Set) Find(name string) (Tool, bool) {
	i := slices.IndexFunc(s, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		return Tool{}, false
	}
	return s[i], true
}

// Timeout is the code of work that ran out of time.
const Timeout errcode.Code = "TIMEOUT"

// ExplainTimeout gives a code and advice to the bare error of a search that
// passed its time limit. It returns any other error as it is.
func ExplainTimeout(err error, limit time.Duration) error {
	if errcode.Of(err) == "" && errors.Is(err, context.DeadlineExceeded) {
		return errcode.New(Timeout, "the call took more than %v; in a search, put some plain text in the pattern, or start from a later offset", limit)
	}
	return err
}
