package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
)

// pi gives an extension each tool's result, and the file that holds the whole of a
// long output. It has no rules and no sandbox of its own.
var pi = agent{
	userFolder: folderFrom("PI_CODING_AGENT_DIR", ".pi/agent"), projectFolder: ".pi",
	plan: planPi, hook: hookPi,
}

func planPi(p *plan) {
	p.write("extensions/pannier.js", "// "+signature+`
import { execFile } from "node:child_process";

export default (pi) => pi.on("tool_result", (event) => event.toolName !== "bash" ? undefined : new Promise((resolve) =>
  execFile("pannier", `+quoteJSON(p.hookArgs()[1:])+`, (failed, text) => resolve(failed || !text ? undefined : { content: [{ type: "text", text }], details: {} }))
    .stdin.on("error", () => {}).end(JSON.stringify(event))));
`)
	if p.project != "" {
		p.note("pi loads %s only in a trusted project.", p.path("extensions"))
	}
}

// hookPi reads the event from stdin, and prints the notice.
func hookPi(ctx context.Context, c Call) error {
	var event struct {
		ParentToolCallID  string // set if a script made the call, which needs the output itself
		Input             struct{ Command string }
		Details           struct{ FullOutputPath string }
		StructuredContent *struct { // missing if the command timed out, or another extension has rewritten the result
			Output    string
			Truncated bool
			ExitCode  int `json:"exit_code"`
		}
	}
	if err := json.NewDecoder(c.Stdin).Decode(&event); err != nil {
		return err
	}
	result := event.StructuredContent
	if result == nil || event.ParentToolCallID != "" {
		return ErrDeclined
	}
	var output io.Reader = strings.NewReader(result.Output)
	if result.Truncated {
		f, err := os.Open(event.Details.FullOutputPath)
		if err != nil {
			return err
		}
		defer f.Close()
		output = f
	}
	notice, err := c.notice(ctx, output, event.Input.Command, result.ExitCode)
	if err == nil {
		_, err = fmt.Fprint(c.Stdout, notice)
	}
	return err
}
