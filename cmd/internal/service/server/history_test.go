package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testimage"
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

func TestAStowKeepsWhatItIsToldTo(t *testing.T) {
	r := start(t, Config{})
	turn := toolTurn(png, strings.Repeat("log\n", 5000))
	for query, spills := range map[string]bool{
		"": false, "threshold=10000": true, "threshold=10000&keepTools=a&keepTools=run": false, "threshold=10000&keepCalls=t": false, "threshold=10000&keepCalls=u": true,
	} {
		if got := r.post("/v1/stow?"+query, "%s", turn).ok().body; bytes.Contains(got, []byte("spill://s/")) != spills {
			t.Errorf("with %q, got %.1000s", query, got)
		}
	}
	r.post("/v1/stow?threshold=5", "%s", turn).refused(400, errcode.SpillBadRequest)
}

func TestAPlainRestoreCanLeaveWhatIsMissing(t *testing.T) {
	r := start(t, Config{})
	kept, lost := toolTurn(png, "ok"), testimage.PNG(8, 8, 3)
	stowed := r.post("/v1/stow", "%s\n%s", kept, toolTurn(lost, "ok")).ok().body
	ref := r.attach(lost)
	r.do("DELETE "+refPath(ref), nil).ok()
	r.do("POST /v1/restore?report", stowed).refused(404, errcode.AttachmentNotFound)
	report, restored := splitReport(r.do("POST /v1/restore?report&allowMissing", stowed))
	if len(report) != 1 || report[0].Action != history.Missing || report[0].ID != ref.ID || !strings.HasPrefix(restored, kept) {
		t.Errorf("got %+v and %s", report, restored)
	}
	r.post("/v1/restore?allowMissing", `{"a":`).refused(400, errcode.MessageInvalid)
}

func TestCutResultsAreSavedAndOnlyForATokenThatMayWrite(t *testing.T) {
	r := start(t, Config{})
	var turns []string
	for i := range 30 {
		turns = append(turns, fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":"t%d","name":"run","input":{}}]},
{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":"%[1]d %s"}]}`, i, strings.Repeat("word ", 1000)))
	}
	request := fmt.Appendf(nil, `{"messages":[%s]}`, strings.Join(turns, ","))
	line := func(limit string) string {
		return "POST /v1/restore?report&profile=" + url.QueryEscape(`{"preset":"anthropic",`+limit+`}`)
	}

	reader := r.as("acme", "s", token.Read)
	reader.do(line(`"resultTokens":2000`), request).refused(403, problem.Forbidden)
	reader.do(line(`"maxRequestBytes":100000,"reserveBytes":0`), request).refused(400, errcode.MessageInvalid)
	r.wantNothingStored()

	reply := r.do(line(`"resultTokens":2000`), request)
	report, fitted := splitReport(reply)
	cut := slices.IndexFunc(report, func(c history.Change) bool { return c.Action == history.Cut })
	if cut < 0 || len(fitted) > len(request)*2/3 || reply.header.Get(tokensHeader) == "" {
		t.Fatalf("got %d bytes, with %v and %+v", len(fitted), reply.header, report)
	}
	if got := reader.get(pathOf(report[cut].Locator)).ok().body; string(got) != "0 "+strings.Repeat("word ", 1000) {
		t.Errorf("the first result that was cut is %.50s", got)
	}
}

func TestAReportIsBoundedAndItsHeaderCountsAll(t *testing.T) {
	const bad = `{"type":"image","mimeType":"image/png","data":"AA"}`
	reply := start(t, Config{}).post("/v1/stow?report", `{%q:[%s%s]}`, strings.Repeat("k", 10_000), strings.Repeat(bad+",", 999), bad).ok()
	if report, _, _ := bytes.Cut(reply.body, []byte("\n")); len(report) > maxReportBytes+20_000 || len(report) < 10_000 || reply.header.Get(changesHeader) != "1000" {
		t.Errorf("the report has %d bytes, with %v", len(report), reply.header)
	}
}
