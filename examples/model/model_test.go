package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testimage"
)

func post(path, body string) (int, string) {
	reply := httptest.NewRecorder()
	newHandler().ServeHTTP(reply, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return reply.Code, reply.Body.String()
}

func imageBlock(mediaType string, data []byte) string {
	return fmt.Sprintf(`{"type":"image","source":{"type":"base64","media_type":%q,"data":%q}}`, mediaType, base64.StdEncoding.EncodeToString(data))
}

func user(blocks ...string) string {
	return `{"role":"user","content":[` + strings.Join(blocks, ",") + `]}`
}

func TestMessagesAreRefusedAsAnthropicDocuments(t *testing.T) {
	png, wide := testimage.PNG(8, 8, 1), imageBlock("image/png", testimage.PNG(2001, 1, 1))
	small, text := imageBlock("image/png", png), `{"type":"text","text":"hi"}`
	pdf := `{"type":"document","source":{"data":"` + base64.StdEncoding.EncodeToString([]byte("%PDF-1.4 /Type /Pages /Type /Page /Type/Page")) + `"}}`
	call := user(text) + `,{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"build","input":{}}]},`
	result := func(content string) string {
		return `{"type":"tool_result","tool_use_id":"a","content":` + content + `}`
	}
	for messages, want := range map[string]string{
		user(wide, text):                                                  "I see 1 images (2001x1)",
		call + user(result(`"a.c: error: x"`)):                            "failed with: a.c: error: x",
		user(imageBlock("image/jpeg", png)):                               "but it is image/png",
		user(imageBlock("image/png", png[:60])):                           "could not process",
		user(imageBlock("image/png", make([]byte, 8<<20))):                "10 MB maximum",
		user(imageBlock("image/png", testimage.PNG(8001, 1, 1))):          "8000 pixels",
		user(strings.Repeat(small+",", 20) + wide):                        "2000 pixels",
		user(strings.Repeat(small+",", 100) + small):                      "101 images",
		user(`{"type":"image","source":{"data":"attachment://sha256/"}}`): "invalid base64",
		user(`{"type":"document","source":{"data":"attachment://"}}`):     "not a PDF",
		user(strings.Repeat(pdf+",", 50) + pdf):                           "102 pages",
		user(`{"type":"text","text":" "}`):                                "blank",
		call + user(text):                                                 "not followed by its result",
		call + user(text, result(`"x"`)):                                  "not followed by its result",
		user(result(`"x"`)):                                               "no such tool call",
		call + user(result(`[`+imageBlock("image/gif", png)+`]`)):         "but it is image/png",
		call + user(result(`"`+strings.Repeat("x", 900_000)+`"`)):         "prompt is too long",
		user(`"` + strings.Repeat("x", 32_000_000) + `"`):                 "request_too_large",
	} {
		status, reply := post("/v1/messages", `{"messages":[`+messages+`]}`)
		if !strings.Contains(reply, want) || (status == http.StatusOK) != strings.Contains(reply, "I see") {
			t.Errorf("%.100s: status %d, %s; want %q", messages, status, reply, want)
		}
	}
}

func TestResponsesFollowTheScript(t *testing.T) {
	spilled := "spill://s/" + strings.Repeat("0", 64)
	input := `{"role":"user","content":"Why?"}`
	pair := func(id, tool, output string) string {
		return fmt.Sprintf(`,{"type":"function_call","call_id":%q,"name":%q},{"type":"function_call_output","call_id":%[1]q,"output":%[3]s}`, id, tool, output)
	}
	for _, step := range []struct{ added, want string }{
		{"", `"name":"screenshot"`},
		{pair("a", "screenshot", `[{"type":"input_image","image_url":"data:image/png;base64,`+base64.StdEncoding.EncodeToString(testimage.PNG(8, 6, 1))+`"}]`), `"name":"build"`},
		{pair("b", "build", `"`+spilled+`"`), spilled},
		{pair("c", "grep_spill", `"7:a.c: error: x\n"`), "I see 1 images (8x6). The build failed with: a.c: error: x"},
		{`,{"role":"user","content":"Again?"}`, `"name":"grep_spill"`},
		{`,{"type":"function_call","call_id":"d","name":"grep_spill"}`, "not followed by its result"},
		{`,{"role":"user","content":[{"type":"input_image","image_url":"attachment://sha256/"}]}`, "is invalid"},
	} {
		input += step.added
		if _, reply := post("/v1/responses", `{"tools":[{"name":"screenshot"},{"name":"build"},{"name":"grep_spill"}],"input":[`+input+`]}`); !strings.Contains(reply, step.want) {
			t.Errorf("after %.100s: %s; want %s", step.added, reply, step.want)
		}
	}
}
