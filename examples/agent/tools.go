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

	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/spill"
)

var (
	screenshot = flag.String("screenshot", "screenshot.png", "the file that the screenshot tool returns")
	build      = flag.String("build", "make", "the shell command that the build tool runs")
)

// A toolbox is the host's own two tools, and Pannier's. The host's
// tools know nothing of Pannier: they return all that they have.
type toolbox struct {
	spills []spill.Tool
	view   history.ViewTool
}

func (t toolbox) declarations() (declared []anthropic.ToolUnionParam) {
	noArguments := json.RawMessage(`{"type":"object","properties":{}}`)
	for _, tool := range append([]spill.Tool{
		{Name: "screenshot", Description: "Take a screenshot of the whole page.", InputSchema: noArguments},
		{Name: "build", Description: "Build the project.", InputSchema: noArguments},
		{Name: t.view.Name, Description: t.view.Description, InputSchema: t.view.InputSchema},
	}, t.spills...) {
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
		return imageResult(id, image, "The whole page.")
	case t.view.Name:
		shown, text, err := t.view.Call(ctx, arguments)
		if err != nil {
			return anthropic.NewToolResultBlock(id, text, true)
		}
		return imageResult(id, imageBlock(shown.Data), text)
	case "build":
		// The output matters most when the command fails.
		cmd := exec.CommandContext(ctx, "sh", "-c", *build)
		output, err := cmd.CombinedOutput()
		return anthropic.NewToolResultBlock(id, fmt.Sprintf("%s\n[%v]", output, cmd.ProcessState), err != nil)
	}
	for _, tool := range t.spills {
		if tool.Name == name {
			reply, err := tool.Call(ctx, arguments) // the reply explains any error
			return anthropic.NewToolResultBlock(id, reply, err != nil)
		}
	}
	return anthropic.NewToolResultBlock(id, "There is no such tool.", true)
}

func imageResult(id string, image *anthropic.ImageBlockParam, text string) anthropic.ContentBlockParamUnion {
	return anthropic.ContentBlockParamUnion{OfToolResult: &anthropic.ToolResultBlockParam{
		ToolUseID: id,
		Content:   []anthropic.ToolResultBlockParamContentUnion{{OfImage: image}, {OfText: &anthropic.TextBlockParam{Text: text}}},
	}}
}

func imageFile(path string) (*anthropic.ImageBlockParam, error) {
	data, err := os.ReadFile(path)
	return imageBlock(data), err
}

func imageBlock(data []byte) *anthropic.ImageBlockParam {
	return anthropic.NewImageBlockBase64(http.DetectContentType(data), base64.StdEncoding.EncodeToString(data)).OfImage
}
