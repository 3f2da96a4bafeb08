package history_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testpdf"
	"github.com/pannier/pannier/spill"
)

// rounds has a call of the tool $NAME, with the id $ID, and its result in each dialect.
var rounds = []struct{ preset, round string }{
	{"anthropic", `{"role":"assistant","content":[{"type":"tool_use","id":"$ID","name":"$NAME","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"$ID","content":$TEXT}]}`},
	{"openai-chat", `{"role":"assistant","content":null,"tool_calls":[{"id":"$ID","function":{"name":"$NAME","arguments":"{}"}}]},
		{"role":"tool","tool_call_id":"$ID","content":$TEXT}`},
	{"openai", `{"type":"reasoning","summary":[]},{"type":"function_call","call_id":"$ID","name":"$NAME","arguments":"{}"},
		{"type":"function_call_output","call_id":"$ID","output":$TEXT}`},
	{"gemini", `{"role":"model","parts":[{"functionCall":{"name":"$NAME","args":{}},"thoughtSignature":"c2ln"}]},
		{"role":"user","parts":[{"functionResponse":{"name":"$NAME","response":{"log":$TEXT}}}]}`},
	{"bedrock-converse", `{"role":"assistant","content":[{"toolUse":{"toolUseId":"$ID","name":"$NAME","input":{}}}]},
		{"role":"user","content":[{"toolResult":{"toolUseId":"$ID","content":[{"text":$TEXT}]}},{"cachePoint":{"type":"default"}}]}`},
	{"anthropic", `{"role":"assistant","content":[{"type":"tool-call","toolCallId":"$ID","toolName":"$NAME","input":{}}]},
		{"role":"tool","content":[{"type":"tool-result","toolCallId":"$ID","toolName":"$NAME","output":{"type":"text","value":$TEXT}}]}`},
	{"anthropic", `{"role":"assistant","parts":[{"type":"step-start"},{"type":"tool-$NAME","toolCallId":"$ID","state":"output-available","output":$TEXT}]}`},
	{"anthropic", `{"type":"ai","data":{"content":"","tool_calls":[{"id":"$ID","name":"$NAME","args":{}}]}},
		{"type":"tool","data":{"content":$TEXT,"tool_call_id":"$ID"}}`},
}

func resultText(i int) string {
	return fmt.Sprintf("result %d\n", i) + strings.Repeat("a line of output\n", 100)
}

// loop returns so many rounds. Each fifth calls the tool "plan", and the others "read".
func loop(round string, n int) string {
	messages := []string{`{"role":"user","content":"Begin."}`}
	for i := range n {
		name := "read"
		if i%5 == 0 {
			name = "plan"
		}
		messages = append(messages, strings.NewReplacer("$ID", fmt.Sprint("call_", i), "$NAME", name, "$TEXT", quote(resultText(i))).Replace(round))
	}
	return list(messages...)
}

func only(action history.Action, changes []history.Change) (found []history.Change) {
	for _, c := range changes {
		if c.Action == action {
			found = append(found, c)
		}
	}
	return found
}

func TestOldResultsAreCutInEveryDialectAndCanBeReadBack(t *testing.T) {
	for _, c := range rounds {
		w, doc := newWorld(t), loop(c.round, 30)
		fitted, changes := w.fit(doc, c.preset, `"resultTokens":3000,"keepTools":["plan"]`)
		var saved string
		for _, cut := range only(history.Cut, changes) {
			if saved += w.readSpill(cut.Locator); !strings.Contains(fitted, "[read output, ") || !strings.Contains(fitted, string(cut.Locator)) {
				t.Errorf("%s: no note for %v", c.round, cut)
			}
		}
		for i := range 30 {
			name := fmt.Sprintf("result %d", i)
			whole, readable := strings.Contains(fitted, name+`\n`), strings.Contains(saved, resultText(i)) || strings.Contains(saved, quote(resultText(i)))
			if whole == readable || (i >= 20 || i%5 == 0) && !whole || i == 1 && whole {
				t.Errorf("%s: %s is whole: %t, and saved: %t", c.round, name, whole, readable)
			}
		}
		for _, kept := range []string{"call_", "cachePoint", "thoughtSignature", `"reasoning"`} {
			equal(t, kept, fmt.Sprint(json.Valid([]byte(fitted)), strings.Count(fitted, kept)), fmt.Sprint(true, strings.Count(doc, kept)))
		}
	}
}

func TestAForkSendsTheSameBytesAndAWarmTurnMakesNoRequest(t *testing.T) {
	w, doc := newWorld(t), loop(rounds[0].round, 40)
	parent, _ := w.fit(doc, "anthropic", `"resultTokens":3000`)
	w.requests()
	again, _ := w.fit(doc, "anthropic", `"resultTokens":3000`)
	equal(t, "a warm turn", fmt.Sprint(w.requests(), again), fmt.Sprint(0, parent))

	fork, err := w.scope().Fork("fork")
	w.must(err)
	forked, changes := w.result(w.Restore(t.Context(), []byte(doc), history.RestoreOptions{Profile: w.profile("anthropic", `"resultTokens":3000`), Scope: fork}))
	equal(t, "the fork", forked, parent)
	_, err = w.node.EraseSession(t.Context(), "s")
	w.must(err)
	alone, err := spill.NewScope("fork")
	w.must(err)
	text, err := w.node.Spills().Read(t.Context(), alone, only(history.Cut, changes)[0].Locator)
	w.must(err)
	w.must(text.Close())
}

func TestACutKeepsAResultsImageMarkerAndShortness(t *testing.T) {
	const result = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":[@]}]},{"role":"assistant","content":"Yes."},{"role":"user","content":"And?"}`
	w, text := newWorld(t), fill(typedNote, "", nil, longText)
	marked := strings.TrimSuffix(text, "}") + `,"cache_control":{"type":"ephemeral"}}`
	fitted, changes := w.fit(list(in(result, text+","+marked), in(result, `{"type":"text","text":"short"}`)), "anthropic", `"resultTokens":1,"keepResults":0`)
	cut := only(history.Cut, changes)[0]
	equal(t, "the spill", w.readSpill(cut.Locator), longText+longText)
	equal(t, "fitted", fitted, list(in(result, `{"type":"text","text":`+quote(cut.Detail)+`,"cache_control":{"type":"ephemeral"}}`), in(result, `{"type":"text","text":"short"}`)))
}

func TestTheEstimateIsReportedAndSoIsALimitThatCannotBeMet(t *testing.T) {
	w, doc := newWorld(t), loop(rounds[0].round, 40)
	d, err := w.Restore(t.Context(), []byte(doc), history.RestoreOptions{Profile: w.profile("anthropic", ""), Scope: w.scope()})
	w.must(err)
	whole := d.Tokens()
	_, changes := w.fit(doc, "anthropic", fmt.Sprintf(`"maxTokens":%d`, whole))
	equal(t, "at the limit", fmt.Sprint(summary(changes), changes[0].Tokens), fmt.Sprint("counted ", whole))
	_, changes = w.fit(doc, "anthropic", fmt.Sprintf(`"maxTokens":%d`, whole/2))
	if counted := only(history.Counted, changes); len(counted) != 1 || counted[0].Tokens > whole/2 {
		t.Errorf("got %v", counted)
	}
	fitted, changes := w.fit(doc, "anthropic", `"maxTokens":500`)
	if over := only(history.Over, changes); len(over) != 1 || over[0].Tokens <= 500 || !strings.Contains(fitted, `result 39\n`) {
		t.Errorf("got %v", over)
	}
	_, err = w.Restore(t.Context(), []byte(doc), history.RestoreOptions{Profile: w.profile("anthropic", `"resultTokens":1`)})
	wantCode(t, err, errcode.MessageInvalid, "scope")
	_, changes = w.fit(doc, "anthropic", `"maxTokens":9223372036854775807,"resultTokens":1000000`)
	equal(t, "with the largest limit", summary(changes), "counted ")
}

func TestACallInOneRequestOfABatchDoesNotAffectAnother(t *testing.T) {
	const limits = `"resultTokens":1,"keepResults":0`
	unanswered := `{"model":"m","messages":[{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"run","caller":{"type":"code_execution"}}]}]}`
	round := strings.NewReplacer("$ID", "1", "$NAME", "read", "$TEXT", quote(longText)).Replace(rounds[0].round)
	answered := `{"model":"m","messages":` + list(round, `{"role":"assistant","content":"Done."}`, `{"role":"user","content":"Go on."}`) + `}`
	w := newWorld(t)
	alone, changes := w.fit(answered, "anthropic", limits)
	equal(t, "alone", summary(changes), "counted \ncut /messages/1/content/0/content")
	batch, _ := w.fit(unanswered+"\n"+answered, "anthropic", limits)
	equal(t, "in a batch", batch, unanswered+"\n"+alone)
}

func TestTextOverTheLimitOnBytesIsCut(t *testing.T) {
	w, doc := newWorld(t), loop(rounds[0].round, 40)
	fitted, changes := w.fit(doc, "anthropic", fmt.Sprintf(`"maxRequestBytes":%d,"reserveBytes":0`, len(doc)/2))
	if len(fitted) > len(doc)/2 || len(only(history.Cut, changes)) == 0 || !strings.Contains(fitted, `result 39\n`) {
		t.Errorf("%d of %d bytes, with %d changes", len(fitted), len(doc), len(changes))
	}
}

func TestAnImageThatWasNeverStowedCanBeViewedOnceItIsCut(t *testing.T) {
	w := newWorld(t)
	doc := list(in(userMessage, withPNG(anthropicImage)), in(userMessage, fill(anthropicImage, "image/jpeg", jpeg, "")))
	fitted, changes := w.fit(doc, "anthropic", `"maxImages":1`)
	shown, _, err := w.ViewTool().Call(t.Context(), []byte(`{"id":"`+changes[0].ID+`"}`))
	w.must(err)
	equal(t, "viewed", string(shown.Data), string(png))
	stowed, _ := w.fit(w.stowMedia(doc), "anthropic", `"maxImages":1`)
	equal(t, "once it is stowed", stowed, fitted)
}

func TestThinkingBeforeACutIsLeftOutOnlyWhereItIsBound(t *testing.T) {
	for _, c := range []struct{ preset, thinking, left string }{
		{"anthropic", `{"type":"redacted_thinking","data":"x"},`, ""},
		{"anthropic", `{"type":"reasoning","text":"x","providerOptions":{"anthropic":{"signature":"s"}}},`, ""},
		{"bedrock-converse", `{"reasoningContent":{"reasoningText":{"text":"x","signature":"s"}}},`, ""},
		{"openai", `{"type":"reasoning","text":"x"},`, `{"type":"reasoning","text":"x"},`},
	} {
		w, image := newWorld(t), in(userMessage, withPNG(anthropicImage))
		reply := func(thinking string) string {
			return `{"role":"assistant","content":[` + thinking + `{"type":"text","text":"Yes."}]}`
		}
		fitted, _ := w.fit(w.stowMedia(list(image, reply(c.thinking), image, reply(c.thinking))), c.preset, `"maxImages":1`)
		if !strings.HasSuffix(fitted, reply(c.left)+","+image+","+reply(c.thinking)+"]") {
			t.Errorf("%s: got %s", c.thinking, longBase64.ReplaceAllString(fitted, "…"))
		}
	}
}

func TestAReplyOfNothingButThinkingLeavesNoEmptyMessage(t *testing.T) {
	w, image := newWorld(t), in(userMessage, withPNG(anthropicImage))
	messages := list(image, `{"role":"assistant","content":[{"type":"thinking","thinking":"x","signature":"s"}]}`, image)
	fitted, _ := w.fit(`{"model":"m","messages":`+messages+`}`, "anthropic", `"maxImages":1`)
	equal(t, "a request", fmt.Sprint(json.Valid([]byte(fitted)), strings.Count(fitted, `"role"`)), "true 2")
	fitted, _ = w.fit(messages, "anthropic", `"maxImages":1`)
	equal(t, "a list", fmt.Sprint(strings.Count(fitted, `{"role":"assistant","content":[{"type":"text","text":"[empty message]"}]}`)), "1")
}

func TestOnlyWhatFollowsTheLastCompactionIsCountedOrChanged(t *testing.T) {
	image := in(userMessage, fill(anthropicImage, "image/png", testimage.PNG(90, 70, 3), ""))
	for _, compaction := range []string{
		`{"role":"assistant","content":[{"type":"compaction","content":"So far."},{"type":"text","text":"Yes."}]}`,
		`{"type":"compaction","encrypted_content":"x"}`,
		`{"type":"system","subtype":"compact_boundary"}`,
		`{"type":"compacted","payload":{"message":"So far."}}`,
	} {
		w, doc := newWorld(t), strings.Join([]string{image, image, compaction, in(userMessage, withPNG(anthropicImage))}, "\n")
		for _, from := range []string{doc, w.stowMedia(doc)} {
			fitted, changes := w.fit(from, "anthropic", `"maxImages":1,"maxSide":40`)
			equal(t, compaction, fitted+summary(changes), doc)
		}
	}
	w := newWorld(t)
	body := `{"model":"m","messages":` + list(image, `{"role":"assistant","content":[{"type":"compaction","content":"So far."}]}`, in(userMessage, withPNG(anthropicImage))) + `}`
	_, changes := w.fit(w.stowMedia(body), "anthropic", fmt.Sprintf(`"maxRequestBytes":%d,"reserveBytes":0`, len(body)-100))
	equal(t, "a body that it would overfill", summary(changes), "noted /messages/0/content/0")
}

func TestASystemPromptCountsOnceInEitherForm(t *testing.T) {
	w := newWorld(t)
	tokens := func(system string) string {
		_, changes := w.fit(`{"model":"m","messages":[],"system":`+system+`}`, "anthropic", `"maxTokens":100000`)
		return fmt.Sprint(changes[0].Tokens)
	}
	equal(t, "tokens", tokens(list(fill(typedNote, "", nil, longText))), tokens(quote(longText)))
}

func TestAKeptToolsMediaIsCutOnlyIfTheRequestWouldBeRefused(t *testing.T) {
	w := newWorld(t)
	round := strings.NewReplacer("$ID", "1", "$NAME", "open", "$TEXT", list(fill(anthropicPDF, "", testpdf.New(1, 1), ""))).Replace(rounds[0].round)
	other := in(userMessage, fill(anthropicPDF, "", testpdf.New(1, 2), ""))
	_, changes := w.fit(list(round, other, other, other), "anthropic", `"maxDocuments":3,"keepTools":["open"]`)
	equal(t, "while others can go", summary(changes), "noted /2/content/0\nnoted /3/content/0")
	_, changes = w.fit(list(round, round, round), "anthropic", `"maxDocuments":2,"keepTools":["open"]`)
	equal(t, "once none can", summary(changes), "noted /1/content/0/content/0\nnoted /3/content/0/content/0")
}
