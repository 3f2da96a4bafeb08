package history_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/internal/base/jsonindex"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/spill"
)

const (
	chatImage = `{"type":"image_url","image_url":{"url":"$URL"}}`
	toolText  = `{"role":"tool","content":$TEXT}`
)

func list(items ...string) string { return "[" + strings.Join(items, ",") + "]" }

func wantCode(t *testing.T, err error, code errcode.Code, text string) {
	t.Helper()
	if errcode.Of(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}

func TestEverySpellingOfBase64(t *testing.T) {
	w, plain := newWorld(t), b64(png)
	wrapped := func(width int, ending string) string {
		return regexp.MustCompile(fmt.Sprintf(`.{%d}`, width)).ReplaceAllString(plain, "$0"+ending)
	}
	for name, spelling := range map[string]string{
		"escaped slashes": strings.ReplaceAll(plain, "/", `\/`),
		"escaped pluses":  strings.ReplaceAll(plain, "+", `\u002B`),
		"URL-safe":        base64.URLEncoding.EncodeToString(png),
		"unpadded":        base64.RawURLEncoding.EncodeToString(png),
		"PEM":             wrapped(64, `\n`) + `\n`,
		"MIME":            wrapped(76, `\r\n`),
		"from a shell":    plain + `\n`,
	} {
		for _, template := range []string{anthropicImage, chatImage} {
			standard := withPNG(template)
			doc := strings.Replace(standard, plain, spelling, 1)
			stowed := w.stowMedia(doc)
			fitted, _ := w.fit(stowed, "anthropic", "")
			equal(t, name+", fitted", fitted, standard)
			if strings.HasPrefix(name, "escaped") {
				doc = standard // it is the same JSON value
			}
			equal(t, name, fmt.Sprint(len(stowed) < 300, w.restore(stowed)), fmt.Sprint(true, doc))
		}
	}
}

func TestPlainWordsAreNotTakenForBase64(t *testing.T) {
	const template = `[{"type":"file","mimeType":"text/plain","data":$TEXT}]`
	w := newWorld(t)
	for _, words := range []string{"Meeting notes", "hello1", "hello1=="} {
		doc := fill(template, "", nil, words)
		stowed, changes := w.stow(doc)
		equal(t, words, summary(changes)+stowed, "inline /0"+doc)
	}
	_, changes := w.stow(fill(template, "", nil, base64.RawURLEncoding.EncodeToString([]byte("a>>>???"))+"\n"))
	equal(t, "base64 in another spelling", summary(changes), "stowed /0")
}

func TestADataURLKeepsItsDeclaredType(t *testing.T) {
	w := newWorld(t)
	for _, declared := range []string{"", "image/PNG", "application/octet-stream", `image/png;name=\"a&b=c#d\\\"`} {
		doc := fill(chatImage, declared, png, "")
		stowed := w.stowMedia(doc)
		if !strings.Contains(stowed, "&as=url&declared=") {
			t.Errorf("got %s", stowed)
		}
		equal(t, declared, w.restore(stowed), doc)
	}
}

func TestReferencesSurviveOtherWriters(t *testing.T) {
	w, doc := newWorld(t), withPNG(anthropicImage)
	stowed := w.stowMedia(doc)
	equal(t, "with escapes", w.restore(strings.NewReplacer("&", `\u0026`, "://sha256/", `:\/\/sha256\/`).Replace(stowed)), doc)
	equal(t, "with new parameters", w.restore(strings.Replace(stowed, "?", "?new=1&odd=%;&", 1)), doc)
}

func TestAllElseKeepsItsBytes(t *testing.T) {
	const template = "{ \"n\" : 18446744073709551615, \"x\":1.10e400,\"s\":\"\\u00e9<\xe9\", \"content\":[],\t\"content\":[ @ ] }\r\n\r\n7 \"a\"@"
	w, doc := newWorld(t), withPNG(strings.ReplaceAll(template, "@", anthropicImage))
	stowed, changes := w.stow("\ufeff" + doc)
	equal(t, "restored", w.restore(stowed), doc)
	if len(changes) != 2 || changes[1].Document != 3 || len(w.backend.Keys()) != 1 {
		t.Errorf("got %v and %v", changes, w.backend.Keys())
	}
}

func TestWhatCannotBeAdmittedStaysInline(t *testing.T) {
	w := newWorld(t)
	doc := list(
		fill(anthropicImage, "image/png", broken, ""),
		strings.Replace(anthropicImage, "$DATA", "not base64!", 1),
		fill(`{"inlineData":{"mimeType":"$TYPE","data":"$DATA"}}`, "application/zip", []byte("PK\x03\x04 and so on"), ""),
		strings.Replace(anthropicImage, "$DATA", "attachment://sha256/abc", 1),
		strings.Replace(chatImage, "$URL", "https://example.com/a.png", 1),
		strings.Replace(chatImage, "$URL", "data:text/plain;charset=utf-8,text;base64,QUJD", 1),
	)
	stowed, changes := w.stow(doc)
	equal(t, "stowed", stowed, doc)
	var codes []errcode.Code
	for _, c := range changes {
		codes = append(codes, c.Code)
	}
	equal(t, "report", summary(changes)+fmt.Sprint(codes), "inline /0\ninline /1\ninline /2\ninline /3\ninline /5"+
		"[ATTACHMENT_INVALID_IMAGE ATTACHMENT_INVALID_ENCODING ATTACHMENT_UNSUPPORTED_TYPE ATTACHMENT_BAD_REF ATTACHMENT_INVALID_ENCODING]")
	if !strings.HasPrefix(changes[0].String(), `document 1 at "/0": inline (ATTACHMENT_INVALID_IMAGE): it is a truncated or broken PNG`) {
		t.Errorf("got %s", changes[0])
	}

	_, changes = w.fit(doc, "anthropic", "")
	equal(t, "fitting", summary(changes), "noted /0\nnoted /1\nnoted /2\nnoted /3\nnoted /5")
	_, err := w.Restore(t.Context(), []byte(doc), history.RestoreOptions{})
	wantCode(t, err, errcode.AttachmentBadRef, `at "/3"`)
	if n := w.requests(); n > 0 {
		t.Errorf("%d requests", n)
	}
}

func TestAFileTheStoreDoesNotAdmitStillReachesTheModel(t *testing.T) {
	w := newWorld(t)
	node, err := pannier.New(w.backend, pannier.Options{SpillLimits: spill.Limits{Threshold: threshold, MaxBytes: threshold}})
	w.must(err)
	w.Store = node.Histories()
	doc := list(fill(`{"type":"input_file","filename":"a","file_data":"$URL"}`, "application/zip", []byte("PK\x03\x04 and so on"), ""), withPNG(toolText))
	stowed, changes := w.stow(doc)
	equal(t, "stowing", summary(changes), "inline /0\ninline /1/content")
	if !strings.Contains(changes[0].Detail, "--allow") {
		t.Errorf("the report names no setting: %s", changes[0])
	}
	fitted, changes := w.fit(stowed, "openai", `"documentTypes":["application/zip"]`)
	equal(t, "fitted", fitted+summary(changes), doc)
}

func TestLossAndDamageAreErrorsOrNotes(t *testing.T) {
	for code, harm := range map[errcode.Code]func(*world){
		errcode.AttachmentNotFound:       (*world).loseEverything,
		errcode.AttachmentDigestMismatch: func(w *world) { w.backend.Set(w.backend.Keys()[0], jpeg) },
	} {
		w := newWorld(t)
		stowed := w.stowMedia(list(withPNG(anthropicImage)))
		harm(w)
		w.restart()
		other := fill(chatImage, "image/jpeg", testimage.JPEG(8, 8, 7), "")
		d, err := w.Restore(t.Context(), []byte(stowed+w.stowMedia(other)), history.RestoreOptions{})
		wantCode(t, err, code, `document 1 at "/0"`)
		equal(t, "all the rest", summary(d.Report())+string(d.Bytes()), "missing /0"+stowed+other)
		_, changes := w.fit(stowed, "anthropic", "")
		equal(t, "fitting", summary(changes), "noted /0")
	}
}

func TestLimitsAreRefusedWithoutARequest(t *testing.T) {
	w, image := newWorld(t), withPNG(anthropicImage)
	stowed := w.stowMedia(image)
	w.restart()
	w.requests()
	for want, doc := range map[string]string{
		"line 4":      "[\n" + image + ",\n" + image + "\n",
		"1000 deep":   image + strings.Repeat("[", jsonindex.MaxDepth+1),
		"than 100000": image + strings.Repeat(`{"type":"input_image"}`, dialect.MaxMedia),
	} {
		_, err := w.Stow(t.Context(), []byte(doc), history.StowOptions{KeepText: true})
		wantCode(t, err, errcode.MessageInvalid, want)
	}
	if !testing.Short() {
		_, err := w.Stow(t.Context(), make([]byte, history.MaxBytes+1), history.StowOptions{KeepText: true})
		wantCode(t, err, errcode.MessageInvalid, "the limit is 1073741824")
	}
	_, err := w.Stow(t.Context(), []byte(image), history.StowOptions{})
	wantCode(t, err, errcode.SpillBadRequest, "session")
	_, err = w.Restore(t.Context(), []byte(stowed), history.RestoreOptions{MaxBytes: int64(len(image)) - 1})
	wantCode(t, err, errcode.MessageInvalid, "restore less")
	_, err = w.Restore(t.Context(), []byte(stowed+in(userMessage, quote(longText))), history.RestoreOptions{Profile: w.profile("anthropic", `"maxRequestBytes":3000,"reserveBytes":0`)})
	wantCode(t, err, errcode.MessageInvalid, "text alone")
	_, err = w.Restore(t.Context(), []byte(stowed), history.RestoreOptions{Profile: &history.Profile{}})
	wantCode(t, err, errcode.MessageInvalid, "profile")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := w.Stow(cancelled, []byte(image), history.StowOptions{KeepText: true}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if n := w.requests(); n > 0 {
		t.Errorf("%d requests", n)
	}
	restored, _ := w.result(w.Restore(t.Context(), []byte(stowed), history.RestoreOptions{MaxBytes: int64(len(image))}))
	equal(t, "exactly at the limit", restored, image)
	wrapped := strings.Replace(stowed, "&bytes=", "&wrap=16&bytes=", 1)
	_, err = w.Restore(t.Context(), []byte(wrapped), history.RestoreOptions{MaxBytes: int64(len(image))})
	wantCode(t, err, errcode.MessageInvalid, "restore less")
}

func TestOnlyAHistoryLeavesRoomForTheHost(t *testing.T) {
	w, messages := newWorld(t), list(in(userMessage, withPNG(anthropicImage)))
	body := `{"model":"m","messages":` + messages + `}`
	limits := fmt.Sprintf(`"maxRequestBytes":%d,"reserveBytes":1000`, len(body))
	fitted, _ := w.fit(w.stowMedia(body), "anthropic", limits)
	equal(t, "a whole request", fitted, body)
	if fitted, _ := w.fit(w.stowMedia(messages), "anthropic", limits); len(fitted) > len(body)-1000 {
		t.Errorf("the messages take %d bytes of %d", len(fitted), len(body))
	}
}

func TestALogIsOneRequestAndABatchIsMany(t *testing.T) {
	w, turn := newWorld(t), in(userMessage, withPNG(anthropicImage))
	line := `{"custom_id":"1","params":{"model":"m","messages":[` + turn + `]}}`
	for doc, want := range map[string]string{
		turn + "\n" + turn:                      "noted /content/0",
		line + "\n" + line:                      "",
		`{"requests":` + list(line, line) + `}`: "",
	} {
		_, changes := w.fit(w.stowMedia(doc), "anthropic", `"maxImages":1`)
		equal(t, doc[:30], summary(changes), want)
	}
}

func TestAnArtifactIsStowedAndNotSent(t *testing.T) {
	w, doc := newWorld(t), withPNG(`{"type":"tool","tool_call_id":"1","content":"done","artifact":[`+anthropicImage+`]}`)
	stowed, changes := w.stow(doc)
	equal(t, "stowing", summary(changes), "stowed /artifact/0")
	equal(t, "restored", w.restore(stowed), doc)
	fitted, _ := w.fit(stowed, "anthropic", "")
	equal(t, "fitted", fitted, stowed)
}

func TestRestoreRenewsWhatTheDocumentNames(t *testing.T) {
	for _, overrides := range []string{"none", "", `"maxImages":1`, `"imageTypes":[]`} {
		w := newWorld(t)
		other, _ := w.result(w.Stow(t.Context(), []byte(withPNG(toolText)), history.StowOptions{Namespace: "other"}))
		stowed, _ := w.stow(list(withPNG(anthropicImage), fill(anthropicImage, "image/jpeg", jpeg, ""), withPNG(toolText), other,
			fill(`{"role":"assistant","content":[`+anthropicImage+`]}`, "image/png", testimage.PNG(8, 8, 9), "")))
		before := w.backend.Keys()
		w.backend.Age(20 * 24 * time.Hour)
		w.restart()

		o := history.RestoreOptions{Scope: w.scope()}
		if overrides != "none" {
			o.Profile = w.profile("anthropic", overrides)
		}
		w.result(w.Restore(t.Context(), []byte(strings.ReplaceAll(stowed, "spill://s/", `spill:\/\/s\/`)), o))
		w.must(w.node.FinishRenewals(t.Context()))
		renewed := slices.DeleteFunc(w.backend.Keys(), func(key string) bool { return slices.Contains(before, key) })
		if len(renewed) != 4 || strings.Contains(strings.Join(renewed, " "), "other") {
			t.Errorf("with the profile %s, the new objects are %v", overrides, renewed)
		}
	}
}

func TestRestoreSharesItsCacheWithPackageMessage(t *testing.T) {
	w := newWorld(t)
	profile := w.profile("anthropic", `"maxSide":20`)
	m, err := message.Compose(t.Context(), w.node.Attachments(), message.Draft{Uploads: []message.Upload{{Input: admission.Input{Data: png}}}})
	w.must(err)
	conversation, err := message.Fold([]message.Entry{{Role: message.User, Message: m}})
	w.must(err)
	_, err = w.node.Messages().Materialize(t.Context(), conversation, *profile, message.RequestOptions{})
	w.must(err)

	stowed := w.stowMedia(withPNG(anthropicImage))
	w.requests()
	conversions := w.conversions.Load()
	_, changes := w.fit(stowed, "anthropic", `"maxSide":20`)
	if requests := w.requests(); summary(changes) != "converted " || conversions != 1 || w.conversions.Load() != 1 || requests > 0 {
		t.Errorf("got %v, with %d requests and %d conversions", changes, requests, w.conversions.Load())
	}
}
