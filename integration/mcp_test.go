package integration_test

import (
	"bytes"
	"encoding/json"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
)

// mcpScript is the input of mcpwrap/calls.mjs.
type mcpScript struct {
	URL     string    `json:"url,omitempty"`
	Token   string    `json:"token,omitempty"`
	Command string    `json:"command,omitempty"`
	Args    []string  `json:"args,omitempty"`
	Calls   []mcpCall `json:"calls"`
}

type mcpCall struct {
	Name      string            `json:"name"`
	Arguments map[string]string `json:"arguments,omitempty"`
}

type mcpResult struct {
	IsError bool
	Content []struct {
		Text, MIMEType string
		Data           []byte
	}
}

func serviceMCP(t *testing.T, s service) {
	testserver.Slow(t, "it needs packages from npm")
	node := testserver.Need(t, "node")
	if _, err := os.Stat("mcpwrap/node_modules"); err != nil {
		testserver.Skip(t, "the MCP client is not installed; run `npm ci` in integration/mcpwrap")
	}
	c, _ := s.replica()
	c.token = s.token("mcp-sibling")
	siblings, err := c.spill([]byte("private"))
	must(t, err)
	c.token = s.token("mcp-parent")
	parents, err := c.spill([]byte("one\nthe needle 图\n"))
	must(t, err)
	wide, err := c.attach(testimage.PNG(4000, 10, 1))
	must(t, err)
	calls := []mcpCall{
		{"read_spill", map[string]string{"locator": string(parents)}},
		{"grep_spill", map[string]string{"locator": string(parents), "pattern": "nee.le"}},
		{"list_spills", nil},
		{"read_spill", map[string]string{"locator": string(siblings)}},
		{"view_attachment", map[string]string{"id": string(wide.ID)}},
	}
	want := []string{"one\nthe needle 图", "2:the needle 图", string(parents), "Error SPILL_FORBIDDEN", "4000x10"}

	const as = "mcp-child,mcp-parent"
	for transport, script := range map[string]mcpScript{
		"stdio": {Command: s.program, Args: []string{"mcp", "--as", as}, Calls: calls},
		"HTTP":  {URL: c.url + "/mcp", Token: s.token(as, "--rights", "read"), Calls: calls},
	} {
		input, err := json.Marshal(script)
		must(t, err)
		cmd := s.command(node, "mcpwrap/calls.mjs")
		cmd.Stdin = bytes.NewReader(input)
		var seen struct {
			Server  string
			Tools   []struct{ Annotations struct{ ReadOnlyHint bool } }
			Results []mcpResult
			Faults  []string
		}
		must(t, json.Unmarshal([]byte(serviceOutput(t, cmd)), &seen))
		if len(seen.Faults) > 0 || seen.Server != "pannier" || len(seen.Tools) != 5 || len(seen.Results) != len(calls) {
			t.Fatalf("%s: the client saw %+v", transport, seen)
		}
		for i, tool := range seen.Tools {
			if !tool.Annotations.ReadOnlyHint {
				t.Errorf("%s: tool %d is not marked read-only", transport, i)
			}
		}
		for i, result := range seen.Results {
			if text := result.Content[len(result.Content)-1].Text; !strings.Contains(text, want[i]) || result.IsError != strings.HasPrefix(want[i], "Error") {
				t.Errorf("%s: %s said %q, failed %t", transport, calls[i].Name, text, result.IsError)
			}
		}
		shown := seen.Results[slices.Index(want, "4000x10")].Content[0]
		if size, err := png.DecodeConfig(bytes.NewReader(shown.Data)); err != nil || size.Width != 2000 || shown.MIMEType != "image/png" {
			t.Errorf("%s: the image is %s, %d wide: %v", transport, shown.MIMEType, size.Width, err)
		}
	}
}
