package wrap

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/mcp/tools"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/shrink"
	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
	"github.com/pannier/pannier/internal/base/jsonindex"
)

const (
	// clashPrefix goes before the name of a tool of Pannier's that the server uses too.
	clashPrefix = "pannier_"

	methodNotFound = "-32601" // JSON-RPC's error code
)

// ownTools are the tools that Pannier adds to the server's.
type ownTools struct {
	stores  *pannier.Pannier
	options Options
	// serverNames has every name that the server has ever listed. None is
	// forgotten, so a name that a notice has used changes as seldom as it can.
	// Only the goroutine that reads from the server uses it.
	serverNames   map[string]bool
	serverHasNone atomic.Bool // the server has declared no tools capability
	named         atomic.Pointer[namedTools]
}

// namedTools is all that depends on the tools' names.
type namedTools struct {
	set      tools.Set
	shrinker shrink.Shrinker
}

func newOwnTools(stores *pannier.Pannier, o Options) *ownTools {
	t := &ownTools{stores: stores, options: o, serverNames: map[string]bool{}}
	t.chooseNames()
	return t
}

func (t *ownTools) chooseNames() {
	o, taken := t.options, maps.Clone(t.serverNames)
	o.Tools.Rename = func(name string) string {
		for taken[name] {
			name = clashPrefix + name
		}
		return name
	}
	spills := o.Tools.Spills(t.stores)
	t.named.Store(&namedTools{tools.New(t.stores, o.Scope, o.Tools), shrink.Shrinker{
		Spills: spills, Histories: t.stores.Histories().With(t.stores.Attachments(), spills), Scope: o.Scope,
		ViewTool: o.Tools.Rename(tools.ViewName), Log: o.Log,
	}})
}

func (t *ownTools) shrinker() shrink.Shrinker { return t.named.Load().shrinker }

// answerer returns the function that gives a request's result, or nil if the
// request is for the server.
func (t *ownTools) answerer(m wire.Message) func(context.Context) string {
	stateless := m.StatelessVersion() != ""
	if m.Method() == "tools/list" && t.serverHasNone.Load() {
		return func(context.Context) string { return t.listAlone(stateless) }
	}
	tool, found := t.named.Load().set.Find(m.Params().Get("name").String())
	if m.Method() != "tools/call" || !found {
		return nil
	}
	return func(ctx context.Context) string {
		result, _ := tool.Call(ctx, m.Params().Get("arguments").Raw()) // the result explains a failure to the model
		text := toJSON(result)
		if stateless {
			return `{"resultType":"complete",` + strings.TrimPrefix(text, "{")
		}
		return text
	}
}

// advertise returns the edits that make a response tell of Pannier's tools.
func (t *ownTools) advertise(req request, response wire.Message) []jsonindex.Edit {
	result := response.Get("result")
	switch req.method {
	case "initialize", "server/discover":
		if capabilities := result.Get("capabilities"); capabilities.IsObject() {
			hasNone := !capabilities.Get("tools").Exists()
			t.serverHasNone.Store(hasNone)
			if hasNone {
				return []jsonindex.Edit{capabilities.Replace(wire.With(capabilities, wire.Members{"tools": "{}"}))}
			}
		}
	case "tools/list":
		if result.IsObject() {
			return []jsonindex.Edit{result.Replace(t.extendPage(result, req.audience))}
		}
		// A stateless client may ask for tools without asking for capabilities first.
		if string(response.Get("error").Get("code").Raw()) == methodNotFound {
			return []jsonindex.Edit{response.Replace(wire.With(response.Value, wire.Members{"error": "", "result": t.listAlone(req.stateless)}))}
		}
	}
	return nil
}

// extendPage rewrites one page of the server's tools. Pannier's follow the last
// page, since only then are all clashes known.
//
// A tool loses its outputSchema. A client rejects a result that does not match
// it, and no notice could match every schema. It stays for a client that is a program,
// whose results are never replaced.
func (t *ownTools) extendPage(page jsonindex.Value, client audience) string {
	var listed []string
	for tool := range page.Get("tools").Children() {
		t.serverNames[tool.Get("name").String()] = true
		if tool.Get("outputSchema").Exists() && client != program {
			listed = append(listed, wire.With(tool, wire.Members{"outputSchema": ""}))
		} else {
			listed = append(listed, string(tool.Raw()))
		}
	}
	t.chooseNames()
	if page.Get("nextCursor").String() == "" {
		listed = append(listed, t.definitions()...)
	}
	return wire.With(page, wire.Members{"tools": wire.Array(listed)})
}

// listAlone returns the result of tools/list for a server that has no tools.
func (t *ownTools) listAlone(stateless bool) string {
	required := ""
	if stateless {
		required = `,"resultType":"complete","ttlMs":0,"cacheScope":"private"`
	}
	return fmt.Sprintf(`{"tools":%s%s}`, wire.Array(t.definitions()), required)
}

func (t *ownTools) definitions() (listed []string) {
	for _, tool := range t.named.Load().set {
		listed = append(listed, toJSON(tool.Definition()))
	}
	return listed
}

func toJSON[T any](v T) string {
	text, _ := json.Marshal(v) // the SDK's own types always encode
	return string(text)
}
