package message_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
)

func TestEachAPIsShape(t *testing.T) {
	w := newWorld(t)
	history := []message.Entry{
		w.user(`a "b"`, picture(1), admission.Input{Data: pdf(30, 1), Name: `"q".pdf`}),
		{Role: message.Assistant, Message: message.Text("c", "d")},
	}
	fill := strings.NewReplacer("IMAGE", base64.StdEncoding.EncodeToString(picture(1)), "PDF", base64.StdEncoding.EncodeToString(pdf(30, 1)), "\n", "", "\t", "")
	for name, want := range map[string]string{
		"anthropic": `[{"role":"user","content":[{"type":"text","text":"a \"b\""},
			{"type":"image","source":{"type":"base64","media_type":"image/png","data":"IMAGE"}},
			{"type":"document","title":"\"q\".pdf","source":{"type":"base64","media_type":"application/pdf","data":"PDF"}}]},
			{"role":"assistant","content":[{"type":"text","text":"c"},{"type":"text","text":"d"}]}]`,
		"openai": `[{"role":"user","content":[{"type":"input_text","text":"a \"b\""},
			{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,IMAGE"},
			{"type":"input_file","filename":"\"q\".pdf","file_data":"data:application/pdf;base64,PDF"}]},
			{"role":"assistant","content":"c\n\nd"}]`,
		"openai-chat": `[{"role":"user","content":[{"type":"text","text":"a \"b\""},
			{"type":"image_url","image_url":{"url":"data:image/png;base64,IMAGE"}},
			{"type":"file","file":{"filename":"\"q\".pdf","file_data":"data:application/pdf;base64,PDF"}}]},
			{"role":"assistant","content":"c\n\nd"}]`,
		"bedrock-converse": `[{"role":"user","content":[{"text":"a \"b\""},
			{"image":{"format":"png","source":{"bytes":"IMAGE"}}},
			{"text":"[document 1-3 is \"\\\"q\\\".pdf\"]"},{"document":{"format":"pdf","name":"document 1-3","source":{"bytes":"PDF"}}}]},
			{"role":"assistant","content":[{"text":"c"},{"text":"d"}]}]`,
		"gemini": `[{"role":"user","parts":[{"text":"a \"b\""},
			{"inlineData":{"mimeType":"image/png","data":"IMAGE"}},
			{"inlineData":{"mimeType":"application/pdf","data":"PDF"}}]},
			{"role":"model","parts":[{"text":"c"},{"text":"d"}]}]`,
	} {
		r := w.request(preset(t, name), history...)
		want = fill.Replace(want)
		read, err := io.ReadAll(r.Reader())
		must(t, err)
		var written bytes.Buffer
		n, err := r.WriteTo(&written)
		must(t, err)
		equal(t, []string{string(r.Encode()), string(read), written.String()}, []string{want, want, want})
		equal(t, []int64{n, r.Size()}, []int64{int64(len(want)), int64(len(want))})
		equal(t, string(w.request(preset(t, name)).Encode()), "[]")
	}
}

func TestNoProviderGetsABlankTextOrAnEmptyMessage(t *testing.T) {
	w := newWorld(t)
	r := w.request(preset(t, "anthropic"), w.user("", picture(1), " \n"), message.Entry{Role: message.Assistant}, w.user(""))
	equal(t, outline(r), "Itt")
	equal(t, blocks(r)[1].Text+blocks(r)[2].Text, "[empty message][empty message]")
	equal(t, changes(r), []string{"0.0 omitted [blank]", "0.2 omitted [blank]", "1.0 noted [blank]", "2.0 noted [blank]"})
}

func TestAnAssistantsAttachmentIsANote(t *testing.T) {
	w := newWorld(t)
	e := w.user("I drew", picture(1))
	e.Role = message.Assistant
	equal(t, changes(w.request(preset(t, "openai"), e)), []string{"0.1 noted [role]"})
}

func TestReportJSON(t *testing.T) {
	w := newWorld(t)
	e := w.user("a", admission.Input{Data: testimage.GIF(20, 10, 1, 1), Name: "a.gif"})
	e.ID = "m1"
	ref := e.Message.Attachments()[0].Ref
	r := w.request(preset(t, "gemini"), e)
	got, err := json.Marshal(r.Report())
	must(t, err)
	want := `[{"turn":0,"entry":"m1","slot":1,"id":"` + string(ref.ID) + `","name":"a.gif","action":"converted","reasons":["type"],"detail":"image/gif, 20x10, `
	if !strings.HasPrefix(string(got), want) || !strings.HasPrefix(r.Report()[0].String(), "message 1, part 2: converted [type]: image/gif") {
		t.Errorf("got %s, or %s", got, r.Report()[0])
	}
	none, err := json.Marshal(w.request(preset(t, "openai"), e).Report())
	must(t, err)
	equal(t, string(none), "[]")
}

type fullDisk struct{ room int }

var errFull = errors.New("full")

func (d *fullDisk) Write(p []byte) (int, error) {
	n := min(len(p), d.room)
	if d.room -= n; n < len(p) {
		return n, errFull
	}
	return n, nil
}

func TestWriteToCountsWhatWasWrittenBeforeAFailure(t *testing.T) {
	w := newWorld(t)
	r := w.request(preset(t, "openai"), w.user(pdf(300_000, 1)))
	for _, room := range []int{0, 100, 100_000, int(r.Size()) - 1} {
		if n, err := r.WriteTo(&fullDisk{room}); n != int64(room) || !errors.Is(err, errFull) {
			t.Errorf("with room for %d: %d, %v", room, n, err)
		}
	}
}
