package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

type answer struct {
	Content []json.RawMessage
	Dropped []struct{ Path string } `json:"input_transformations"`
	Error   struct{ Message string }
}

func ask(t *testing.T, body, beta string) (a answer) {
	request, reply := httptest.NewRequest(http.MethodPost, "/v1/messages", strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Anthropic-Beta", beta)
	newHandler().ServeHTTP(reply, request)
	if err := json.Unmarshal(reply.Body.Bytes(), &a); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestThinkingIsBoundToAllThatCameBeforeIt(t *testing.T) {
	request := `{"model":"claude-sonnet-5-5","system":"Be brief.","tools":[{"name":"lamp"}],"messages":[{"role":"user","content":"first"}`
	var thoughts []string
	for _, next := range []string{"second", "third", "fourth"} {
		a := ask(t, request+"]}", "")
		thoughts = append(thoughts, string(a.Content[0])+",")
		request += `,{"role":"assistant","content":[` + string(a.Content[0]) + "," + string(a.Content[1]) + `]},{"role":"user","content":"` + next + `"}`
	}
	request += "]}"
	for name, c := range map[string]struct{ old, edited, refusedAt string }{
		"a cache marker":            {`"first"`, `[{"cache_control":{"type":"ephemeral"},"text":"first","type":"text"}]`, ""},
		"the newest message":        {"fourth", "4th", ""},
		"thinking cut at the start": {thoughts[0], "", ""},
		"thinking cut at the end":   {thoughts[2], "", ""},
		"thinking cut between":      {thoughts[1], "", "messages.5.content.0"},
		"an earlier message":        {"second", "2nd", "messages.3.content.0"},
		"the system prompt":         {"brief", "long", "messages.1.content.0"},
		"a tool":                    {"lamp", "fan", "messages.1.content.0"},
	} {
		got := ask(t, strings.Replace(request, c.old, c.edited, 1), "").Error.Message
		if path, _, _ := strings.Cut(got, ":"); path != c.refusedAt || (got != "") != strings.Contains(got, "bound to a different conversation") {
			t.Errorf("%s: the error is %q, and should be at %q", name, got, c.refusedAt)
		}
	}

	dropping := `{"thinking":{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}},` + strings.Replace(request, "second", "2nd", 1)[1:]
	if a := ask(t, dropping, ""); !strings.Contains(a.Error.Message, "beta header") {
		t.Errorf("without the header: %+v", a)
	}
	a := ask(t, dropping, "another,"+bindingBeta)
	if len(a.Dropped) != 2 {
		t.Fatalf("with drop_block: %+v", a)
	}
	// Thinking that is written after the change is valid.
	dropping = strings.TrimSuffix(dropping, "]}") + `,{"role":"assistant","content":[` + string(a.Content[0]) + `]},{"role":"user","content":"fifth"}]}`
	if a := ask(t, dropping, bindingBeta); len(a.Dropped) != 2 {
		t.Errorf("a turn later: %+v", a)
	}
}
