package history_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/spill"
)

func echoServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%d %s", r.ContentLength, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTransportRestoresOnlyItsOwnRequests(t *testing.T) {
	w, model, elsewhere := newWorld(t), echoServer(t), echoServer(t)
	doc := fill(anthropicImage, "image/jpeg", jpeg, "")
	stowed := w.stowMedia(fill(anthropicImage, "image/png", jpeg, ""))
	var reports, scopes int
	transport, err := w.Transport(nil, history.TransportOptions{
		URL: model + "/v1/messages", Profile: w.profile("anthropic", ""),
		Scope:  func(context.Context) spill.Scope { scopes++; return spill.Scope{} },
		Report: func(_ context.Context, changes []history.Change) { reports += len(changes) },
	})
	w.must(err)
	send := func(method, url, body string, header ...string) (string, error) {
		r, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
		w.must(err)
		r.Header.Set("Content-Type", "application/json; charset=utf-8")
		if len(header) > 0 {
			r.Header.Set(header[0], header[1])
		}
		response, err := (&http.Client{Transport: transport}).Do(r)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		if r.ContentLength != int64(len(body)) {
			t.Error("the caller's request was changed")
		}
		echo, err := io.ReadAll(response.Body)
		return string(echo), err
	}

	for _, c := range []struct {
		method, url, want string
		header            []string
	}{
		{"POST", model + "/v1/messages?beta=true", doc, nil},
		{"POST", model + "/v1/messages/count_tokens", doc, nil},
		{"POST", model + "/v1/messages:stream", doc, nil},
		{"POST", model + "/v1/messages2", stowed, nil},
		{"POST", model + "/v1/files", stowed, nil},
		{"PUT", model + "/v1/messages", stowed, nil},
		{"POST", elsewhere + "/v1/messages", stowed, nil},
		{"POST", model + "/v1/messages", stowed, []string{"Content-Type", "multipart/form-data"}},
	} {
		echo, err := send(c.method, c.url, stowed, c.header...)
		w.must(err)
		equal(t, c.method+" "+c.url, echo, fmt.Sprintf("%d %s", len(c.want), c.want))
	}
	if reports != 3 || scopes != 3 {
		t.Errorf("%d changes were reported, and %d scopes asked for", reports, scopes)
	}

	_, err = send("POST", model+"/v1/messages", stowed, "Authorization", "AWS4-HMAC-SHA256 Credential=x")
	wantCode(t, err, errcode.StoreMisconfigured, "signed")
	_, err = send("POST", model+"/v1/messages", stowed, "Content-Encoding", "gzip")
	wantCode(t, err, errcode.StoreMisconfigured, "compressed")
	_, err = send("POST", model+"/v1/messages", "{")
	wantCode(t, err, errcode.MessageInvalid, "JSON")
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTransportKnowsItsEndpointHoweverItIsSpelled(t *testing.T) {
	w := newWorld(t)
	doc := fill(anthropicImage, "image/jpeg", jpeg, "")
	stowed := w.stowMedia(doc)
	echo := roundTripFunc(func(r *http.Request) (*http.Response, error) { return &http.Response{Body: r.Body}, nil })
	for _, c := range []struct{ endpoint, url, want string }{
		{"https://model.test//v1/messages", "https://model.test/v1/messages", doc},
		{"https://model.test/v1/messages", "https://model.test//v1/messages", doc},
		{"https://model.test/v1/messages/", "https://model.test/v1/messages", doc},
		{"https://model.test:443/v1/messages", "https://MODEL.test/v1/messages", doc},
		{"HTTP://model.test/", "http://model.test:80/v1/messages", doc},
		{"https://model.test", "https://model.test:4430/v1/messages", stowed},
		{"https://model.test", "https://model.test.example/v1/messages", stowed},
		{"https://model.test", "http://model.test:443/v1/messages", stowed},
		{"https://model.test/v1/messages", "https://model.test/v1/messages/../files", stowed},
	} {
		transport, err := w.Transport(echo, history.TransportOptions{URL: c.endpoint})
		w.must(err)
		r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.url, strings.NewReader(stowed))
		w.must(err)
		r.Header.Set("Content-Type", "application/json")
		response, err := transport.RoundTrip(r)
		w.must(err)
		sent, err := io.ReadAll(response.Body)
		w.must(errors.Join(err, response.Body.Close()))
		equal(t, c.url+" through a transport for "+c.endpoint, string(sent), c.want)
	}
}

func TestTransportRefusesBadOptions(t *testing.T) {
	w := newWorld(t)
	_, err := w.Transport(nil, history.TransportOptions{URL: "example.com/v1"})
	wantCode(t, err, errcode.StoreMisconfigured, "scheme and host")
	_, err = w.Transport(nil, history.TransportOptions{URL: "https://example.com", Profile: &history.Profile{}})
	wantCode(t, err, errcode.MessageInvalid, "profile")
}

func TestTransportRecoversFromThinkingThatIsNoLongerValid(t *testing.T) {
	const (
		thinking = `{"type":"thinking","thinking":"x","signature":"s"},`
		body     = `{"model":"m","messages":[{"role":"assistant","content":[` + thinking + `{"type":"text","text":"a"}]}]@}`
		drop     = `"block_binding":{"prefix_mismatch_behavior":"drop_block"}`
	)
	for given, want := range map[string]string{
		``:                                in(body, `,"thinking":{"type":"adaptive",`+drop+`}`),
		`,"thinking":{"type":"enabled"}`:  in(body, `,"thinking":{"type":"enabled",`+drop+`}`),
		`,"thinking":{"type":"disabled"}`: strings.Replace(in(body, `,"thinking":{"type":"disabled"}`), thinking, "", 1),
		`,"thinking":{"block_binding":{"prefix_mismatch_behavior":"error"}}`: "The block is bound to a different conversation.",
	} {
		w, refusals, recoveries := newWorld(t), 0, 0
		model := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
			got, _ := io.ReadAll(r.Body)
			drops := strings.Contains(string(got), drop) && r.Header.Get("Anthropic-Beta") == "mine,thinking-binding-controls-2026-08-01"
			if strings.Contains(string(got), thinking) && !drops {
				refusals++
				reply.WriteHeader(http.StatusBadRequest)
				got = []byte("The block is bound to a different conversation.")
			}
			_, _ = reply.Write(got)
		}))
		defer model.Close()
		transport, err := w.Transport(nil, history.TransportOptions{URL: model.URL, Report: func(_ context.Context, changes []history.Change) {
			recoveries += len(only(history.Recovered, changes))
		}})
		w.must(err)
		for range 2 {
			r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, model.URL, strings.NewReader(in(body, given)))
			w.must(err)
			r.Header = http.Header{"Content-Type": {"application/json"}, "Anthropic-Beta": {"mine"}}
			reply, err := transport.RoundTrip(r)
			w.must(err)
			got, err := io.ReadAll(reply.Body)
			w.must(cmp.Or(err, reply.Body.Close()))
			equal(t, given, string(got), want)
		}
		if wanted := map[bool]string{true: "1 2", false: "2 0"}[strings.HasPrefix(want, "{")]; fmt.Sprint(refusals, recoveries) != wanted {
			t.Errorf("%s: %d refusals and %d recoveries", given, refusals, recoveries)
		}
	}
}
