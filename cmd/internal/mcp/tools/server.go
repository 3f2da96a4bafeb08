package tools

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const instructions = `Long tool output is saved under a spill:// locator, and you see only a preview. ` +
	`Search it with grep_spill, read it with read_spill, and run jq on JSON or CSV with query_spill. ` +
	`list_spills finds locators that you no longer have. view_attachment shows an image by its sha256: id.`

// Server returns an MCP server that has these tools and no others. Their calls
// run in ctx, as well as in the SDK's own context: the SDK does not end a call
// when its client leaves.
func (s Set) Server(ctx context.Context, version string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "pannier", Version: version}, &mcp.ServerOptions{
		Instructions: instructions,
		// The tools never change, so no client need hold a stream open to hear of it.
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range s {
		server.AddTool(tool.Definition(), func(sdkCtx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(sdkCtx, cancel)()
			result, _ := tool.Call(ctx, request.Params.Arguments) // the result explains a failure to the model
			return result, nil
		})
	}
	return server
}
