package history_test

import (
	"encoding/base64"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testpdf"
)

// imagePlaces lists every place where an image can stand. The block goes in
// place of the @, and becomes the note, whose text is $TEXT, if the image is gone.
var imagePlaces = []struct{ name, preset, around, block, note, path string }{
	{
		"Anthropic", "anthropic", `{"model":"m","messages":[{"role":"user","content":[@]}]}`,
		`{"type":"image","source":{"type":"base64","media_type":"$TYPE","data":"$DATA"},"cache_control":{"type":"ephemeral"}}`,
		`{"type":"text","text":$TEXT,"cache_control":{"type":"ephemeral"}}`, "/messages/0/content/0",
	},
	{
		"Anthropic tool result", "anthropic", `{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[@]}]}`,
		anthropicImage, typedNote, "/content/0/content/0",
	},
	{
		"Anthropic document of blocks", "anthropic", `[{"type":"document","source":{"type":"content","content":[@]}}]`,
		anthropicImage, typedNote, "/0/source/content/0",
	},
	{
		"OpenAI Chat", "openai-chat", `[{"role":"user","content":[@]}]`,
		`{"type":"image_url","image_url":{"url":"$URL","detail":"low"},"prompt_cache_breakpoint":{"mode":"explicit"}}`,
		`{"type":"text","text":$TEXT,"prompt_cache_breakpoint":{"mode":"explicit"}}`, "/0/content/0",
	},
	{
		"OpenAI Responses", "openai", `{"model":"m","input":[{"role":"user","content":[@]}]}`,
		`{"type":"input_image","detail":"auto","image_url":"$URL"}`, `{"type":"input_text","text":$TEXT}`, "/input/0/content/0",
	},
	{
		"OpenAI Responses output", "openai", `{"type":"custom_tool_call_output","call_id":"1","output":[@]}`,
		`{"type":"input_image","file_id":null,"image_url":"$URL"}`, `{"type":"input_text","text":$TEXT}`, "/output/0",
	},
	{
		"Gemini", "gemini", `{"contents":[{"role":"user","parts":[@]}]}`,
		`{"inlineData":{"mimeType":"$TYPE","data":"$DATA"},"thoughtSignature":"c2ln"}`, `{"text":$TEXT,"thoughtSignature":"c2ln"}`, "/contents/0/parts/0",
	},
	{
		"Gemini from Python", "gemini", `{"role":"user","parts":[@]}`,
		`{"function_call":null,"file_data":null,"inline_data":{"data":"$DATA","mime_type":"$TYPE"},"text":null}`, `{"text":$TEXT}`, "/parts/0",
	},
	{
		"Bedrock", "bedrock-converse", `[{"role":"user","content":[@,{"cachePoint":{"type":"default"}}]}]`,
		`{"image":{"format":"$FORMAT","source":{"bytes":"$DATA"}}}`, `{"text":$TEXT}`, "/0/content/0",
	},
	{
		"Bedrock tool result", "bedrock-converse", `{"role":"user","content":[{"toolResult":{"toolUseId":"1","content":[@]}}]}`,
		`{"image":{"format":"$FORMAT","source":{"bytes":"$DATA"}}}`, `{"text":$TEXT}`, "/content/0/toolResult/content/0",
	},
	{
		"MCP image", "anthropic", `{"jsonrpc":"2.0","id":1,"result":{"content":[@]}}`,
		`{"type":"image","data":"$DATA","mimeType":"$TYPE","annotations":{"priority":1}}`,
		`{"type":"text","text":$TEXT,"annotations":{"priority":1}}`, "/result/content/0",
	},
	{
		"MCP resource", "anthropic", `{"content":[@],"isError":false}`,
		`{"type":"resource","resource":{"uri":"file:///a","mimeType":"$TYPE","blob":"$DATA"}}`, typedNote, "/content/0",
	},
	{
		"a host's own events", "anthropic", `{"type":"model_call","input":[{"type":"tool_call","name":"f","result":{"content":[@]}}]}`,
		`{"type":"image","data":"$DATA","mimeType":"$TYPE"}`, typedNote, "/input/0/result/content/0",
	},
	{"a host's own call", "anthropic", `{"type":"tool_call","name":"f","args":{},"result":{"content":[@]}}`, anthropicImage, typedNote, "/result/content/0"},
	{"a host's own step", "anthropic", `{"name":"step","input":[{"role":"user","content":[@]}]}`, anthropicImage, typedNote, "/input/0/content/0"},
	{"a host's own text", "anthropic", `{"role":"user","parts":[{"text":"","files":[@]}]}`, anthropicImage, typedNote, "/parts/0/files/0"},
	{"MCP prompt", "anthropic", `{"role":"user","content":@}`, `{"type":"image","data":"$DATA","mimeType":"$TYPE"}`, typedNote, "/content"},
	{
		"AI SDK image", "anthropic", userMessage, `{"type":"image","image":"$DATA","mediaType":"$TYPE","providerOptions":{"a":{}}}`,
		`{"type":"text","text":$TEXT,"providerOptions":{"a":{}}}`, "/content/0",
	},
	{"AI SDK image URL", "anthropic", userMessage, `{"type":"image","image":"$URL"}`, typedNote, "/content/0"},
	{"AI SDK file", "anthropic", userMessage, `{"type":"file","data":"$DATA","mediaType":"$TYPE"}`, typedNote, "/content/0"},
	{"AI SDK 7 file", "anthropic", userMessage, `{"type":"file","data":{"type":"data","data":"$DATA"},"mediaType":"image"}`, typedNote, "/content/0"},
	{"AI SDK 7 file URL", "anthropic", userMessage, `{"type":"file","data":{"type":"url","url":"$URL"},"mediaType":"$TYPE"}`, typedNote, "/content/0"},
	{"AI SDK 5 output", "anthropic", aiOutput, `{"type":"media","data":"$DATA","mediaType":"$TYPE"}`, typedNote, "/content/0/output/value/0"},
	{"AI SDK 6 output", "anthropic", aiOutput, `{"type":"image-data","data":"$DATA","mediaType":"$TYPE"}`, typedNote, "/content/0/output/value/0"},
	{"AI SDK UI file", "anthropic", `{"id":"1","role":"user","parts":[@]}`, `{"type":"file","mediaType":"$TYPE","url":"$URL"}`, typedNote, "/parts/0"},
	{
		"AI SDK UI tool", "anthropic", `{"role":"assistant","parts":[{"type":"dynamic-tool","toolCallId":"1","input":{},"output":{"content":[@]}}]}`,
		`{"type":"image","data":"$DATA","mimeType":"$TYPE"}`, typedNote, "/parts/0/output/content/0",
	},
	{
		"LangChain for Python", "anthropic", `{"type":"human","data":{"content":[@],"type":"human"}}`,
		`{"type":"image","base64":"$DATA","mime_type":"$TYPE"}`, typedNote, "/data/content/0",
	},
	{
		"LangChain before 1.0", "anthropic", `{"type":"tool","content":[@],"tool_call_id":"1"}`,
		`{"type":"image","source_type":"base64","data":"$DATA","mime_type":"$TYPE"}`, typedNote, "/content/0",
	},
	{
		"LangGraph checkpoint", "anthropic",
		`{"v":4,"channel_values":{"tools":{"a/b":[{"lc":1,"type":"constructor","id":["langchain_core","messages","ToolMessage"],"kwargs":{"content":[@],"tool_call_id":"1"}}]}}}`,
		`{"type":"image_url","image_url":"$URL"}`, typedNote, "/channel_values/tools/a~1b/0/kwargs/content/0",
	},
}

const (
	anthropicImage  = `{"type":"image","source":{"type":"base64","media_type":"$TYPE","data":"$DATA"}}`
	typedNote       = `{"type":"text","text":$TEXT}`
	userMessage     = `{"role":"user","content":[@]}`
	converseMessage = `{"role":"user","content":[{"text":"Read it."},@]}`
	aiOutput        = `{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","output":{"type":"content","value":[@]}}]}`
)

func in(around, block string) string { return strings.Replace(around, "@", block, 1) }

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		from := max(same-100, 0)
		t.Errorf("%.200s, from byte %d:\n got %.400s\nwant %.400s", what, from, got[from:], want[from:])
	}
}

var longBase64 = regexp.MustCompile(`[A-Za-z0-9+/]{100,}=*`)

func firstPayload(t *testing.T, doc string) []byte {
	t.Helper()
	data, err := base64.StdEncoding.DecodeString(longBase64.FindString(doc))
	if err != nil || len(data) == 0 {
		t.Fatalf("no media in %s", doc)
	}
	return data
}

func TestEveryPlaceForAnImage(t *testing.T) {
	for _, c := range imagePlaces {
		t.Run(c.name, func(t *testing.T) {
			w, template := newWorld(t), in(c.around, c.block)
			doc := withPNG(template)
			stowed, changes := w.stow(doc)
			equal(t, "stowing", summary(changes), "stowed "+c.path)
			if len(changes) != 1 {
				t.FailNow()
			}
			reference := "attachment://sha256/" + string(changes[0].ID[7:]) + "?type=image/png&bytes=" + strconv.Itoa(len(png)) + "&width=40&height=30"
			equal(t, "stowed", stowed, withPNG(strings.NewReplacer("$DATA", reference, "$URL", reference+"&as=url").Replace(template)))
			equal(t, "restored", w.restore(stowed), doc)

			fitted, changes := w.fit(stowed, c.preset, "")
			equal(t, "fitted", fitted+summary(changes), doc)

			for _, from := range []string{stowed, doc} {
				fitted, changes = w.fit(from, c.preset, `"imageTypes":["image/jpeg"]`)
				equal(t, "converting", summary(changes), "converted "+c.path)
				equal(t, "converted", fitted, fill(template, "image/jpeg", firstPayload(t, fitted), ""))
			}

			mislabelled := fill(template, "image/png", jpeg, "")
			equal(t, "mislabelled and restored", w.restore(w.stowMedia(mislabelled)), mislabelled)
			fitted, _ = w.fit(w.stowMedia(mislabelled), c.preset, "")
			equal(t, "mislabelled and fitted", fitted, fill(template, "image/jpeg", jpeg, ""))

			w.loseEverything()
			fitted, changes = w.fit(stowed, c.preset, "")
			equal(t, "noting", summary(changes), "noted "+c.path)
			equal(t, "noted", fitted, fill(in(c.around, c.note), "", nil, changes[0].Detail))
		})
	}
}

func TestEveryPlaceForADocument(t *testing.T) {
	pdf := testpdf.New(1, 1)
	for _, c := range []struct{ preset, around, block string }{
		{"anthropic", userMessage, `{"type":"document","title":"a","source":{"type":"base64","media_type":"$TYPE","data":"$DATA"}}`},
		{
			"anthropic", `{"role":"assistant","content":[{"type":"web_fetch_tool_result","content":{"type":"web_fetch_result","content":@}}]}`,
			`{"type":"document","source":{"type":"base64","media_type":"$TYPE","data":"$DATA"}}`,
		},
		{"openai-chat", userMessage, `{"type":"file","file":{"filename":"a.pdf","file_data":"$URL"}}`},
		{"openai", userMessage, `{"type":"input_file","filename":"a.pdf","file_data":"$URL"}`},
		{"gemini", `[{"functionResponse":{"name":"f","response":{},"parts":[@]}}]`, `{"inlineData":{"mimeType":"$TYPE","data":"$DATA"}}`},
		{"gemini", userMessage, `{"type":"image_url","image_url":{"url":"$URL"}}`},
		{"bedrock-converse", converseMessage, `{"document":{"format":"$FORMAT","name":"a","source":{"bytes":"$DATA"}}}`},
		{"anthropic", aiOutput, `{"type":"file-data","data":"$DATA","mediaType":"$TYPE"}`},
		{"anthropic", userMessage, `{"type":"file","base64":"$DATA","mime_type":"$TYPE","extras":{"filename":"a.pdf"}}`},
	} {
		w, doc := newWorld(t), fill(in(c.around, c.block), "application/pdf", pdf, "")
		stowed := w.stowMedia(doc)
		if strings.Contains(stowed, b64(pdf)) {
			t.Errorf("not stowed: %s", c.block)
		}
		equal(t, "restored", w.restore(stowed), doc)
		for _, from := range []string{stowed, doc} {
			fitted, changes := w.fit(from, c.preset, "")
			equal(t, "fitted", fitted+summary(changes), doc)
		}
	}
}

func TestWhatAProviderWouldRefuseIsRepairedOrNoted(t *testing.T) {
	pdf, csv := testpdf.New(1, 1), []byte("a,b\n1,2\n")
	for _, c := range []struct {
		name, preset, overrides, doc, want string
		action                             history.Action
	}{
		{
			"an image from a tool, for Chat", "openai-chat", "",
			withPNG(`{"role":"tool","tool_call_id":"1","content":[{"type":"image_url","image_url":{"url":"$URL"}}]}`),
			`{"role":"tool","tool_call_id":"1","content":[{"type":"text","text":$TEXT}]}`, history.Noted,
		},
		{
			"an image from the model", "openai", "", withPNG(`{"role":"assistant","content":[{"type":"input_image","image_url":"$URL"}]}`),
			`{"role":"assistant","content":[{"type":"output_text","annotations":[],"text":$TEXT}]}`, history.Noted,
		},
		{"a PDF as an image", "anthropic", "", fill(anthropicImage, "image/png", pdf, ""), typedNote, history.Noted},
		{"an image as a file", "openai", "", withPNG(`{"type":"input_file","file_data":"$URL"}`), `{"type":"input_text","text":$TEXT}`, history.Noted},
		{
			"an address, for a model with no vision", "openai-chat", `"imageTypes":[]`,
			`{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}`, typedNote, history.Noted,
		},
		{
			"a data URL as base64", "anthropic", "", withPNG(strings.Replace(anthropicImage, "$DATA", "$URL", 1)),
			withPNG(anthropicImage), history.Repaired,
		},
		{
			"a file with no name and no data URL", "openai", "", fill(`{"type":"input_file","file_data":"$DATA"}`, "", pdf, ""),
			fill(`{"type":"input_file","file_data":"$URL","filename":"document.pdf"}`, "application/pdf", pdf, ""), history.Repaired,
		},
		{
			"text in base64, for Anthropic", "anthropic", "",
			fill(`{"type":"document","source":{"type":"base64","media_type":"$TYPE","data":"$DATA"},"title":"t"}`, "text/csv", csv, ""),
			`{"type":"document","source":{"type":"text","media_type":"text/plain","data":"a,b\n1,2\n"},"title":"t"}`, history.Repaired,
		},
		{
			"LangChain's text in base64, for Anthropic", "anthropic", "", fill(`{"type":"file","base64":"$DATA","mime_type":"$TYPE"}`, "text/csv", csv, ""),
			`{"type":"text","text":"a,b\n1,2\n"}`, history.Repaired,
		},
		{
			"CSV keeps its format on Bedrock", "bedrock-converse", "",
			fill(`{"document":{"format":"csv","name":"a","source":{"bytes":"$DATA"}}}`, "", csv, ""),
			fill(`{"document":{"format":"csv","name":"a","source":{"bytes":"$DATA"}}}`, "", csv, ""), "",
		},
		{
			"the profile's detail, for an address", "openai", `"detail":"low"`, `{"type":"input_image","image_url":"https://example.com/a.png"}`,
			`{"type":"input_image","image_url":"https://example.com/a.png","detail":"low"}`, "",
		},
		{
			"the profile's detail", "openai-chat", `"detail":"low"`, withPNG(`{"type":"image_url","image_url":{"url":"$URL"}}`),
			withPNG(`{"type":"image_url","image_url":{"url":"$URL","detail":"low"}}`), "",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			for _, doc := range []string{c.doc, w.stowMedia(c.doc)} {
				fitted, changes := w.fit(doc, c.preset, c.overrides)
				change := append(changes, history.Change{})[0]
				equal(t, "action", string(change.Action), string(c.action))
				equal(t, "fitted", fitted, fill(c.want, "", nil, change.Detail))
			}
		})
	}
}

func TestNotesWhereNoTextCanStand(t *testing.T) {
	w := newWorld(t)
	const screenshot = `{"type":"computer_call_output","call_id":"1","output":{"type":"computer_screenshot","image_url":"$URL"}}`
	const response = `[{"functionResponse":{"response":{"a":{"$ref":"a"}},"parts":[{"inlineData":{"displayName":"a","mimeType":"$TYPE","data":"$DATA"}}]}}]`
	shot := testimage.PNG(64, 64, 3)
	stowedShot, stowedResponse := w.stowMedia(fill(screenshot, "image/png", shot, "")), w.stowMedia(withPNG(response))
	w.loseEverything()

	fitted, changes := w.fit(stowedShot, "openai", "")
	equal(t, "screenshot", summary(changes)+fitted, "noted /output"+fill(screenshot, "image/png", firstPayload(t, fitted), ""))
	if _, changes := w.stow(fitted); summary(changes) != "stowed /output" {
		t.Errorf("the picture that stands for a screenshot is not a sound PNG: %v", changes)
	}

	fitted, changes = w.fit(stowedResponse, "gemini", "")
	equal(t, "function response", fitted, fill(response, "text/plain", []byte(changes[0].Detail), ""))
}

// toolOutputs lists every place where a tool's text can stand.
var toolOutputs = map[string]string{
	`{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":$TEXT}]}`:                         "/content/0/content",
	`[{"type":"tool_result","content":[{"type":"text","text":$TEXT,"cache_control":{}}]}]`:                         "/0/content/0/text",
	`[{"type":"tool_result","content":[{"type":"document","source":{"type":"text","data":$TEXT}}]}]`:               "/0/content/0/source/data",
	`{"role":"tool","tool_call_id":"1","content":$TEXT}`:                                                           "/content",
	`{"role":"tool","content":[{"type":"text","text":$TEXT}]}`:                                                     "/content/0/text",
	`{"type":"function_call_output","call_id":"1","output":$TEXT}`:                                                 "/output",
	`{"type":"function_call_output","output":[{"type":"input_text","text":$TEXT}]}`:                                "/output/0/text",
	`{"type":"shell_call_output","output":[{"stdout":"","stderr":$TEXT,"outcome":{"type":"exit"}}]}`:               "/output/0/stderr",
	`{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"exit":1,"log":$TEXT}}}]}`:                "/parts/0/functionResponse/response/log",
	`[{"toolResult":{"content":[{"text":$TEXT}]}}]`:                                                                "/0/toolResult/content/0/text",
	`[{"toolResult":{"content":[{"json":{"log":$TEXT}}]}}]`:                                                        "/0/toolResult/content/0/json/log",
	`{"content":[{"type":"text","text":$TEXT}]}`:                                                                   "/content/0/text",
	`{"content":[{"type":"resource","resource":{"uri":"a:b","text":$TEXT}}],"isError":true,"x":1}`:                 "/content/0/resource/text",
	`{"content":[],"structuredContent":{"log":$TEXT}}`:                                                             "/structuredContent/log",
	`{"role":"tool","content":[{"type":"tool-result","output":{"type":"error-text","value":$TEXT}}]}`:              "/content/0/output/value",
	`{"role":"tool","content":[{"type":"tool-result","output":{"type":"json","value":$TEXT}}]}`:                    "/content/0/output/value",
	`{"role":"assistant","parts":[{"type":"tool-bash","state":"output-available","output":$TEXT}]}`:                "/parts/0/output",
	`{"type":"tool","data":{"content":[$TEXT],"tool_call_id":"1"}}`:                                                "/data/content/0",
	`{"lc":1,"type":"constructor","id":["messages","ToolMessage"],"kwargs":{"content":$TEXT,"tool_call_id":"1"}}`:  "/kwargs/content",
	`{"type":"message","message":{"role":"toolResult","toolCallId":"1","content":[{"type":"text","text":$TEXT}]}}`: "/message/content/0/text",
	`{"role":"tool","content":"short","content":$TEXT}`:                                                            "/content",
	`{"r\u006fle":"tool","c\u006fntent":$TEXT}`:                                                                    "/content",
	`{"type":"function_call_result","callId":"1","output":{"type":"text","text":$TEXT}}`:                           "/output/text",
	`{"type":"function_result","call_id":"1","result":$TEXT}`:                                                      "/result",
	`{"parts":[{"part_kind":"tool-return","tool_name":"f","content":{"log":$TEXT}}]}`:                              "/parts/0/content/log",
	`{"info":{"role":"assistant"},"parts":[{"type":"tool","tool":"f","state":{"input":{},"output":$TEXT}}]}`:       "/parts/0/state/output",
	`{"type":"gemini","toolCalls":[{"args":{},"result":[{"functionResponse":{"response":{"output":$TEXT}}}]}]}`:    "/toolCalls/0/result/0/functionResponse/response/output",
}

func TestEveryPlaceForAToolsText(t *testing.T) {
	for template, path := range toolOutputs {
		w := newWorld(t)
		stowed, changes := w.stow(withPNG(template))
		if equal(t, template, summary(changes), "spilled "+path); len(changes) != 1 {
			continue
		}
		equal(t, "the spill", w.readSpill(changes[0].Locator), longText)
		notice, err := w.node.Spills().OffloadString(t.Context(), "s", longText)
		w.must(err)
		equal(t, "stowed", unescapeHTML(stowed), unescapeHTML(fill(template, "", nil, notice.Text)))
		equal(t, "with text kept", w.stowMedia(withPNG(template)), withPNG(template))
	}
}

func TestLargeJSONIsSpilledWhole(t *testing.T) {
	rows := `{"rows":[` + strings.Repeat(`{"id":9007199254740993},`, 200) + `{}]}`
	for template, want := range map[string]string{
		`{"functionResponse":{"response":@}}`:                             `{"functionResponse":{"response":{"output":$TEXT}}}`,
		`{"toolResult":{"content":[{"json":@}]}}`:                         `{"toolResult":{"content":[{"text":$TEXT}]}}`,
		`{"type":"tool-result","output":{"type":"json","value":@}}`:       `{"type":"tool-result","output":{"type":"text","value":$TEXT}}`,
		`{"type":"tool-result","output":{"value":@,"type":"error-json"}}`: `{"type":"tool-result","output":{"value":$TEXT,"type":"error-text"}}`,
	} {
		w := newWorld(t)
		stowed, changes := w.stow(in(template, rows))
		equal(t, "the spill", w.readSpill(changes[0].Locator), rows)
		notice, err := w.node.Spills().OffloadString(t.Context(), "s", rows)
		w.must(err)
		equal(t, "stowed", unescapeHTML(stowed), unescapeHTML(fill(want, "", nil, notice.Text)))
		again, _ := w.stow(stowed)
		equal(t, "stowed again", again, stowed)
	}
}

// notMedia lists places where a block of media, put at the @, is only text or
// data, and where long text is not a tool's.
var notMedia = []string{
	`{"role":"user","content":$TEXT}`,
	`{"role":"user","content":[{"type":"text","text":$TEXT},{"type":"document","source":{"type":"text","data":$TEXT}}]}`,
	`{"role":"assistant","content":[{"type":"thinking","thinking":$TEXT,"signature":"$DATA"},{"type":"redacted_thinking","data":"$DATA"}]}`,
	`{"role":"assistant","content":[{"type":"tool_use","input":{"content":[@],"x":{"role":"tool","content":$TEXT}}}]}`,
	`{"role":"assistant","content":[{"type":"server_tool_use","input":[@]}]}`,
	`{"role":"assistant","tool_calls":[{"type":"function","function":{"name":"f","arguments":{"a":[@]}}}]}`,
	`{"role":"assistant","content":[{"type":"mcp_tool_result","content":[{"type":"text","text":$TEXT}]}],"model":"m"}`,
	`{"type":"mcp_call","id":"1","name":"f","output":$TEXT}`,
	`{"name":"draw","input":{"picture":"$URL"}}`,
	`{"role":"user","content":"$URL"}`,
	`{"role":"user","parts":[{"text":"$DATA"}]}`,
	`{"type":"function_call","name":"f","arguments":$TEXT}`,
	`{"type":"computer_call","call_id":"1","action":{"a":[@]}}`,
	`{"type":"code_interpreter_call","id":"1","outputs":[{"type":"image","url":"https://example.com/plot.png"},@]}`,
	`{"role":"assistant","content":"See the file.","annotations":[{"type":"file","file":{"name":"a.pdf"}},@]}`,
	`{"type":"event_msg","payload":{"type":"mcp_tool_call_end","invocation":{"tool":"f","arguments":{"a":[@]}}}}`,
	`{"role":"model","parts":[{"functionCall":{"args":{"parts":[@]}}},{"text":$TEXT}]}`,
	`{"role":"assistant","content":[{"toolUse":{"input":{"content":[@]}}},{"text":$TEXT}]}`,
	`{"method":"tools/call","params":{"name":"f","arguments":{"content":[@]}}}`,
	`{"role":"assistant","content":[{"type":"tool-call","input":[@]},{"type":"tool-result","output":{"type":"json","value":[$TEXT]}}]}`,
	`{"role":"assistant","parts":[{"type":"tool-f","input":[@],"output":{"a":[@],"b":$TEXT}},{"type":"data-x","data":[@]}]}`,
	`{"type":"ai","content":[{"type":"tool_call","args":{"a":[@]}}],"tool_calls":[{"args":{"a":[@]}}],"invalid_tool_calls":[{"args":[@]}]}`,
	`{"__interrupt__":[{"value":{"action_requests":[{"name":"f","args":{"a":[@]}}]}}]}`,
	`{"lc":1,"type":"constructor","id":["messages","HumanMessage"],"kwargs":{"content":[{"type":"text","text":$TEXT}]}}`,
	`{"type":"ai","data":{"content":[{"type":"text","text":$TEXT}]}}`,
	`{"role":"user","message":{"content":[{"type":"text","text":$TEXT}]}}`,
	`{"author":"me","content":[{"type":"text","text":$TEXT}]}`,
	`{"type":"tool","tool_call_id":"1","content":"short","artifact":{"content":[{"type":"text","text":$TEXT}]}}`,
	`{"tools":[{"name":"f","input_examples":[@]}],"text":{"format":{"schema":{"examples":[@]}}},"metadata":{"a":[@]},"icon":@}`,
}

func TestMediaCountsOnlyWhereItStands(t *testing.T) {
	w := newWorld(t)
	block := withPNG(anthropicImage)
	stowedBlock := w.stowMedia(block)
	w.requests()
	for _, template := range notMedia {
		for _, lookalike := range []string{block, stowedBlock, quote(stowedBlock)} {
			doc := fill(strings.ReplaceAll(template, "@", lookalike), "image/png", png, longText+stowedBlock)
			stowed, changes := w.stow(doc)
			equal(t, "stowed", stowed, doc)
			equal(t, "reported", strconv.Itoa(strings.Count(summary(changes), "inline ")), strconv.Itoa(len(changes)))
			if strings.Contains(template, "$TEXT") && len(changes) == 0 {
				t.Errorf("long text was left in silence in %s", template)
			}
			equal(t, "restored", w.restore(doc), doc)
			fitted, changes := w.fit(doc, "anthropic", `"imageTypes":[]`)
			equal(t, "fitted", fitted+summary(changes), doc)
		}
	}
	if n := w.backend.TakeCounts(); n.Get+n.Create > 0 {
		t.Errorf("made the requests %+v", n)
	}
}
