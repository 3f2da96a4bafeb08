package server

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
)

func (c client) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+c.token)
	return c.http.Transport.RoundTrip(r)
}

func connect(t testing.TB, transport mcp.Transport) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	must(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

func (c client) mcp() *mcp.ClientSession {
	return connect(c.t, &mcp.StreamableClientTransport{Endpoint: "http://" + c.address + "/mcp", HTTPClient: &http.Client{Transport: c}})
}

// callTool returns the last block of a tool's result, which is always text.
func callMCP(t testing.TB, session *mcp.ClientSession, name string, arguments map[string]string) (text string, failed bool) {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	must(t, err)
	return result.Content[len(result.Content)-1].(*mcp.TextContent).Text, result.IsError
}

func TestMCPNeedsNoSessionAndRefusesWithProblems(t *testing.T) {
	r := start(t, Config{})
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_spills"}}`
	send := func(body string, headers ...string) response {
		return r.do("POST /mcp", []byte(body), append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...)...)
	}
	if reply := send(list, "Mcp-Session-Id", "from-another-replica").ok(); !bytes.Contains(reply.body, []byte("Spills in all: 0")) || reply.header.Get("Mcp-Session-Id") != "" {
		t.Errorf("got %v %s", reply.header, reply.body)
	}
	proxied := r.request("POST /mcp", []byte(list), "Content-Type", "application/json", "Accept", "*/*")
	proxied.Host = "pannier.example"
	reply, err := r.http.Do(proxied)
	must(t, err)
	defer reply.Body.Close()
	read(t, reply).ok()

	send(list, "Origin", "https://elsewhere.example").refused(403, problem.Forbidden)
	send(list, "Content-Type", "text/plain").refused(415, problem.UnsupportedBody)
	send(list, "Accept", "text/html").refused(400, problem.BadRequest)
	send("{").refused(400, problem.BadRequest)
	send(" ["+list+"]").refused(400, problem.BadRequest)
	send(list+strings.Repeat(" ", maxSmallBytes)).refused(413, problem.RequestTooLarge)
	r.store.Before = failWith(errcode.StoreDenied)
	if body := string(send(list).ok().body); !strings.Contains(body, "STORE_DENIED") || strings.Contains(body, bucketName) || !strings.Contains(r.log.String(), bucketName) {
		t.Errorf("a denial gave %s, and logged %s", body, r.log)
	}
}

type httpResult struct {
	IsError bool
	Code    errcode.Code
	Content []struct {
		Type, Text string
		Data       []byte
	}
}

func TestTheToolsAreTheSameOverPlainHTTP(t *testing.T) {
	r := start(t, Config{})
	mine, siblings, image := r.spill([]byte("one\nneedle\n")), r.as("acme", "sibling", token.Write).spill([]byte("private")), r.attach(png)
	child := r.as("acme", "child,s", token.Read)
	session := child.mcp()
	listed, strict := decode[[]toolDefinition](child.get("/v1/tools")), decode[[]toolDefinition](child.get("/v1/tools?strict"))
	overMCP, err := session.ListTools(t.Context(), nil)
	must(t, err)
	for i, d := range listed {
		same := func(tool *mcp.Tool) bool { return tool.Name == d.Name && tool.Description == d.Description }
		if len(listed) != len(overMCP.Tools) || !slices.ContainsFunc(overMCP.Tools, same) || !json.Valid(d.InputSchema) ||
			!bytes.Contains(strict[i].InputSchema, []byte(`"additionalProperties":false`)) {
			t.Errorf("%s is listed as %s and %s", d.Name, d.InputSchema, strict[i].InputSchema)
		}
	}

	want, _ := callMCP(t, session, "grep_spill", map[string]string{"locator": string(mine), "pattern": "nee"})
	if got := decode[httpResult](child.post("/v1/tools/grep_spill", `{"locator":%q,"pattern":"nee"}`, mine)); got.IsError || got.Content[0].Text != want || !strings.Contains(want, "needle") {
		t.Errorf("got %+v, want %q", got, want)
	}
	if got := decode[httpResult](child.post("/v1/tools/view_attachment", `{"id":%q}`, image.ID)); got.Content[0].Type != "image" || !bytes.Equal(got.Content[0].Data, png) {
		t.Errorf("a view gave %.200v", got)
	}
	if got := decode[httpResult](child.do("POST /v1/tools/list_spills", nil)); !strings.Contains(got.Content[0].Text, string(mine)) {
		t.Errorf("a call with no body gave %+v", got)
	}
	if got := decode[httpResult](child.post("/v1/tools/read_spill", `{"locator":%q}`, siblings)); !got.IsError || got.Code != errcode.SpillForbidden {
		t.Errorf("a sibling's spill gave %+v", got)
	}
	child.post("/v1/tools/rm", `{}`).refused(404, problem.UnknownRoute)

	callMCP(t, session, "read_spill", map[string]string{"locator": string(siblings)})
	metrics := string(r.get("/metrics").ok().body)
	if !strings.Contains(metrics, `pannier_tool_calls_total{code="SPILL_FORBIDDEN",tool="read_spill"} 2`) ||
		strings.Count(r.log.String(), `msg="tool failed" tool=read_spill code=SPILL_FORBIDDEN tenant=acme`) != 2 {
		t.Errorf("the failures are not counted or not logged:\n%s", r.log)
	}
}
