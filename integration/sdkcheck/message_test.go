package sdkcheck

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testpdf"
	"github.com/pannier/pannier/message"
)

const (
	question = `What is <this> "图"?`
	answer   = "A picture."
	notes    = "first,\"second\"\n"
	asText   = `[file "notes.csv" (text/csv)]` + "\n" + notes
)

var (
	png, pdf       = testimage.PNG(20, 10, 1), testpdf.New(1, 1)
	png64, pdf64   = base64.StdEncoding.EncodeToString(png), base64.StdEncoding.EncodeToString(pdf)
	pngURL, pdfURL = "data:image/png;base64," + png64, "data:application/pdf;base64," + pdf64
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// encode returns a conversation with every kind of block.
func encode(t *testing.T, preset string) []byte {
	store, err := attachment.New(&memstore.Backend{}, attachment.Options{Limits: admission.Limits{AllowTypes: []string{"application/pdf", "text/csv"}}})
	must(t, err)
	m, err := message.Compose(t.Context(), store, message.Draft{Text: []string{question}, Uploads: []message.Upload{
		{Input: admission.Input{Data: png}},
		{Input: admission.Input{Data: pdf, Name: "a.pdf"}},
		{Input: admission.Input{Data: []byte(notes), Name: "notes.csv"}},
	}})
	must(t, err)
	conversation, err := message.Fold([]message.Entry{{Role: message.User, Message: m}, {Role: message.Assistant, Message: message.Text(answer)}})
	must(t, err)
	profile, err := message.Preset(preset)
	must(t, err)
	request, err := message.NewMaterializer(store, message.Options{}).Materialize(t.Context(), conversation, profile, message.RequestOptions{})
	must(t, err)
	return request.Encode()
}

// same checks that an SDK writes the same JSON for the same conversation.
func same[List any](t *testing.T, ours []byte, theirs List) {
	t.Helper()
	written, err := json.Marshal(theirs)
	must(t, err)
	var got, want []map[string]any
	must(t, json.Unmarshal(ours, &got))
	must(t, json.Unmarshal(written, &want))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-SDK +Pannier)\n%s", diff)
	}
}

// survives checks that an SDK's types read our JSON and lose none of it.
func survives[List any](t *testing.T, ours []byte) {
	t.Helper()
	var read List
	d := json.NewDecoder(bytes.NewReader(ours))
	d.DisallowUnknownFields()
	must(t, d.Decode(&read))
	same(t, ours, read)
}

func TestAnthropic(t *testing.T) {
	document := anthropic.NewDocumentBlock(anthropic.Base64PDFSourceParam{Data: pdf64})
	document.OfDocument.Title = anthropic.String("a.pdf")
	text := anthropic.NewDocumentBlock(anthropic.PlainTextSourceParam{Data: notes})
	text.OfDocument.Title = anthropic.String("notes.csv")
	ours := encode(t, "anthropic")
	same(t, ours, []anthropic.MessageParam{
		anthropic.NewUserMessage(anthropic.NewTextBlock(question), anthropic.NewImageBlockBase64("image/png", png64), document, text),
		anthropic.NewAssistantMessage(anthropic.NewTextBlock(answer)),
	})
	survives[[]anthropic.MessageParam](t, ours)
}

func TestOpenAIResponses(t *testing.T) {
	ours := encode(t, "openai")
	same(t, ours, responses.ResponseInputParam{
		responses.ResponseInputItemParamOfMessage(responses.ResponseInputMessageContentListParam{
			responses.ResponseInputContentParamOfInputText(question),
			{OfInputImage: &responses.ResponseInputImageParam{Detail: responses.ResponseInputImageDetailAuto, ImageURL: openai.String(pngURL)}},
			{OfInputFile: &responses.ResponseInputFileParam{Filename: openai.String("a.pdf"), FileData: openai.String(pdfURL)}},
			responses.ResponseInputContentParamOfInputText(asText),
		}, responses.EasyInputMessageRoleUser),
		responses.ResponseInputItemParamOfMessage(answer, responses.EasyInputMessageRoleAssistant),
	})
	survives[[]responses.EasyInputMessageParam](t, ours)
}

func TestOpenAIChat(t *testing.T) {
	ours := encode(t, "openai-chat")
	same(t, ours, []openai.ChatCompletionMessageParamUnion{
		openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
			openai.TextContentPart(question),
			openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: pngURL}),
			openai.FileContentPart(openai.ChatCompletionContentPartFileFileParam{Filename: openai.String("a.pdf"), FileData: openai.String(pdfURL)}),
			openai.TextContentPart(asText),
		}),
		openai.AssistantMessage(answer),
	})
	survives[[]openai.ChatCompletionMessageParamUnion](t, ours)
}

func TestGemini(t *testing.T) {
	ours := encode(t, "gemini")
	same(t, ours, []*genai.Content{
		genai.NewContentFromParts([]*genai.Part{
			genai.NewPartFromText(question),
			genai.NewPartFromBytes(png, "image/png"),
			genai.NewPartFromBytes(pdf, "application/pdf"),
			genai.NewPartFromBytes([]byte(notes), "text/plain"),
		}, genai.RoleUser),
		genai.NewContentFromText(answer, genai.RoleModel),
	})
	survives[[]*genai.Content](t, ours)
}
