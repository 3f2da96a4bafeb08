package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/pannier/pannier/spill"
)

var (
	screenshot = flag.String("screenshot", "screenshot.png", "the file that the screenshot tool returns")
	build      = flag.String("build", "make", "the shell command that the build tool runs")
)

// A toolbox is the host's own two tools, and these of Pannier's. The host's
// tools know nothing of Pannier: they return all that they have.
type toolbox []spill.Tool

func (t toolbox) declarations() (declared []anthropic.ToolUnionParam) {
	noArguments := json.RawMessage(`{"type":"object","properties":{}}`)
	for _, tool := range append(toolbox{
		{Name: "screenshot", Description: "Take a screenshot of the whole page.", InputSchema: noArguments},
		{Name: "build", Description: "Build the project.", InputSchema: noArguments},
	}, t...) {
		declared = append(declared, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.InputSchema),
		}})
	}
	return declared
}

func (t toolbox) call(ctx context.Context, id, name string, arguments json.RawMessage) anthropic.ContentBlockParamUnion {
	switch name {
	case "screenshot":
		image, err := imageFile(*screenshot)
		if err != nil {
			return anthropic.NewToolResultBlock(id, err.Error(), true)
		}
		return anthropic.ContentBlockParamUnion{OfToolResult: &anthropic.ToolResultBlockParam{
			ToolUseID: id, Content: []anthropic.ToolResultBlockParamContentUnion{{OfImage: image}},
		}}
	case "build":
		// The output matters most when the command fails.
		cmd := exec.CommandContext(ctx, "sh", "-c", *build)
		output, err := cmd.CombinedOutput()
		return anthropic.NewToolResultBlock(id, fmt.Sprintf("%s\n[%v]", output, cmd.ProcessState), err != nil)
	}
	for _, tool := range t {
		if tool.Name == name {
			reply, err := tool.Call(ctx, arguments) // the reply explains any error
			return anthropic.NewToolResultBlock(id, reply, err != nil)
		}
	}
	return anthropic.NewToolResultBlock(id, "There is no such tool.", true)
}

func imageFile(path string) (*anthropic.ImageBlockParam, error) {
	data, err := os.ReadFile(path)
	return anthropic.NewImageBlockBase64(http.DetectContentType(data), base64.StdEncoding.EncodeToString(data)).OfImage, err
}
