package message_test

import (
	"encoding/json"
	"testing"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/message"
)

func preset(t failer, name string) message.Profile {
	t.Helper()
	p, err := message.Preset(name)
	must(t, err)
	return p
}

func TestPresetsCrossJSONByNameAndInFull(t *testing.T) {
	for _, name := range history.Presets() {
		full, err := json.Marshal(preset(t, name))
		must(t, err)
		for _, data := range []string{string(full), `"` + name + `"`, `{"preset":"` + name + `"}`} {
			var p message.Profile
			must(t, json.Unmarshal([]byte(data), &p))
			equal(t, p, preset(t, name))
		}
	}
}

func TestOverridesChangeOnlyWhatTheyName(t *testing.T) {
	want := preset(t, "anthropic")
	want.MaxSide, want.ImageTypes = 0, []string{"image/jpeg"}
	var named message.Profile
	must(t, json.Unmarshal([]byte(`{"maxSide":0,"imageTypes":["image/jpeg"],"preset":"anthropic"}`), &named))
	equal(t, named, want)

	base := preset(t, "anthropic")
	over := base
	must(t, json.Unmarshal([]byte(`{"maxSide":0,"imageTypes":["image/jpeg"]}`), &over))
	equal(t, over, want)
	equal(t, base, preset(t, "anthropic"))

	base.ImageTypes[0] = "changed"
	equal(t, preset(t, "anthropic").ImageTypes[0], "image/png")
}

var badProfiles = []string{
	`"claude"`, `""`, `null`, `7`, `{"preset":"claude"}`, `{"api":"claude"}`, `{"maxside":1}`, `{"maxSide":"1"}`, `{"maxSide":-1}`,
	`{"imageTypes":["image/heic"]}`, `{"documentTypes":["pdf"]}`, `{"maxRequestBytes":1000}`, `{"detail":"a\"b"}`, `{"maxPages":-1}`,
}

func TestABadProfileIsRefused(t *testing.T) {
	for _, data := range badProfiles {
		p := preset(t, "gemini")
		wantCode(t, json.Unmarshal([]byte(data), &p), errcode.MessageInvalid)
		equal(t, p, preset(t, "gemini"))
	}
	_, err := newWorld(t).messages.Materialize(t.Context(), fold(t), message.Profile{}, message.RequestOptions{})
	wantCode(t, err, errcode.MessageInvalid)
}

// Any profile that decodes must give a request within its limit, or a coded refusal.
func FuzzProfile(f *testing.F) {
	for _, data := range append(badProfiles, `"gemini"`, `{"api":"openai","imageTypes":["image/png"],"maxRequestBytes":900,"dropStep":2,"manyMaxSide":3}`) {
		f.Add([]byte(data))
	}
	w := newWorld(f)
	c := fold(f, w.user("a", picture(1)), w.user(pdf(100, 1), picture(2)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var p message.Profile
		if err := p.UnmarshalJSON(data); err != nil {
			wantCode(t, err, errcode.MessageInvalid)
			return
		}
		r, err := w.messages.Materialize(t.Context(), c, p, message.RequestOptions{})
		if err != nil {
			wantCode(t, err, errcode.MessageInvalid)
		} else if !json.Valid(r.Encode()) || p.MaxRequestBytes > 0 && r.Size() > p.MaxRequestBytes-p.ReserveBytes {
			t.Fatalf("got %s", r.Encode())
		}
	})
}
