package history_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testpdf"
)

func (w *world) stowWith(doc string, o history.StowOptions) (string, []history.Change) {
	w.t.Helper()
	o.Namespace = "s"
	return w.result(w.Stow(w.test.Context(), []byte(doc), o))
}

func TestTheThresholdAppliesToAWholeResult(t *testing.T) {
	part := strings.Repeat("a line of the part\n", 40)
	blocks := strings.Repeat(fill(typedNote, "", nil, part)+",", 99) + fill(typedNote, "", nil, part)
	links := strings.Repeat(`{"type":"resource_link","uri":"file:///a"},`, 99) + `{"type":"resource_link","uri":"file:///a"}`
	rows := list(strings.Repeat(`"see spill://s/`+strings.Repeat("0", 64)+`",`, 99) + `""`)
	for doc, want := range map[string]string{
		`{"type":"tool_result","content":[` + blocks + `]}`:                               strings.Repeat(part, 100),
		`{"content":[` + links + `],"isError":false}`:                                     strings.Repeat(`{"type":"resource_link","uri":"file:///a"}`+"\n", 100),
		`{"type":"tool-result","output":{"type":"json","value":` + rows + `}}`:            rows,
		`{"role":"tool","content":[{"id":1},` + strings.Repeat(`{"id":2},`, 300) + `{}]}`: `[{"id":1},` + strings.Repeat(`{"id":2},`, 300) + `{}]`,
	} {
		w := newWorld(t)
		stowed, changes := w.stow(doc)
		if len(changes) != 1 || len(stowed) > 2*threshold {
			t.Fatalf("%.60s: %d bytes, and %v", doc, len(stowed), changes)
		}
		equal(t, "the spill", w.readSpill(changes[0].Locator), want)
		again, changes := w.stow(stowed)
		equal(t, "stowed again", again+summary(changes), stowed)
	}
}

func TestJSONWhoseReaderNeedsItsShapeKeepsIt(t *testing.T) {
	const template = `{"type":"tool-result","toolName":"shell","output":{"type":"json","value":{"output":[@]}}}`
	w, command := newWorld(t), `{"stdout":`+quote(longText)+`,"outcome":{"type":"exit","exitCode":2}}`
	stowed, changes := w.stowWith(in(template, command+","+command), history.StowOptions{Threshold: 6000})
	equal(t, "long streams", summary(changes)+fmt.Sprint(strings.Count(stowed, `"exitCode":2`)), "spilled /output/value/output/0/stdout\nspilled /output/value/output/1/stdout2")
	doc := in(template, strings.Repeat(`{"stdout":"ok"},`, 300)+`{}`)
	stowed, changes = w.stow(doc)
	equal(t, "many short ones", summary(changes)+stowed, "inline /output/value"+doc)
}

func TestResultsThatAreNeverSpilled(t *testing.T) {
	const result = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":$TEXT}]}`
	call := func(extra string) string {
		return `{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"read","input":{}` + extra + `}]}`
	}
	for _, c := range []struct {
		doc  string
		o    history.StowOptions
		kept bool
	}{
		{list(call(`,"caller":{"type":"code_execution_20250825"}`), result), history.StowOptions{}, true},
		{list(call(`,"caller":{"type":"direct"}`), result), history.StowOptions{}, false},
		{`{"type":"function_call_output","call_id":"1","output":$TEXT,"caller":{"type":"program"}}`, history.StowOptions{}, true},
		{list(`{"type":"tool-call","toolCallId":"1","providerOptions":{"anthropic":{"caller":{"type":"code"}}}}`,
			`{"role":"tool","content":[{"type":"tool-result","toolCallId":"1","output":{"type":"text","value":$TEXT}}]}`), history.StowOptions{}, true},
		{result, history.StowOptions{KeepCalls: []string{"1"}}, true},
		{result, history.StowOptions{KeepCalls: []string{"2"}, KeepTools: []string{""}}, false},
		{list(call(""), result), history.StowOptions{KeepTools: []string{"read"}}, true},
		{list(call(""), result), history.StowOptions{KeepTools: []string{"grep"}}, false},
		{result, history.StowOptions{Threshold: len(longText)}, true},
		{result, history.StowOptions{Threshold: len(longText) - 1}, false},
	} {
		doc := withPNG(c.doc)
		if stowed, changes := newWorld(t).stowWith(doc, c.o); (stowed+summary(changes) == doc) != c.kept {
			t.Errorf("%s with %+v: got %v", c.doc, c.o, changes)
		}
	}
}

func TestMediaIsFoundByItsBytesInAnyFormat(t *testing.T) {
	for _, template := range []string{
		`{"role":"user","content":[{"type":"input_image","image":"$URL"}]}`,
		`{"parts":[{"part_kind":"user-prompt","content":["Look.",{"data":"$SAFE","media_type":"$TYPE","kind":"binary"}]}]}`,
		`{"parts":[{"part_kind":"tool-return","tool_name":"f","content":[{"data":"$SAFE","media_type":"$TYPE","kind":"binary"}]}]}`,
		`{"role":"user","content":[{"image":{"format":"png","source":{"bytes":{"__bytes_encoded__":true,"data":"$DATA"}}}}]}`,
		`{"role":"user","content":[{"type":"image","source":{"type":"data","value":"$DATA","mimeType":"$TYPE"}}]}`,
		`{"role":"ROLE_USER","parts":[{"raw":"$DATA","mediaType":"$TYPE"}]}`,
		`{"role":"user","content":"Count them.","images":["$DATA"]}`,
		`{"info":{"role":"user"},"parts":[{"type":"file","mime":"$TYPE","url":"$URL"}]}`,
		`{"type":"tool","name":"read","state":{"content":[{"type":"file","uri":"$URL","mime":"$TYPE"}]}}`,
		`{"role":"tool","content":[{"type":"tool-result","toolName":"computer","output":{"type":"json","value":{"output":{"type":"computer_screenshot","imageUrl":"$URL"}}}}]}`,
		`{"type":"tool","tool_call_id":"1","content":"$URL","additional_kwargs":{"type":"computer_call_output"}}`,
		`{"our_own":{"state":[{"picture":"$DATA"}]}}`,
	} {
		w := newWorld(t)
		doc := strings.ReplaceAll(withPNG(template), "$SAFE", base64.URLEncoding.EncodeToString(png))
		stowed, changes := w.stow(doc)
		if len(changes) != 1 || changes[0].Action != history.Stowed {
			t.Errorf("%s: got %v", template, changes)
		}
		equal(t, "restored", w.restore(stowed), doc)
		fitted, changes := w.fit(stowed, "anthropic", "")
		equal(t, "fitted", fitted+summary(changes), doc)
		w.loseEverything()
		if fitted, _ = w.fit(stowed, "anthropic", ""); strings.Contains(fitted, "attachment://") {
			t.Errorf("once it is gone: %s", fitted)
		}
	}
	w, doc := newWorld(t), fill(in(userMessage, `{"type":"document_url","document_url":"$URL"}`), "application/pdf", testpdf.New(2, 1), "")
	stowed := w.stowMedia(doc)
	fitted, _ := w.fit(stowed, "openai-chat", "")
	equal(t, "a PDF", fmt.Sprint(strings.Contains(stowed, "&pages=2"), fitted), fmt.Sprint(true, doc))
}

func TestAScreenshotInsideAResultBecomesAnAttachment(t *testing.T) {
	for _, template := range []string{
		`{"role":"tool","content":"{\"data\":\"$DATA\",\"note\":\"Home\"}"}`,
		`{"role":"tool","content":"Home: ![shot]($URL)"}`,
		`{"type":"tool-result","output":{"type":"json","value":{"title":"Home","shot":"$DATA"}}}`,
	} {
		w := newWorld(t)
		stowed, changes := w.stow(withPNG(template))
		reference := "attachment://sha256/" + string(changes[0].ID[7:])
		words := "[image (image/png, 40x30) saved as " + reference + "; view_attachment shows it]"
		equal(t, "stowed", stowed, strings.NewReplacer("$DATA", words, "$URL", words).Replace(template))
		shown, _, err := w.ViewTool().Call(t.Context(), []byte(`{"id":"`+reference+`"}`))
		w.must(err)
		fitted, _ := w.fit(stowed, "anthropic", "")
		equal(t, "viewed, and fitted", string(shown.Data)+fitted, string(png)+stowed)
	}
	w, page := newWorld(t), longText+longText+withPNG("$URL")
	_, changes := w.stow(fill(toolText, "", nil, page))
	equal(t, "a page with an icon", w.readSpill(changes[0].Locator), page)
}

func (w *world) outage(code errcode.Code) (end func()) {
	w.backend.Before = func(context.Context, string, string) error { return errcode.New(code, "down") }
	return func() { w.backend.Before = nil }
}

func TestATurnOutlivesAnOutageAndItsLogIsMendedLater(t *testing.T) {
	doc := list(in(userMessage, withPNG(anthropicImage)), withPNG(toolText), `{"functionResponse":{"response":[`+strings.Repeat(`{"id":1},`, 300)+`{}]}}`)
	healthy := newWorld(t)
	want, _ := healthy.stow(doc)
	wantSent, _ := healthy.fit(want, "anthropic", "")

	w := newWorld(t)
	end := w.outage(errcode.StoreUnavailable)
	logged, changes := w.stow(doc)
	equal(t, "stowing", summary(changes)+string(changes[1].Code), "inline /0/content/0\ninline /1/content\ninline /2/functionResponse/responseSTORE_UNAVAILABLE")
	if again, _ := w.stow(logged); again != logged || !strings.Contains(logged, b64(png)) || !strings.Contains(logged, quote(longText)[1:]) {
		t.Errorf("the log has %s", again)
	}
	sent, changes := w.fit(logged, "anthropic", "")
	equal(t, "in the outage", sent+summary(changes), wantSent+"unsaved ")

	end()
	w.restart()
	sent, changes = w.fit(logged, "anthropic", "")
	equal(t, "after it", sent+summary(changes), wantSent)
	mended, changes := w.stow(logged)
	equal(t, "the log", mended, want)
	equal(t, "the spill", w.readSpill(changes[1].Locator), longText)
}

func TestOnlyAResultWhoseFirstLineNamesASessionIsDeferred(t *testing.T) {
	const line = "[Pannier has yet to save this output for the session "
	w, text := newWorld(t), longText[:1400]
	for _, doc := range []string{
		in(userMessage, fill(typedNote, "", nil, line+"s]\n"+text)),
		fill(toolText, "", nil, line+"not/one]\n"+text),
		fill(toolText, "", nil, line+"s "+text),
	} {
		stowed, _ := w.stow(doc)
		sent, _ := w.fit(doc, "anthropic", "")
		equal(t, "stowed and sent", stowed+sent, doc+doc)
	}
}

func TestACutInAnOutageIsSavedLater(t *testing.T) {
	w, doc := newWorld(t), loop(rounds[0].round, 30)
	end := w.outage(errcode.StoreUnavailable)
	during, changes := w.fit(doc, "anthropic", `"resultTokens":3000`)
	equal(t, "reported", fmt.Sprint(len(only(history.Unsaved, changes))), "1")
	end()
	after, changes := w.fit(doc, "anthropic", `"resultTokens":3000`)
	equal(t, "the request", after, during)
	equal(t, "the spill", w.readSpill(only(history.Cut, changes)[0].Locator), resultText(0))
}

func TestRefusedCredentialsAndBytesThatCannotBeFetchedAreErrors(t *testing.T) {
	w := newWorld(t)
	stowed := w.stowMedia(withPNG(anthropicImage))
	w.restart()
	w.outage(errcode.StoreDenied)
	for _, doc := range []string{chatImage, toolText} {
		_, err := w.Stow(t.Context(), []byte(withPNG(doc)), history.StowOptions{Namespace: "s"})
		wantCode(t, err, errcode.StoreDenied, "down")
	}
	w.outage(errcode.StoreUnavailable)
	for _, profile := range []*history.Profile{nil, w.profile("anthropic", "")} {
		_, err := w.Restore(t.Context(), []byte(stowed), history.RestoreOptions{Profile: profile})
		wantCode(t, err, errcode.StoreUnavailable, "down")
	}
}

func TestMadeUpNamesCostFewRequestsAndAreReported(t *testing.T) {
	var names strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&names, "spill://s/%064x attachment://sha256/%064x ", i, i)
	}
	w := newWorld(t)
	for range 2 {
		_, changes := w.fit(fill(toolText, "", nil, names.String()), "anthropic", "")
		w.must(w.node.FinishRenewals(t.Context()))
		if requests := w.requests(); requests > 300 || len(only(history.Unreadable, changes)) != 10_000 {
			t.Errorf("%d requests, and %d changes", requests, len(changes))
		}
	}
}

func TestATornLinePassesThrough(t *testing.T) {
	line := in(userMessage, withPNG(anthropicImage)) + "\n"
	for _, doc := range []string{line + line[:50], line + "\x00\x00\x00\n" + line, line[:len(line)-3] + "\n" + line, line + `{"a":[` + "\n" + line} {
		w := newWorld(t)
		stowed, changes := w.stow(doc)
		equal(t, "stowing", fmt.Sprint(len(only(history.Torn, changes)), len(only(history.Stowed, changes))), fmt.Sprint(1, strings.Count(doc, line)))
		equal(t, "restored", w.restore(stowed), doc)
	}
}

func TestAStreamGivesWhatOneCallWouldInBatches(t *testing.T) {
	call := `{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"read","input":{}}]}` + "\n"
	result := withPNG(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":$TEXT},`+anthropicImage+`]}`) + "\n"
	w, o := newWorld(t), history.StowOptions{Namespace: "s", KeepTools: []string{"read"}}
	log := call + strings.Repeat(`{"a":[`+strings.Repeat("0,", 50_000)+"0]}\n", 4) + "torn\n{\n \"b\": 1\n}\n" + result + result[:40]

	var out bytes.Buffer
	var changes []history.Change
	batches := 0
	write := func(d *history.Document) error {
		batches, changes = batches+1, append(changes, d.Report()...)
		_, err := d.WriteTo(&out)
		return err
	}
	w.must(w.StowStream(t.Context(), strings.NewReader(log), o, write))
	stowed := only(history.Stowed, changes)
	if batches < 2 || len(stowed) != 1 || stowed[0].Document < 6 || len(only(history.Spilled, changes)) > 0 || !strings.Contains(changes[len(changes)-1].Detail, "line 11") {
		t.Errorf("%d batches: %v", batches, changes)
	}
	small := out.String()
	out.Reset()
	w.must(w.RestoreStream(t.Context(), strings.NewReader(small), history.RestoreOptions{}, write))
	equal(t, "restored", out.String(), log)

	w.loseEverything()
	out.Reset()
	wantCode(t, w.RestoreStream(t.Context(), io.MultiReader(strings.NewReader(small)), history.RestoreOptions{}, write), errcode.AttachmentNotFound, "/content/1")
	equal(t, "with its image gone", out.String(), small)
}

func TestALogStreamsHoweverItStarts(t *testing.T) {
	line := `{"a":[` + strings.Repeat("0,", 50_000) + "0]}\n"
	lines := strings.Repeat(line, 6)
	for name, c := range map[string]struct {
		log     string
		streams bool
	}{
		"whole":          {lines, true},
		"a blank line":   {"\n" + lines, true},
		"blank in CRLF":  {"\r\n\r\n" + strings.ReplaceAll(lines, "\n", "\r\n"), true},
		"a tail":         {lines[100:], true},
		"one list":       {"[\n" + strings.Repeat(line+",\n", 6) + line + "]\n", false},
		"commas in line": {"[\n" + line + strings.Repeat(","+line, 6) + "]\n", false},
	} {
		w, batches := newWorld(t), 0
		var out bytes.Buffer
		w.must(w.StowStream(t.Context(), strings.NewReader(c.log), history.StowOptions{Namespace: "s"}, func(d *history.Document) error {
			batches++
			_, err := d.WriteTo(&out)
			return err
		}))
		if batches > 1 != c.streams || out.String() != c.log {
			t.Errorf("%s: %d batches gave %d of %d bytes", name, batches, out.Len(), len(c.log))
		}
	}
}

func TestAReportCanBeBoundedAndKeepsWhatNeedsAttention(t *testing.T) {
	w := newWorld(t)
	d, err := w.Stow(t.Context(), []byte(list(strings.Repeat(withPNG(anthropicImage)+",", 50)+fill(anthropicImage, "image/png", broken, ""))), history.StowOptions{KeepText: true})
	w.must(err)
	changes, total := d.ReportWithin(1000)
	if total != 51 || len(changes) > 6 || changes[len(changes)-1].Action != history.Inline {
		t.Errorf("of %d: %v", total, changes)
	}
}
