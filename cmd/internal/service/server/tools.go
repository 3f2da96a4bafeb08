package server

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/modeltool"
	"github.com/pannier/pannier/internal/text/bom"
)

func (c *call) tools() tools.Set {
	return tools.New(c.stores, c.grant.Scope, tools.Options{SearchTimeout: c.config.SearchTimeout, QueryLimits: queryLimits(c.config), AfterCall: c.recordTool})
}

// reserveForTool waits for what the named tool needs. Waiting before the call makes
// overload a 503, which a client retries, and not a result, which a model reads.
func (c *call) reserveForTool(name string) error {
	switch name {
	case tools.GrepName, tools.ListName:
		return c.reserve(scanLane, 0)
	case tools.QueryName:
		return c.reserveQuery()
	case tools.ViewName:
		return c.reserve(mediaLane, c.attachments.Limits().MaxBytes) // the attachment's size is not known yet
	}
	return c.reserve(quickLane, 0)
}

type toolDefinition struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

func listTools(c *call) error {
	strict := c.parameters.flag("strict")
	var definitions []toolDefinition
	for _, tool := range c.tools() {
		d := toolDefinition{tool.Name, tool.Description, tool.InputSchema}
		if strict {
			d.InputSchema = modeltool.Strict(d.InputSchema)
		}
		definitions = append(definitions, d)
	}
	return sendJSON(c, definitions, c.parameters.err)
}

// toolResult is MCP's result, with the code of a failure for the host's own use.
type toolResult struct {
	Content []mcp.Content `json:"content"`
	IsError bool          `json:"isError"`
	Code    errcode.Code  `json:"code,omitempty"`
}

func callTool(c *call) error {
	tool, ok := c.tools().Find(c.request.PathValue("name"))
	if !ok {
		return errcode.New(problem.UnknownRoute, "there is no such tool; GET /v1/tools lists them")
	}
	arguments, err := c.readSmall()
	if err != nil {
		return err
	}
	if err := c.reserveForTool(tool.Name); err != nil {
		return err
	}
	result, err := tool.Call(c.ctx, bom.Bytes(arguments))
	return sendJSON(c, toolResult{result.Content, result.IsError, errcode.Of(err)}, nil)
}

func serveMCP(c *call) error {
	if err := c.origins.Check(c.request); err != nil {
		return errcode.New(problem.Forbidden, "a web page of another origin may not use /mcp; call it from a server, or name the origin with --cors-origin")
	}
	request, err := c.readSmall()
	if err != nil {
		return err
	}
	if bytes.HasPrefix(bytes.TrimSpace(request), []byte("[")) {
		return errcode.New(problem.BadRequest, "JSON-RPC batches are not taken; send one message in each request")
	}
	if err := c.reserveForTool(calledTool(request)); err != nil {
		return err
	}
	c.request.Body = io.NopCloser(bytes.NewReader(request))
	server := c.tools().Server(c.ctx, c.config.Version)
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true,
		// This check guards servers that take no token against DNS rebinding. Here such
		// a page has no token to send, and the check would refuse a local reverse proxy.
		DisableLocalhostProtection: true,
	}).ServeHTTP(c.reply, c.request)
	return nil
}

// calledTool returns the name of the tool that a JSON-RPC message calls, if any.
// It uses maps, which match field names exactly, as the SDK does.
func calledTool(request []byte) (name string) {
	var message, params map[string]json.RawMessage
	// The SDK reports a malformed message.
	_ = json.Unmarshal(request, &message)
	_ = json.Unmarshal(message["params"], &params)
	_ = json.Unmarshal(params["name"], &name)
	return name
}
