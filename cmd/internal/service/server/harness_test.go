package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"mime/multipart"
	"net"
	"net/http"
	"net/textproto"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/fair"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/spill"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop")) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(30 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

type logBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

// A replica is a server on loopback. As a client, it is session "s" of tenant
// "acme", with every right.
type replica struct {
	client
	*Server
	store *memstore.Backend
	log   *logBuffer
	stop  func() error
}

func start(t testing.TB, c Config) *replica {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return startOn(t, c, l, func() (net.Conn, error) { return net.Dial("tcp", l.Addr().String()) })
}

// simulate runs a test on a fake clock, which moves only when everything waits.
// Its replica is reached through pipes.
func simulate(t *testing.T, c Config, test func(*testing.T, *replica)) {
	// The codecs make channels at their first use, which must be outside the simulation.
	warm := start(t, Config{})
	warm.get(pathOf(warm.spill([]byte("text")))).ok()
	must(t, warm.stop())
	synctest.Test(t, func(t *testing.T) {
		l := &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}
		test(t, startOn(t, c, l, l.dial))
	})
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func (l *pipeListener) Close() error {
	close(l.closed)
	return nil
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) dial() (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func startOn(t testing.TB, c Config, l net.Listener, dial func() (net.Conn, error)) *replica {
	t.Helper()
	r := &replica{log: &logBuffer{}}
	if c.Backend == nil {
		c.Backend = &memstore.Backend{}
	}
	r.store, _ = c.Backend.(*memstore.Backend)
	var err error
	c.Keys, err = token.NewKeys(strings.Repeat("k", 32), "")
	must(t, err)
	c.Log = slog.New(slog.NewTextHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r.Server, err = New(c)
	must(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- r.Serve(ctx, l) }()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return dial() }}
	r.stop = sync.OnceValue(func() error {
		transport.CloseIdleConnections()
		cancel()
		return <-served
	})
	t.Cleanup(func() {
		must(t, r.stop())
		r.wantNothingHeld(t)
		if strings.Contains(r.log.String(), "http: ") {
			t.Errorf("net/http complained:\n%s", r.log)
		}
	})
	eventually(t, "the store has been probed", func() bool { return r.store == nil || r.store.Before != nil || r.reachedStore.Load() })
	if r.store != nil {
		r.store.TakeCounts()
	}
	r.client = client{t: t, address: l.Addr().String(), dial: dial, http: &http.Client{Transport: transport}}
	r.client = r.as("acme", "s", allRights...)
	return r
}

// as returns a client of "session,ancestor,…".
func (r *replica) as(tenant, sessions string, rights ...token.Right) client {
	names := strings.Split(sessions, ",")
	scope, err := spill.NewScope(names[0], names[1:]...)
	must(r.t, err)
	c := r.client
	c.token, err = r.config.Keys.Mint(token.Grant{Tenant: tenant, Scope: scope, Rights: rights, Expires: time.Now().Add(time.Hour)})
	must(r.t, err)
	return c
}

type client struct {
	t              testing.TB
	address, token string
	http           *http.Client
	dial           func() (net.Conn, error)
}

type response struct {
	t      testing.TB
	status int
	header http.Header
	body   []byte
}

// request makes a request of "METHOD /path". Headers are names and values in turn.
func (c client) request(line string, body []byte, headers ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	r, err := http.NewRequest(method, "http://"+c.address+path, bytes.NewReader(body))
	must(c.t, err)
	if c.token != "" {
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

// do sends a request, and holds the exchange to the OpenAPI document.
func (c client) do(line string, body []byte, headers ...string) response {
	c.t.Helper()
	reply, err := c.http.Do(c.request(line, body, headers...))
	must(c.t, err)
	defer reply.Body.Close()
	got := read(c.t, reply)
	checkAgainstDocument(c.t, c.request(line, body, headers...), got)
	return got
}

func read(t testing.TB, reply *http.Response) response {
	t.Helper()
	body, err := io.ReadAll(reply.Body)
	must(t, err)
	return response{t: t, status: reply.StatusCode, header: reply.Header, body: body}
}

func (c client) get(path string, headers ...string) response {
	c.t.Helper()
	return c.do("GET "+path, nil, headers...)
}

func (c client) post(path, format string, args ...any) response {
	c.t.Helper()
	return c.do("POST "+path, fmt.Appendf(nil, format, args...), "Content-Type", "application/json")
}

func (r response) ok() response {
	r.t.Helper()
	if r.status != http.StatusOK {
		r.t.Fatalf("got %d: %.500s", r.status, r.body)
	}
	return r
}

func decode[T any](r response) (v T) {
	r.t.Helper()
	must(r.t, json.Unmarshal(r.ok().body, &v))
	return v
}

func (r response) refused(status int, code errcode.Code) (p problem.Problem) {
	r.t.Helper()
	if json.Unmarshal(r.body, &p) != nil || r.status != status || p.Status != status || p.Code != code || p.Detail == "" ||
		r.header.Get("Content-Type") != problem.MediaType || r.header.Get("Cache-Control") != "no-store" {
		r.t.Errorf("want a problem of %d %s, got %d %v %.500s", status, code, r.status, r.header, r.body)
	}
	if (status == http.StatusServiceUnavailable) != (r.header.Get("Retry-After") != "") {
		r.t.Errorf("%d came with Retry-After %q", status, r.header.Get("Retry-After"))
	}
	return p
}

type file struct {
	field, name, mediaType string
	data                   []byte
}

func form(files ...file) (body []byte, contentType string) {
	var out bytes.Buffer
	w := multipart.NewWriter(&out)
	_ = w.SetBoundary("boundary")
	for _, f := range files {
		header := textproto.MIMEHeader{"Content-Disposition": {multipart.FileContentDisposition(f.field, f.name)}}
		if f.name == "" {
			header.Set("Content-Disposition", `form-data; name="`+f.field+`"`)
		}
		if f.mediaType != "" {
			header.Set("Content-Type", f.mediaType)
		}
		part, _ := w.CreatePart(header)
		_, _ = part.Write(f.data)
	}
	w.Close()
	return out.Bytes(), w.FormDataContentType()
}

func (c client) upload(files ...file) response {
	c.t.Helper()
	body, contentType := form(files...)
	return c.do("POST /v1/attachments", body, "Content-Type", contentType)
}

func (c client) attach(data []byte) attachment.Ref {
	c.t.Helper()
	return decode[[]attached](c.upload(file{"file", "f", "", data}))[0].Ref
}

func (c client) spill(text []byte) spill.Locator {
	c.t.Helper()
	return decode[savedOutput](c.do("POST /v1/spills", text, "Content-Type", "application/octet-stream")).Locator
}

func pathOf(loc spill.Locator) string {
	return "/v1/spills/" + strings.TrimPrefix(string(loc), "spill://")
}

func refPath(ref attachment.Ref) string { return "/v1/attachments/" + string(ref.ID) }

// A wire is a connection for requests that no sound client makes.
type wire struct {
	net.Conn
	t testing.TB
}

// begin sends a request's header and no more.
func (c client) begin(line string, headers ...string) wire {
	c.t.Helper()
	conn, err := c.dial()
	must(c.t, err)
	c.t.Cleanup(func() { conn.Close() })
	if !strings.Contains(line, " HTTP/") {
		line += " HTTP/1.1"
	}
	w := wire{conn, c.t}
	w.send(strings.Join(append([]string{line, "Host: test", "Authorization: Bearer " + c.token}, headers...), "\r\n") + "\r\n\r\n")
	return w
}

func (w wire) send(text string) {
	w.t.Helper()
	_, err := io.WriteString(w, text)
	must(w.t, err)
}

func (w wire) reply() response {
	w.t.Helper()
	defer w.Close()
	reply, err := http.ReadResponse(bufio.NewReader(w), nil)
	must(w.t, err)
	defer reply.Body.Close()
	return read(w.t, reply)
}

func (r *replica) inFlight(n int) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint(n, " requests are in flight"), func() bool { return r.bounds.requests.Used() == int64(n) })
}

func (r *replica) wantNothingHeld(t testing.TB) {
	t.Helper()
	for name, pool := range map[string]*fair.Pool{"requests": r.bounds.requests, "memory": r.bounds.memory, "processes": r.bounds.processes} {
		if pool.Used() != 0 {
			t.Errorf("%d of the pool %q were never given back", pool.Used(), name)
		}
	}
}

func (r *replica) wantNothingStored() {
	r.t.Helper()
	r.inFlight(0)
	if keys := r.store.Keys(); len(keys) > 0 {
		r.t.Errorf("stored %v", keys)
	}
}

// damage changes the byte so many tenths into the only object.
func (r *replica) damage(tenths int) {
	key := r.store.Keys()[0]
	data := r.store.Data(key)
	data[len(data)*tenths/10] ^= 1
	r.store.Set(key, data)
}
