package remote

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier/cmd/internal/mcp/wrap/wire"
)

const (
	secret     = "s3cret"
	initialize = `{"id":1,"method":"initialize"}`
	stateless  = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`
)

type handler func(w http.ResponseWriter, r *http.Request, body string)

type client struct {
	*Server
	t *testing.T
}

// noSecret fails a test if the secret is written to it.
type noSecret struct{ t *testing.T }

func (n noSecret) Write(p []byte) (int, error) {
	if strings.Contains(string(p), secret) {
		n.t.Errorf("the secret is in %s", p)
	}
	return len(p), nil
}

func connect(t *testing.T, h handler) client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != secret {
			t.Errorf("%s has no key", r.Method)
		}
		body, _ := io.ReadAll(r.Body)
		h(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	endpoint, _ := url.Parse(server.URL + "/mcp?key=" + secret)
	s := New(endpoint, http.Header{"X-Key": {secret}}, slog.New(slog.NewTextHandler(noSecret{t}, nil)))
	t.Cleanup(s.Stop)
	return client{s, t}
}

func (c client) send(text string) { c.Send(wire.Parse([]byte(text))) }

func (c client) expect(want string) {
	c.t.Helper()
	line, err := c.Receive()
	_, _ = noSecret{c.t}.Write(line.Text)
	if err != nil || !strings.Contains(string(line.Text), want) {
		c.t.Fatalf("got %s, %v; want %s", line.Text, err, want)
	}
}

func reply(w http.ResponseWriter, mediaType, body string) {
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	_, _ = io.WriteString(w, body)
	w.(http.Flusher).Flush()
}

func TestLargeRepliesWaitOnTheirConnections(t *testing.T) {
	const calls = 3 * maxLargeMessages
	text := strings.Repeat("x", 2*largeBytes)
	c := connect(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		id := wire.Parse([]byte(body)).Messages[0].ID()
		if message := fmt.Sprintf(`{"id":"%s","result":"%s"}`, id, text); len(id) == 1 {
			reply(w, "application/json", message)
		} else {
			reply(w, eventStream, "data: "+message+"\n\n")
		}
	})
	for id := range calls {
		c.send(fmt.Sprintf(`{"id":%d,"method":"ping"}`, id+4))
	}
	for len(c.large) < maxLargeMessages {
		time.Sleep(time.Millisecond)
	}
	c.mu.Lock()
	if read := calls - len(c.calls); read > maxLargeMessages {
		t.Errorf("%d replies were read before any was received", read)
	}
	c.mu.Unlock()
	for range calls {
		c.expect(text)
	}
}

func TestASessionIsKeptResumedRenewedAndEnded(t *testing.T) {
	var sessions, deleted atomic.Int32
	var initialized, expired atomic.Bool
	c := connect(t, func(w http.ResponseWriter, r *http.Request, body string) {
		id, lastEvent := r.Header.Get(sessionHeader), r.Header.Get("Last-Event-ID")
		switch {
		case strings.Contains(body, `"initialize"`) && id == "":
			expired.Store(false)
			initialized.Store(false)
			w.Header().Set(sessionHeader, fmt.Sprint(sessions.Add(1)))
			reply(w, "application/json", fmt.Sprintf("{\n\"id\":%s,\r\n\"result\":{\"protocolVersion\":\"v\"}}\n", wire.Parse([]byte(body)).Messages[0].ID()))
		case expired.Load() || id != fmt.Sprint(sessions.Load()) || r.Header.Get(versionHeader) != "v":
			http.NotFound(w, r)
		case r.Method == http.MethodDelete:
			deleted.Add(1)
		case r.Method == http.MethodGet && id == "2":
			w.WriteHeader(http.StatusMethodNotAllowed)
		case r.Method == http.MethodGet && lastEvent == "":
			reply(w, eventStream, "id: own\nretry: 1\n\n")
		case lastEvent == "own":
			reply(w, eventStream, "data: {\"method\":\"unasked\"}\n\n")
			<-r.Context().Done()
		case lastEvent == "call":
			reply(w, eventStream, ": comment\r\nevent: other\r\ndata: {}\r\n\r\nevent: message\r\ndata: {\"id\":2,\r\ndata:\"result\":\"resumed\"}\r\n\r\n")
		case strings.Contains(body, "initialized"):
			initialized.Store(true)
			w.WriteHeader(http.StatusAccepted)
		case strings.Contains(body, "slow"):
			reply(w, eventStream, "id: call\nretry: 1\ndata: \n\nid: cut\ndata: {\"id\":2")
		default:
			reply(w, "application/json", fmt.Sprintf(`{"id":3,"result":"session %s %t"}`, id, initialized.Load()))
		}
	})
	c.send(initialize)
	c.send(`{"method":"notifications/initialized"}`)
	seen := ""
	for range 2 { // the two streams have no order
		line, _ := c.Receive()
		seen += string(line.Text)
	}
	if !strings.Contains(seen, `{ "id":1,  "result"`) || !strings.Contains(seen, "unasked") || !initialized.Load() {
		t.Fatalf("got %s", seen)
	}
	c.send(`{"id":2,"method":"slow"}`)
	c.expect(`{"id":2, "result":"resumed"}`)
	expired.Store(true)
	c.send(`{"id":3,"method":"ping"}`)
	c.expect("session 2 true")
	if c.Stop(); deleted.Load() != 1 {
		t.Error("the session was not ended")
	}
}

func TestAStatelessRequestIsMirroredInHeaders(t *testing.T) {
	c := connect(t, func(w http.ResponseWriter, r *http.Request, _ string) {
		var values []string
		for _, name := range []string{"Protocol-Version", "Method", "Name", "Param-A", "Param-N", "Param-Null"} {
			values = append(values, r.Header.Get("Mcp-"+name))
		}
		reply(w, "application/json", `{"id":1,"result":{"seen":"`+strings.Join(values, "|")+`","tools":[{"name":"t","inputSchema":{"properties":{
			"a":{"x-mcp-header":"A"},"z":{"x-mcp-header":"Null"},"bad":{"x-mcp-header":"a b"},"in":{"properties":{"n":{"x-mcp-header":"N"}}}}}}]}}`)
	})
	c.send(`{"id":1,"method":"tools/list","params":{` + stateless + `}}`)
	c.expect(`"2026-07-28|tools/list||||"`)
	c.send(`{"id":1,"method":"tools/call","params":{"name":"t","arguments":{"a":"x\r\ny","z":null,"bad":1,"in":{"n":42}},` + stateless + `}}`)
	c.expect(`"2026-07-28|tools/call|t|=?base64?eA0KeQ==?=|42|"`)
	c.send(`{"id":1,"method":"resources/read","params":{"uri":"=?base64??=",` + stateless + `}}`)
	c.expect(`|resources/read|=?base64?PT9iYXNlNjQ/Pz0=?=|`)
}

func TestCancellationClosesTheStream(t *testing.T) {
	for params, wantPosts := range map[string]int32{"": 1, stateless: 0} {
		var posts atomic.Int32
		closed := make(chan struct{})
		c := connect(t, func(w http.ResponseWriter, r *http.Request, body string) {
			if strings.Contains(body, "cancelled") {
				posts.Add(1)
				return
			}
			reply(w, eventStream, "data: {\"method\":\"progress\"}\n\n")
			<-r.Context().Done()
			close(closed)
		})
		c.send(`{"id":1,"method":"slow","params":{` + params + `}}`)
		c.expect("progress")
		c.send(`{"method":"notifications/cancelled","params":{"requestId":1}}`)
		if <-closed; posts.Load() != wantPosts {
			t.Errorf("with {%s}, %d cancellations were posted", params, posts.Load())
		}
	}
}

func TestEveryFailureIsAResponseWithoutSecrets(t *testing.T) {
	stranger := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer stranger.Close()
	status := func(code int, body string) handler {
		return func(w http.ResponseWriter, _ *http.Request, _ string) { http.Error(w, body, code) }
	}
	success := func(mediaType, body string) handler {
		return func(w http.ResponseWriter, _ *http.Request, _ string) { reply(w, mediaType, body) }
	}
	for want, h := range map[string]handler{
		"check the credentials": status(401, `{"error":{"code":1,"message":"`+secret+`"}}`),
		"HTTP 502":              status(502, secret),
		`"id":1,"error":{"code":-32022,"data":1}`: status(400, `{"id":null,"error":{"code":-32022,"data":1}}`),
		"check the URL":            success("text/html", secret),
		"ended without a response": success(eventStream, "data: {"),
		"cannot be reached":        nil,
		"no stream to reconnect to": func(w http.ResponseWriter, r *http.Request, _ string) {
			if r.Method == http.MethodPost {
				reply(w, eventStream, "id: 1\nretry: 1\n\n")
			}
		},
		"redirects to": func(w http.ResponseWriter, r *http.Request, _ string) {
			http.Redirect(w, r, stranger.URL, http.StatusTemporaryRedirect)
		},
		`"result":"followed"`: func(w http.ResponseWriter, r *http.Request, body string) {
			if r.URL.Path == "/mcp" {
				http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
			} else if body != "" {
				reply(w, "application/json", `{"id":1,"result":"followed"}`)
			}
		},
	} {
		if h == nil {
			h = func(http.ResponseWriter, *http.Request, string) { panic(http.ErrAbortHandler) }
		}
		c := connect(t, h)
		c.send(`{"id":1,"method":"ping"}`)
		c.expect(want)
	}
}

func FuzzEvents(f *testing.F) {
	f.Add("\ufeffid: 1\r\nretry: 5\nevent: message\ndata: {\"id\":1,\ndata\n\n: x\ndata:[{}]\n\n")
	f.Fuzz(func(t *testing.T, input string) {
		s := &Server{ctx: context.Background(), inbound: make(chan wire.Line, len(input))}
		if err := (&stream{server: s}).read(strings.NewReader(input)); err != nil {
			t.Fatal(err)
		}
		close(s.inbound)
		for line := range s.inbound {
			if strings.ContainsAny(string(line.Text), "\r\n") || !strings.Contains(input, "data") {
				t.Errorf("got %q", line.Text)
			}
		}
	})
}
