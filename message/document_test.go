package message_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/testpdf"
	"github.com/pannier/pannier/message"
)

func TestAPDFThatTheProviderWouldRefuseBecomesANoteThatSaysWhy(t *testing.T) {
	w := newWorld(t)
	e := w.user(testpdf.Encrypted("secret"), testpdf.New(2, 1)[:150], testpdf.New(101, 1), testpdf.New(2, 1), testpdf.Encrypted(""), pdf(100, 1))
	r := w.request(preset(t, "anthropic"), e)
	equal(t, outline(r), "tttDDD")
	equal(t, changes(r), []string{"0.0 noted [password]", "0.1 noted [malformed]", "0.2 noted [pages]"})
	for i, why := range []string{"it needs a password", "it is cut short", "it has 101 pages, and this model takes 100"} {
		equal(t, blocks(r)[i].Text, "[file (application/pdf) is not shown: "+why+"]")
	}
	equal(t, blocks(r)[3].Bytes(), testpdf.New(2, 1))

	w.fits.Store(0)
	equal(t, outline(w.request(preset(t, "openai"), e)), "ttDDDD")
	equal(t, w.fits.Load(), 0)
}

func TestAnthropicCountsPagesWithImages(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	images, thirty := w.turns(100), w.user(testpdf.New(30, 1))
	equal(t, outline(w.request(p, append(images[:100:100], thirty)...)), strings.Repeat("t", 100)+"D")
	equal(t, outline(w.request(p, append([]message.Entry{thirty}, images[:70]...)...)), "D"+strings.Repeat("I", 70))
	equal(t, outline(w.request(p, append([]message.Entry{thirty}, images[:71]...)...)), strings.Repeat("t", 47)+strings.Repeat("I", 25))
	equal(t, outline(w.request(p, thirty, thirty, thirty, thirty)), "tttD")

	p.MaxImages = 600
	equal(t, changes(w.request(p, append(images, thirty)...)), nil)
}

func TestConverseTakesFiveDocumentsOfLimitedSize(t *testing.T) {
	w := newWorld(t)
	small := w.user(testpdf.New(1, 1))
	r := w.request(preset(t, "bedrock-converse"), small, small, small, small, small, w.user(pdf(4_500_000, 1), pdf(4_500_001, 1)))
	equal(t, changes(r), []string{"0.0 noted [request_full]", "1.0 noted [request_full]", "2.0 noted [request_full]", "3.0 noted [request_full]", "4.0 noted [request_full]", "5.1 noted [bytes]"})
}

func TestTextFilesGoToOpenAIAsText(t *testing.T) {
	w := newWorld(t)
	e := w.user(
		admission.Input{Data: []byte(`{"a":"<b>"}`), MediaType: "application/json", Name: "a.json"},
		admission.Input{Data: []byte(strings.Repeat("a", 256<<10+1)), MediaType: "text/plain"})
	for _, name := range []string{"openai", "openai-chat"} {
		r := w.request(preset(t, name), e)
		equal(t, changes(r), []string{"0.0 converted [type]", "0.1 noted [bytes]"})
		var sent []struct{ Content []struct{ Text string } }
		must(t, json.Unmarshal(r.Encode(), &sent))
		want := "[file \"a.json\" (application/json)]\n{\"a\":\"<b>\"}"
		equal(t, []string{sent[0].Content[0].Text, blocks(r)[0].Text}, []string{want, want})
	}
	equal(t, outline(w.request(preset(t, "anthropic"), e)), "DD")
}

func TestHostAndModelAreToldOfLostCharacters(t *testing.T) {
	w := newWorld(t)
	csv := func(text string) message.Entry {
		return w.user(admission.Input{Data: []byte(text), MediaType: "text/csv"})
	}
	for _, name := range []string{"anthropic", "openai", "gemini"} {
		for _, mark := range []string{"", "\uFEFF"} {
			r := w.request(preset(t, name), csv(mark+"Caf\xe9,M\xfcller"))
			b, change := blocks(r)[0], r.Report()[0]
			equal(t, change.Reasons[len(change.Reasons)-1], history.ReasonTextLost)
			for _, told := range []string{change.Detail, b.Text + string(b.Bytes())} {
				if !strings.Contains(told, "2 of its characters were lost") || !strings.Contains(told, "--charset") {
					t.Errorf("%s: got %q", name, told)
				}
			}
			equal(t, strings.HasSuffix(b.Text+string(b.Bytes()), "]\nCaf\uFFFD,M\uFFFDller"), true)
		}
	}
	equal(t, changes(w.request(preset(t, "gemini"), csv("a,\uFFFD"), csv("\uFEFFa,é"))), []string{"1.0 converted [encoding]"})
}
