package sdkcheck

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/message"
)

var buildLog = strings.Repeat("compiling\n", 6000)

func newNode(t *testing.T) *pannier.Pannier {
	node, err := pannier.New(&memstore.Backend{}, pannier.Options{AttachmentLimits: admission.Limits{AllowTypes: []string{"application/pdf"}}})
	must(t, err)
	return node
}

func marshal(t *testing.T, v any) []byte {
	written, err := json.Marshal(v)
	must(t, err)
	return written
}

func stow(t *testing.T, node *pannier.Pannier, doc []byte) []byte {
	stowed, err := node.Histories().Stow(t.Context(), doc, history.StowOptions{Namespace: "s"})
	must(t, err)
	return stowed.Bytes()
}

// fitsEveryWay takes a history that an SDK wrote, with so many media and one long
// output. It checks that all are stowed. Then it passes accept the history with
// its images converted, and with all its media noted.
func fitsEveryWay(t *testing.T, preset string, written []byte, media int, accept func(*testing.T, []byte)) {
	node := newNode(t)
	stowed := stow(t, node, written)
	if bytes.Count(stowed, []byte("attachment://")) != media || !bytes.Contains(stowed, []byte("spill://s/")) {
		t.Fatalf("not all was stowed: %.3000s", stowed)
	}
	profile, err := message.Preset(preset)
	must(t, err)
	profile.ImageTypes, profile.Detail = []string{admission.JPEG}, "low"
	for _, action := range []history.Action{history.Converted, history.Noted} {
		fitted, err := node.Histories().Restore(t.Context(), stowed, history.RestoreOptions{Profile: &profile})
		must(t, err)
		// The erasure also takes the spill, and the thinking that follows a lost attachment.
		changes := slices.DeleteFunc(fitted.Report(), func(c history.Change) bool { return c.Action == history.Omitted || c.Action == history.Unreadable })
		if len(changes) == 0 || action == history.Noted && len(changes) != media {
			t.Fatalf("got %v", changes)
		}
		for _, c := range changes {
			if c.Action != action {
				t.Errorf("got %v, want %s", c, action)
			}
		}
		accept(t, fitted.Bytes())
		_, err = node.EraseTenant(t.Context())
		must(t, err)
	}
}

// readByType is [survives] for a list that an SDK cannot read as a whole, since
// its items are a union that only the "type" tells apart.
func readByType(readers map[string]func(*testing.T, []byte)) func(*testing.T, []byte) {
	return func(t *testing.T, list []byte) {
		var items []json.RawMessage
		must(t, json.Unmarshal(list, &items))
		for _, item := range items {
			var header struct{ Type string }
			must(t, json.Unmarshal(item, &header))
			readers[header.Type](t, []byte("["+string(item)+"]"))
		}
	}
}

func anthropicHistory() []anthropic.MessageParam {
	image := anthropic.NewImageBlockBase64("image/png", png64)
	image.OfImage.CacheControl = anthropic.NewCacheControlEphemeralParam()
	document := anthropic.NewDocumentBlock(anthropic.Base64PDFSourceParam{Data: pdf64})
	return []anthropic.MessageParam{
		anthropic.NewUserMessage(image, document),
		anthropic.NewAssistantMessage(anthropic.NewThinkingBlock("c2ln", "Hm."), anthropic.NewToolUseBlock("1", map[string]any{"a": []any{image}}, "f")),
		anthropic.NewUserMessage(anthropic.ContentBlockParamUnion{OfToolResult: &anthropic.ToolResultBlockParam{
			ToolUseID: "1", Content: []anthropic.ToolResultBlockParamContentUnion{
				{OfText: &anthropic.TextBlockParam{Text: buildLog}}, {OfImage: image.OfImage}, {OfDocument: document.OfDocument},
			},
		}}),
	}
}

func TestAnthropicHistory(t *testing.T) {
	fitsEveryWay(t, "anthropic", marshal(t, anthropicHistory()), 4, survives[[]anthropic.MessageParam])
}

func chatHistory() []openai.ChatCompletionMessageParamUnion {
	return []openai.ChatCompletionMessageParamUnion{
		openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
			openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: pngURL}),
			openai.FileContentPart(openai.ChatCompletionContentPartFileFileParam{Filename: openai.String("a.pdf"), FileData: openai.String(pdfURL)}),
		}),
		openai.ToolMessage(buildLog, "1"),
	}
}

func TestOpenAIChatHistory(t *testing.T) {
	fitsEveryWay(t, "openai-chat", marshal(t, chatHistory()), 2, survives[[]openai.ChatCompletionMessageParamUnion])
}

func TestOpenAIResponsesHistory(t *testing.T) {
	items := responses.ResponseInputParam{
		responses.ResponseInputItemParamOfMessage(responses.ResponseInputMessageContentListParam{
			{OfInputImage: &responses.ResponseInputImageParam{Detail: responses.ResponseInputImageDetailAuto, ImageURL: openai.String(pngURL)}},
			{OfInputFile: &responses.ResponseInputFileParam{Filename: openai.String("a.pdf"), FileData: openai.String(pdfURL)}},
		}, responses.EasyInputMessageRoleUser),
		{OfFunctionCallOutput: &responses.ResponseInputItemFunctionCallOutputParam{Output: responses.ResponseInputItemFunctionCallOutputOutputUnionParam{
			OfResponseFunctionCallOutputItemArray: responses.ResponseFunctionCallOutputItemListParam{
				{OfInputText: &responses.ResponseInputTextContentParam{Text: buildLog}},
				{OfInputImage: &responses.ResponseInputImageContentParam{ImageURL: openai.String(pngURL)}},
			},
		}}},
		responses.ResponseInputItemParamOfComputerCallOutput("2", responses.ResponseComputerToolCallOutputScreenshotParam{ImageURL: openai.String(pngURL)}),
	}
	fitsEveryWay(t, "openai", marshal(t, items), 4, readByType(map[string]func(*testing.T, []byte){
		"":                     survives[[]responses.EasyInputMessageParam],
		"function_call_output": survives[[]responses.ResponseInputItemFunctionCallOutputParam],
		"computer_call_output": survives[[]responses.ResponseInputItemComputerCallOutputParam],
	}))
}

func TestGeminiHistory(t *testing.T) {
	contents := []*genai.Content{
		genai.NewContentFromParts([]*genai.Part{genai.NewPartFromBytes(png, "image/png"), genai.NewPartFromBytes(pdf, "application/pdf")}, genai.RoleUser),
		genai.NewContentFromParts([]*genai.Part{{InlineData: &genai.Blob{Data: png, MIMEType: "image/png"}, ThoughtSignature: []byte("sig")}}, genai.RoleModel),
		genai.NewContentFromParts([]*genai.Part{{FunctionResponse: &genai.FunctionResponse{
			Name: "f", Response: map[string]any{"output": buildLog},
			Parts: []*genai.FunctionResponsePart{genai.NewFunctionResponsePartFromBytes(png, "image/png")},
		}}}, genai.RoleUser),
	}
	fitsEveryWay(t, "gemini", marshal(t, contents), 4, survives[[]*genai.Content])
}

// A recorder is a model on loopback. It keeps the last request's messages.
type recorder struct {
	url      string
	messages chan json.RawMessage
}

func newRecorder(t *testing.T, reply string) recorder {
	messages := make(chan json.RawMessage, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Messages json.RawMessage }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		messages <- body.Messages
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	return recorder{server.URL, messages}
}

func clientFor(t *testing.T, node *pannier.Pannier, url string) *http.Client {
	transport, err := node.Histories().Transport(nil, history.TransportOptions{URL: url})
	must(t, err)
	return &http.Client{Transport: transport}
}

// logged returns a history as a host reads it back from its log, with references.
func logged[List any](t *testing.T, node *pannier.Pannier, messages List) (read List) {
	stowed, err := node.Histories().Stow(t.Context(), marshal(t, messages), history.StowOptions{KeepText: true})
	must(t, err)
	if len(stowed.Report()) == 0 {
		t.Fatal("nothing was stowed")
	}
	must(t, json.Unmarshal(stowed.Bytes(), &read))
	return read
}

func TestSDKClientsSendStowedHistory(t *testing.T) {
	node, model := newNode(t), newRecorder(t, "{}")
	client := clientFor(t, node, model.url)

	claude := anthropic.NewClient(anthropicoption.WithBaseURL(model.url), anthropicoption.WithAPIKey("key"), anthropicoption.WithHTTPClient(client))
	_, err := claude.Messages.New(t.Context(), anthropic.MessageNewParams{Model: "m", MaxTokens: 10, Messages: logged(t, node, anthropicHistory())})
	must(t, err)
	same(t, <-model.messages, anthropicHistory())

	gpt := openai.NewClient(openaioption.WithBaseURL(model.url), openaioption.WithAPIKey("key"), openaioption.WithHTTPClient(client))
	_, err = gpt.Chat.Completions.New(t.Context(), openai.ChatCompletionNewParams{Model: "m", Messages: logged(t, node, chatHistory())})
	must(t, err)
	same(t, <-model.messages, chatHistory())
}
