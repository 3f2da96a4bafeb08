package history_test

import (
	"fmt"
	"image"
	pngfile "image/png"
	"strings"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testpdf"
)

func screen(t *testing.T, width, height int) []byte {
	var file strings.Builder
	if err := (&pngfile.Encoder{CompressionLevel: pngfile.BestSpeed}).Encode(&file, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
		t.Fatal(err)
	}
	return []byte(file.String())
}

const computerRound = `{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"screenshot","toolset_name":"computer","input":{}}]},
	{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[` + anthropicImage + `]}]}`

func TestScreenshotsAreCutRatherThanScaled(t *testing.T) {
	w, shot := newWorld(t), screen(t, 2560, 64)
	round := w.stowMedia(list(fill(computerRound, "image/png", shot, "")))
	round = round[1 : len(round)-1]
	for rounds, want := range map[int]int{20: 20, 21: 5} {
		fitted, changes := w.fit(list(strings.Repeat(round+",", rounds-1)+round), "anthropic", "")
		equal(t, "whole, and converted", fmt.Sprint(strings.Count(fitted, b64(shot)), only(history.Converted, changes)), fmt.Sprint(want, " []"))
	}
}

func TestHostAndModelAreToldOfAScaledScreenshot(t *testing.T) {
	w := newWorld(t)
	fitted, changes := w.fit(list(fill(computerRound, "image/png", screen(t, 3024, 1964), "")), "anthropic", "")
	sent := admission.Describe(firstPayload(t, fitted))
	equal(t, "the report", fmt.Sprint(changes[0].Original, changes[0].Sent), fmt.Sprint([]int{3024, 1964}, []int{sent.Width, sent.Height}))
	if patches := (sent.Width + 27) / 28 * ((sent.Height + 27) / 28); patches > 4784 || patches < 4700 ||
		!strings.Contains(fitted, fmt.Sprintf(`"[The screen is 3024x1964, and is shown at %dx%d. `, sent.Width, sent.Height)) {
		t.Errorf("got %v in %s", sent, longBase64.ReplaceAllString(fitted, "…"))
	}
	_, changes = w.fit(withPNG(`{"type":"computer_call_output","output":{"type":"computer_screenshot","image_url":"$URL"}}`), "openai", `"maxSide":20`)
	equal(t, "where the model cannot be told", summary(changes), "noted /output")
}

func TestWhatAProviderTakesIsSent(t *testing.T) {
	const file = `{"role":"user","content":[{"type":"input_file","filename":"a","file_data":"$URL"}]}`
	pages := `{"model":"MODEL","messages":[` + in(userMessage, fill(anthropicPDF, "", testpdf.New(101, 1), "")) + `]}`
	toolImage := withPNG(`{"role":"tool","tool_call_id":"1","content":[` + chatImage + `]}`)
	for _, c := range []struct {
		preset, doc string
		sent        bool
	}{
		{"openai", fill(file, "application/vnd.openxmlformats-officedocument.wordprocessingml.document", []byte("PK\x03\x04\x00"), ""), true},
		{"openai", fill(file, "application/vnd.ms-excel", []byte("\xd0\xcf\x11\xe0\x00"), ""), true},
		{"openai", fill(file, "text/csv", []byte(strings.Repeat("a,b\n", 100_000)), ""), true},
		{"anthropic", strings.Replace(pages, "MODEL", "claude-opus-5-5", 1), true},
		{"anthropic", strings.Replace(pages, "MODEL", "claude-sonnet-4-6", 1), true},
		{"anthropic", strings.Replace(pages, "MODEL", "claude-sonnet-4-20250514", 1), false},
		{"anthropic-bedrock", strings.Replace(pages, "MODEL", "claude-opus-5-5", 1), false},
		{"gemini", fill(`{"inlineData":{"mimeType":"$TYPE","data":"$DATA"}}`, "video/mp4", append([]byte("\x00\x00\x00\x18ftypmp42"), make([]byte, 16<<20)...), ""), true},
		{"openrouter", toolImage, true},
		{"openai-chat", toolImage, false},
	} {
		w := newWorld(t)
		if fitted, changes := w.fit(w.stowMedia(c.doc), c.preset, ""); (fitted == c.doc) != c.sent {
			t.Errorf("%s, %.60s: got %v", c.preset, c.doc, changes)
		}
	}
}

func TestTheProvidersOwnTurnGoesBackAsItCame(t *testing.T) {
	fetched := `{"role":"assistant","content":[{"type":"web_fetch_tool_result","content":{"type":"web_fetch_result","content":` + anthropicPDF + `}},{"type":"text","text":"\n\n"}]}`
	for preset, own := range map[string]string{
		"gemini":    withPNG(`{"role":"model","parts":[{"inlineData":{"mimeType":"$TYPE","data":"$DATA"},"thoughtSignature":"c2ln"},{"text":"","thoughtSignature":"c2ln"}]}`),
		"openai":    withPNG(`{"type":"image_generation_call","id":"1","output_format":"png","result":"$DATA"}`),
		"anthropic": fill(fetched, "", testpdf.New(101, 1), ""),
	} {
		w := newWorld(t)
		stowed, _ := w.stow(list(own, in(userMessage, withPNG(anthropicImage))))
		fitted, _ := w.fit(stowed, preset, `"maxSide":20,"maxImages":1`)
		if strings.Count(stowed, "attachment://") != 2 || !strings.HasPrefix(fitted, "["+own+",") || strings.Count(fitted, b64(png)) > 1 {
			t.Errorf("%s: got %s", preset, longBase64.ReplaceAllString(fitted, "…"))
		}
	}
}

func TestTheProvidersOwnImagesAreCutOnlyAsALastResort(t *testing.T) {
	w := newWorld(t)
	turn := withPNG(`{"role":"user","parts":[{"text":"Draw."}]},{"role":"model","parts":[{"inlineData":{"mimeType":"$TYPE","data":"$DATA"}}]}`)
	doc := list(turn, turn, turn, turn, turn)
	fitted, changes := w.fit(w.stowMedia(doc), "gemini", fmt.Sprintf(`"maxRequestBytes":%d,"reserveBytes":0`, len(doc)-500))
	equal(t, "noted", summary(changes), "noted /1/parts/0\nnoted /3/parts/0\nnoted /5/parts/0")
	equal(t, "whole", fmt.Sprint(strings.Count(fitted, b64(png))), "2")
}

func TestCitationsAfterADocumentThatBecameANoteAreRemoved(t *testing.T) {
	const (
		ofDocument = `{"type":"page_location","document_index":1,"cited_text":"a"}`
		ofWeb      = `{"type":"web_search_result_location","url":"https://example.com"}`
	)
	w, document := newWorld(t), in(userMessage, fill(anthropicPDF, "", testpdf.New(1, 1), ""))
	for before, after := range map[string]string{
		`,"citations":[` + ofDocument + `]`:               ``,
		`,"citations":[` + ofDocument + `,` + ofWeb + `]`: `,"citations":[` + ofWeb + `]`,
	} {
		reply := `{"role":"assistant","content":[{"type":"text","text":"So."@}]}`
		doc := list(document, document, in(reply, before))
		fitted, _ := w.fit(w.stowMedia(doc), "anthropic", "")
		equal(t, "with both documents", fitted, doc)
		fitted, changes := w.fit(w.stowMedia(doc), "anthropic", `"maxDocuments":1`)
		equal(t, "with one", fitted, list(in(userMessage, fill(typedNote, "", nil, changes[0].Detail)), document, in(reply, after)))
		equal(t, "its note", changes[0].Detail, "[file (application/pdf) is not shown: newer attachments fill the request]")
	}
}

func TestWhatProvidersRefuseInTextIsMended(t *testing.T) {
	w := newWorld(t)
	for doc, want := range map[string]string{
		`{"role":"user","content":"a\ud83d, \ud83d\ude00"}`:                                  `{"role":"user","content":"a�, 😀"}`,
		`{"role":"user","content":"\ud83d\ude00"}`:                                           `{"role":"user","content":"\ud83d\ude00"}`,
		"{\"role\":\"tool\",\"content\":\"caf\xe9\"}":                                        `{"role":"tool","content":"caf�"}`,
		`{"role":"user","content":" "}`:                                                      `{"role":"user","content":"[empty message]"}`,
		in(userMessage, `{"type":"text","text":""}, {"type":"text","text":"a"}`):             in(userMessage, `{"type":"text","text":"a"}`),
		in(userMessage, `{"text":"a"},{"text":"\n"}`):                                        in(userMessage, `{"text":"a"}`),
		in(userMessage, `{"type":"tool_result","content":[{"type":"text","text":""}]}`):      in(userMessage, `{"type":"tool_result","content":[{"type":"text","text":"[empty message]"}]}`),
		`{"role":"assistant","content":[{"type":"text","text":""},{"type":"tool_use"}]}`:     `{"role":"assistant","content":[{"type":"tool_use"}]}`,
		`{"role":"assistant","content":[{"type":"text","text":"\n\n"},{"type":"tool_use"}]}`: `{"role":"assistant","content":[{"type":"text","text":"\n\n"},{"type":"tool_use"}]}`,
		`{"type":"image_url","image_url":{}}`:                                                `{"type":"image_url","image_url":{"detail":"low"}}`,
	} {
		fitted, _ := w.fit(doc, "anthropic", `"detail":"low"`)
		equal(t, doc, fitted, want)
		equal(t, "with no profile", w.restore(doc), doc)
	}
}

func TestADeclaredCharsetIsHonoured(t *testing.T) {
	w, csv := newWorld(t), []byte("\x96\xbc\x91\x4f,1\n")
	for _, template := range []string{
		`{"type":"document","source":{"type":"base64","media_type":"$TYPE","data":"$DATA"}}`, `{"type":"file","mediaType":"text/csv","data":"$URL"}`,
	} {
		doc := fill(template, "text/csv; charset=Shift_JIS", csv, "")
		stowed := w.stowMedia(doc)
		if fitted, _ := w.fit(stowed, "anthropic", ""); !strings.Contains(fitted, `"名前,1\n"`) || stowed == doc {
			t.Errorf("got %s", fitted)
		}
		equal(t, "restored", w.restore(stowed), doc)
	}
}
