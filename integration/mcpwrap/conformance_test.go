//go:build unix

package mcpwrap

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pannier/pannier/internal/testing/testserver"
)

// conformanceServer is the server that the Go SDK runs the suite against.
const conformanceServer = "github.com/modelcontextprotocol/go-sdk/conformance/everything-server"

func overHTTP(t *testing.T, server ...string) string {
	return serve(t, func(port string) []string { return append(server, "-http=127.0.0.1:"+port) })
}

// checksPassed runs the suite against a stdio server, and says of each check whether it passed.
func checksPassed(t *testing.T, server []string) map[string]bool {
	dir := t.TempDir()
	// The suite's exit status is a failure if any check fails, which some do bare too.
	out, _ := command(node(t, "node_modules/.bin/conformance", "server", "--suite=all", "--url", bridged(t, server), "-o", dir)).CombinedOutput()
	if strings.Contains(string(out), "export named 'globSync'") {
		testserver.Skip(t, "the conformance suite needs Node 22 or later; run scripts/install-tools")
	}
	files, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("the suite wrote no results: %.3000s", out)
	}
	passed := map[string]bool{}
	for _, file := range files {
		var checks []struct{ ID, Status string }
		text, err := os.ReadFile(file)
		must(t, err)
		must(t, json.Unmarshal(text, &checks))
		for _, check := range checks {
			if check.Status != "INFO" {
				passed[check.ID] = check.Status == "SUCCESS"
			}
		}
	}
	return passed
}

func TestWhatConformsBareConformsWrapped(t *testing.T) {
	w, server := newWrapper(t), build(t, conformanceServer)
	var want []string
	for check, passed := range checksPassed(t, []string{server}) {
		if passed {
			want = append(want, check)
		} else {
			t.Logf("%s does not pass bare", check)
		}
	}
	if t.Logf("%d checks pass bare", len(want)); len(want) < 30 {
		t.Fatal("that is too few to prove anything")
	}
	for name, wrapped := range map[string][]string{"command": w.around(server), "URL": w.at(overHTTP(t, server, "-stateless=false"))} {
		t.Run(name, func(t *testing.T) {
			passed := checksPassed(t, wrapped)
			for _, check := range want {
				if !passed[check] {
					t.Errorf("%s passes only bare", check)
				}
			}
		})
	}
}

// The suite does not cover revision 2026-07-28, so the Go SDK's client speaks it.
func TestTheStatelessRevision(t *testing.T) {
	w, server := newWrapper(t), build(t, conformanceServer)
	for name, wrapped := range map[string][]string{"command": w.around(server), "URL": w.at(overHTTP(t, server))} {
		t.Run(name, func(t *testing.T) {
			client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
			session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: command(wrapped)}, nil)
			must(t, err)
			defer session.Close()
			if version := session.InitializeResult().ProtocolVersion; version < "2026-07-28" {
				t.Fatalf("the two sides agreed on %s", version)
			}
			_, err = session.ListTools(t.Context(), nil)
			must(t, err)
			for _, c := range []struct {
				tool, want string
				arguments  map[string]any
			}{
				{"test_image_content", "[Image sha256:", nil},
				{"test_x_mcp_header", "Zürich", map[string]any{"region": "Zürich"}},
				{"list_spills", "Spills in all", nil},
			} {
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: c.tool, Arguments: c.arguments})
				must(t, err)
				if text, _ := json.Marshal(result); result.IsError || !strings.Contains(string(text), c.want) {
					t.Errorf("%s returned %s", c.tool, text)
				}
			}
		})
	}
}
