package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
)

// toolTurn is an Anthropic request in which a tool returns an image and a text.
func toolTurn(image []byte, text string) string {
	return fmt.Sprintf(`{"seed": 12345678901234567890, "messages": [
{"role":"assistant","content":[{"type":"tool_use","id":"t","name":"run","input":{}}]},
{"role":"user","content":[{"type":"tool_result","tool_use_id":"t","content":[
{"type":"image","source":{"type":"base64","media_type":"image/png","data":%q}},{"type":"text","text":%q}]}]}]}`, b64(image), text)
}

func splitReport(r response) (report []history.Change, document string) {
	r.t.Helper()
	line, rest, _ := bytes.Cut(r.ok().body, []byte("\n"))
	must(r.t, json.Unmarshal(line, &report))
	if r.header.Get(changesHeader) != fmt.Sprint(len(report)) {
		r.t.Errorf("%d changes came with %v", len(report), r.header)
	}
	return report, string(rest)
}

func TestWhatIsStowedIsRestoredExactlyOnAnyReplica(t *testing.T) {
	a := start(t, Config{})
	b := start(t, Config{Backend: a.store})
	one := toolTurn(png, strings.Repeat("log\n", 20_000))
	for _, original := range []string{one, one + "\n" + one + "\n"} {
		stowed := a.do("POST /v1/stow?keepText", []byte(original)).ok().body
		if restored := b.do("POST /v1/restore", stowed).ok().body; bytes.Contains(stowed, []byte(b64(png))) || string(restored) != original {
			t.Errorf("stowed as %.400s, and restored as %.400s", stowed, restored)
		}
	}
	report, stowed := splitReport(a.post("/v1/stow?report", "%s", one))
	if len(report) != 2 || report[0].Action != history.Stowed || report[1].Locator.Namespace() != "s" || len(stowed) > 6000 {
		t.Fatalf("got %+v and %d bytes", report, len(stowed))
	}
	b.get(pathOf(report[1].Locator)).ok()
	a.as("other", "s", allRights...).post("/v1/restore", "%s", stowed).refused(404, errcode.AttachmentNotFound)
}

func TestARestoreIsFittedToAProfile(t *testing.T) {
	r := start(t, Config{})
	original := toolTurn(png, "ok")
	stowed := r.post("/v1/stow", "%s", original).ok().body
	if got := r.do("POST /v1/restore?profile=anthropic", stowed).ok(); string(got.body) != original {
		t.Errorf("what fits became %s", got.body)
	}
	report, fitted := splitReport(r.do("POST /v1/restore?report&profile="+url.QueryEscape(`{"preset":"anthropic","maxSide":20}`), stowed))
	if len(report) != 1 || report[0].Action != "converted" || !json.Valid([]byte(fitted)) || strings.Contains(fitted, b64(png)) {
		t.Errorf("got %+v and %s", report, fitted)
	}
	for _, profile := range []string{"", "nobody", "{", `{"colour":1}`} {
		r.do("POST /v1/restore?profile="+url.QueryEscape(profile), stowed).refused(400, errcode.MessageInvalid)
	}
	r.post("/v1/stow", `{"a":`).refused(400, errcode.MessageInvalid)
	r.post("/v1/stow?keepText=maybe", `{}`).refused(400, problem.BadRequest)

	small := start(t, Config{Backend: r.store, PromptBytes: 1000})
	small.do("POST /v1/restore", stowed).refused(400, errcode.MessageInvalid)
	if got := small.do("POST /v1/restore?profile=anthropic", stowed).ok(); len(got.body) > 1000 {
		t.Errorf("a request of %d bytes passed the service's limit", len(got.body))
	}
}
