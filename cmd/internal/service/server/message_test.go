package server

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
)

type prompt struct {
	Messages json.RawMessage
	Report   []message.Change
}

func historyOf(t testing.TB, refs ...attachment.Ref) []byte {
	var entries []message.Entry
	for _, ref := range refs {
		m, err := message.New([]string{"look"}, message.Attachment{Ref: ref})
		must(t, err)
		entries = append(entries, message.Entry{Role: message.User, Message: m})
	}
	text, err := json.Marshal(entries)
	must(t, err)
	return text
}

func TestAMessageBecomesWhatTheLibraryWouldSend(t *testing.T) {
	r := start(t, Config{})
	reply := r.post("/v1/messages", `{"text":["before","<after>"],"attachments":[{"name":"/tmp/a.gif","base64":%q,"order":1}]}`, b64(testimage.GIF(16, 16, 2, 1)))
	m := decode[message.Message](reply)
	if a := m.Parts()[1].Attachment; a == nil || a.Name != "a.gif" {
		t.Fatalf("got %s", reply.body)
	}

	store, err := attachment.New(r.store, attachment.Options{Tenant: "acme"})
	must(t, err)
	conversation, err := message.Fold([]message.Entry{{Role: message.User, Message: m}})
	must(t, err)
	for _, name := range history.Presets() {
		profile, err := message.Preset(name)
		must(t, err)
		want, err := message.NewMaterializer(store, message.Options{}).Materialize(t.Context(), conversation, profile, message.RequestOptions{})
		must(t, err)
		got := decode[prompt](r.post("/v1/prompts",
			`{"profile":%q,"history":[{"id":"1","role":"user","message":{"text":["old"]}},{"id":"2","role":"user","message":%s,"replaces":["1"]}]}`, name, reply.body))
		if string(got.Messages) != string(want.Encode()) || len(got.Report) != 1 || got.Report[0].Action != history.Converted {
			t.Errorf("%s: got %.200s and %+v", name, got.Messages, got.Report)
		}
	}
}

func TestBadMessagesAndHistoriesAreRefused(t *testing.T) {
	r := start(t, Config{})
	r.post("/v1/messages", `{}`).refused(400, errcode.MessageInvalid)
	r.post("/v1/messages", `{"attachments":[{"base64":%q,"order":5}]}`, b64(png)).refused(400, errcode.MessageInvalid)
	r.post("/v1/messages", `{"attachments":[{"base64":%q}],"profile":{"preset":"openai","imageTypes":[]}}`, b64(png)).refused(422, errcode.MessageImagesNotAccepted)
	r.wantNothingStored()
	for _, body := range []string{
		`{"history":[]}`, `{"profile":"anthropic"}`, `{"profile":"nobody","history":[]}`,
		`{"profile":"gemini","history":[{"role":"user","message":{"text":["a"],"path":"/a"}}]}`,
		`{"profile":"gemini","history":[{"role":"user","message":{"text":["a"]},"replaces":["9"]}]}`,
	} {
		r.post("/v1/prompts", "%s", body).refused(400, errcode.MessageInvalid)
	}
}

func TestDamageInHistoryBecomesANote(t *testing.T) {
	r := start(t, Config{})
	entries := historyOf(t, r.attach(png))
	r.damage(5)
	got := decode[prompt](r.post("/v1/prompts", `{"profile":"openai","history":%s}`, entries))
	if len(got.Report) != 1 || got.Report[0].Reasons[0] != history.ReasonDamaged {
		t.Errorf("the report is %+v", got.Report)
	}
}

func TestAPromptIsCappedWhateverTheProfileAllows(t *testing.T) {
	limit := int64(len(b64(png))) * 3 / 2
	r := start(t, Config{PromptBytes: limit})
	newest := testimage.PNG(40, 30, 9)
	entries := historyOf(t, r.attach(png), r.attach(newest))
	for _, profile := range []string{`"openai"`, `{"preset":"openai","maxRequestBytes":0}`} {
		got := decode[prompt](r.post("/v1/prompts", `{"profile":%s,"history":%s}`, profile, entries))
		if int64(len(got.Messages)) > limit || !strings.Contains(string(got.Messages), b64(newest)) ||
			len(got.Report) != 1 || got.Report[0].Reasons[0] != history.ReasonRequestFull {
			t.Errorf("%s: got %d bytes and %+v", profile, len(got.Messages), got.Report)
		}
	}
	if got := decode[limits](r.get("/v1/limits")); got.MaxPromptBytes != limit || got.MaxBatchBytes != 64<<20 || got.MaxJSONBytes < got.MaxFileBytes*14/10 {
		t.Errorf("the limits are %+v", got)
	}
}
