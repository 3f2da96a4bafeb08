package wrap

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

// An audience is who reads the result of a call. Only a model can do anything with
// a notice. A program would take it for the data, and give a wrong answer.
type audience int

const (
	model          audience = iota
	modelAndWidget          // an app's widget reads the structuredContent
	program
)

// audiences works out the audience of each call, from what the client and the
// server have said. It is safe for concurrent use.
type audiences struct {
	keepTools []string

	mu         sync.Mutex
	allScripts bool                // any call of the client's may come from a script
	ofTool     map[string]audience // by name
	ofTask     map[string]audience // by id; only tasks that are not for the model alone
}

func newAudiences(keepTools []string) *audiences {
	return &audiences{keepTools: keepTools, ofTool: map[string]audience{}, ofTask: map[string]audience{}}
}

// of returns the audience of the response to a client's request, or of a server's
// notification about a task.
func (a *audiences) of(m wire.Message) audience {
	a.mu.Lock()
	defer a.mu.Unlock()
	params, meta := m.Params(), m.Params().Get("_meta")
	for _, client := range []jsonindex.Value{params.Get("clientInfo"), meta.Get("io.modelcontextprotocol/clientInfo")} {
		a.allScripts = a.allScripts || hidesScripts(client.Get("name").String())
	}
	tool := params.Get("name").String()
	switch {
	case a.allScripts, slices.Contains(a.keepTools, "*"):
		return program
	case strings.HasPrefix(meta.Get("callId").String(), "exec-"): // Codex's mark on a script's call
		return program
	case m.Method() != "tools/call":
		return a.ofTask[params.Get("taskId").String()]
	case slices.Contains(a.keepTools, tool):
		return program
	}
	return a.ofTool[tool]
}

// hidesScripts reports whether a client calls tools from scripts, and does not mark
// those calls. For their models, these agents save and shorten long results themselves.
func hidesScripts(client string) bool {
	codeMode, _ := strconv.ParseBool(cmp.Or(os.Getenv("OPENCODE_EXPERIMENTAL_CODE_MODE"), os.Getenv("OPENCODE_EXPERIMENTAL")))
	return client == "pi" || client == "opencode" && codeMode
}

// learn takes note of the tools that a result lists, or of the task that it starts.
func (a *audiences) learn(req request, result jsonindex.Value) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch req.method {
	case "tools/list":
		for tool := range result.Get("tools").Children() {
			a.ofTool[tool.Get("name").String()] = declaredIn(tool.Get("_meta"))
		}
	case "tools/call":
		// The revisions of the protocol differ in where the id stands.
		for _, id := range []jsonindex.Value{result.Get("taskId"), result.Get("task").Get("taskId")} {
			if id.String() != "" && req.audience != model {
				a.ofTask[id.String()] = req.audience
			}
		}
	}
}

// declaredIn reads a tool's metadata, as MCP Apps and OpenAI's Apps SDK write it.
func declaredIn(meta jsonindex.Value) audience {
	visibility := meta.Get("ui").Get("visibility")
	modelCalls := slices.ContainsFunc(slices.Collect(visibility.Children()), func(v jsonindex.Value) bool { return v.String() == "model" })
	switch {
	case visibility.IsArray() && !modelCalls, meta.Get("openai/visibility").String() == "private":
		return program
	case meta.Get("ui").Get("resourceUri").Exists(), meta.Get("ui/resourceUri", "openai/outputTemplate").Exists():
		return modelAndWidget
	}
	return model
}
