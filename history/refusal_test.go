package history_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testpdf"
)

func TestAToolThatFailedGivesClaudeOnlyText(t *testing.T) {
	const converseImage = `{"image":{"format":"png","source":{"bytes":"$DATA"}}}`
	w := newWorld(t)
	for _, c := range []struct{ preset, around, block, failed, worked string }{
		{"anthropic", `[{"type":"tool_result","tool_use_id":"1","is_error":FLAG,"content":[@]}]`, anthropicImage, "true", "false"},
		{"anthropic", `{"type":"tool","tool_call_id":"1","status":FLAG,"content":[@]}`, anthropicImage, `"error"`, `"success"`},
		{"anthropic", `{"type":"function_call_output","call_id":"1","status":FLAG,"output":[@]}`, anthropicImage, `"failed"`, `"completed"`},
		{"anthropic", `{"role":"toolResult","isError":FLAG,"content":[@]}`, anthropicImage, "true", "false"},
		{"bedrock-converse", `[{"toolResult":{"toolUseId":"1","status":FLAG,"content":[@]}}]`, converseImage, `"error"`, `"success"`},
	} {
		doc := withPNG(in(c.around, c.block))
		failed, worked := strings.Replace(doc, "FLAG", c.failed, 1), strings.Replace(doc, "FLAG", c.worked, 1)
		fitted, changes := w.fit(w.stowMedia(failed), c.preset, "")
		if len(changes) != 1 || strings.Contains(fitted, b64(png)) || !strings.Contains(fitted, "a tool that failed; its id is "+string(changes[0].ID)) {
			t.Errorf("got %s", fitted)
		}
		fitted, _ = w.fit(w.stowMedia(worked), c.preset, "")
		equal(t, "a tool that worked", fitted, worked)
		fitted, _ = w.fit(w.stowMedia(failed), "openai", "")
		equal(t, "another model", fitted, failed)
	}
}

func TestGeminiTakesAudioFromTheUserAndNotFromATool(t *testing.T) {
	w := newWorld(t)
	audio := fill(`{"inlineData":{"mimeType":"$TYPE","data":"$DATA"}}`, "audio/mp4", []byte("\x00\x00\x00\x18ftypM4A \x00\x00\x00\x00"), "")
	doc := `{"role":"user","parts":[` + audio + `,{"functionResponse":{"name":"f","response":{},"parts":[` + audio + `]}}]}`
	_, changes := w.fit(w.stowMedia(doc), "gemini", "")
	equal(t, "fitting", summary(changes), "noted /parts/1/functionResponse/parts/0")
}

func converseDocument(name string) string {
	return fill(`{"document":{"format":"pdf","name":$TEXT,"source":{"bytes":"$DATA"}}}`, "", testpdf.New(1, 1), name)
}

func TestConverseDocumentsGetPlainAndUniqueNames(t *testing.T) {
	given := []string{"report", "Report", "report (2)", "Q3  'final'.pdf", "報告", "", strings.Repeat("n", 300)}
	want := []string{"report", "Report (2)", "report (2) (3)", "Q3 final pdf", "document", "document (4)", strings.Repeat("n", 190)}
	w := newWorld(t)
	var before, after []string
	for i := range given {
		before = append(before, in(converseMessage, converseDocument(given[i])))
		after = append(after, in(converseMessage, converseDocument(want[i])))
		stowed := w.stowMedia(list(before...))
		fitted, _ := w.fit(stowed, "bedrock-converse", `"maxDocuments":0`)
		equal(t, "fitted", fitted, list(after...))
		equal(t, "with no profile", w.restore(stowed), list(before...))
	}

	request := `{"modelId":"m","messages":` + list(before[0]) + "}\n"
	fitted, _ := w.fit(request+request, "bedrock-converse", "")
	equal(t, "a batch", fitted, request+request)
}

func TestAConverseDocumentGetsATextBesideIt(t *testing.T) {
	w, block := newWorld(t), converseDocument("a")
	fitted, changes := w.fit(w.stowMedia(in(userMessage, block)), "bedrock-converse", "")
	equal(t, "a message", summary(changes)+fitted, "repaired /content/0"+in(userMessage, block+`,{"text":"[a is attached]"}`))

	result := in(userMessage, `{"toolResult":{"toolUseId":"1","content":[`+block+`]}}`)
	fitted, _ = w.fit(result, "bedrock-converse", "")
	equal(t, "a tool's result", fitted, result)
}

func TestConverseTakesOfficeFiles(t *testing.T) {
	w := newWorld(t)
	doc := fill(in(converseMessage, `{"document":{"format":"xlsx","name":"a","source":{"bytes":"$DATA"}}}`), "", []byte("PK\x03\x04\x00"), "")
	fitted, _ := w.fit(doc, "bedrock-converse", "")
	equal(t, "fitted", fitted, doc)
}

func TestMediaAtAnAddressIsDroppedOldestFirstLikeAnyOther(t *testing.T) {
	const (
		image    = `{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}`
		document = `{"type":"document","source":{"type":"file","file_id":"file_1"}}`
	)
	w := newWorld(t)
	for _, c := range []struct{ doc, overrides, want string }{
		{list(image, document, image), "", ""},
		{list(image, image, image), `"maxImages":2`, "noted /0"},
		{list(image, withPNG(anthropicImage)), `"maxImages":1`, "noted /0"},
		{list(withPNG(anthropicImage), image), `"maxImages":1`, "noted /0"},
		{list(document, image, document), `"maxDocuments":1`, "noted /0"},
		{list(withPNG(anthropicImage), image), `"manyImages":1,"manyMaxSide":20`, "converted /0"},
	} {
		fitted, changes := w.fit(w.stowMedia(c.doc), "anthropic", c.overrides)
		equal(t, c.overrides, summary(changes), c.want)
		if c.want == "" {
			equal(t, "fitted", fitted, c.doc)
		}
	}
}

func TestACodingAgentsSecondCopyIsStowedAndNotCounted(t *testing.T) {
	const (
		result = `"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[` + anthropicImage + `]}]}`
		item   = `{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_image","image_url":"$URL"}]}}` + "\n"
	)
	w := newWorld(t)
	for _, template := range []string{
		`{` + result + `,"toolUseResult":{"type":"image","file":{"base64":"$DATA","type":"$TYPE","originalSize":1}}}`,
		`{` + result + `,"tool_use_result":[` + anthropicImage + `]}`,
		item + `{"type":"event_msg","payload":{"type":"user_message","message":"","images":["$URL","/home/a.png"]}}`,
		item + `{"type":"event_msg","payload":{"type":"mcp_tool_call_end","result":{"Ok":{"content":[{"type":"image","data":"$DATA","mimeType":"$TYPE"}]}}}}`,
	} {
		doc := withPNG(template)
		stowed, changes := w.stow(doc)
		equal(t, template, fmt.Sprint(len(changes), strings.Count(stowed, "attachment://")), "2 2")
		equal(t, "restored", w.restore(stowed), doc)
		fitted, changes := w.fit(stowed, "anthropic", `"maxImages":1`)
		equal(t, "fitted", fmt.Sprint(strings.Count(fitted, b64(png)), changes), "1 []")
	}
}
