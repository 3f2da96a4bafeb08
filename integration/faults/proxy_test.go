//go:build linux

package faults_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/testserver"
)

// A fault is something that the proxy does to one exchange.
type fault string

const (
	status500    fault = "500"
	status503    fault = "503"
	status409    fault = "409"
	reset        fault = "reset"
	lateRequest  fault = "late request" // a write that lands after its sender has given up
	cutUpload    fault = "cut upload"
	flipUpload   fault = "flipped upload"
	lostReply    fault = "reply lost after a write"
	failedWrite  fault = "500 after a write"
	stallReply   fault = "stalled reply"
	cutReply     fault = "cut reply"
	flipDownload fault = "flipped download"

	// No checksum covers a listing, an error's body or the policy.
	flipUnchecked fault = "flipped unchecked reply"
)

// odds holds the chance of each fault, in thousandths of the exchanges that it
// can strike. A stall is rare because each costs a timeout.
type odds map[fault]int

func usualOdds() odds {
	return odds{
		status500: 15, status503: 15, status409: 40, reset: 15, lateRequest: 15, cutUpload: 40, flipUpload: 40,
		lostReply: 50, failedWrite: 30, stallReply: 4, cutReply: 25, flipDownload: 40, flipUnchecked: 40,
	}
}

// A proxy stands before a server and breaks some exchanges.
type proxy struct {
	*httptest.Server
	upstream *testserver.Server
	journal  *journal
	odds     odds

	mu     sync.Mutex
	random *rand.Rand
	fired  map[fault]int
	served int

	garbling sync.Mutex
	garbled  map[string]time.Time // when flipUnchecked last struck each request
}

func newProxy(t *testing.T, upstream *testserver.Server, j *journal, seed uint64) *proxy {
	p := &proxy{
		upstream: upstream, journal: j, odds: usualOdds(), random: rand.New(rand.NewPCG(seed, 1)),
		fired: map[fault]int{}, garbled: map[string]time.Time{},
	}
	p.Server = httptest.NewServer(p)
	t.Cleanup(p.Close)
	return p
}

func (p *proxy) tally() (fired map[fault]int, served int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.fired), p.served
}

// unfired returns the faults that have yet to strike.
func (p *proxy) unfired() (names []string) {
	fired, _ := p.tally()
	for f := range p.odds {
		if fired[f] == 0 {
			names = append(names, string(f))
		}
	}
	return names
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.served++
	dice := rand.New(rand.NewPCG(p.random.Uint64(), 0))
	p.mu.Unlock()
	strikes := func(f fault) bool {
		if dice.IntN(1000) >= p.odds[f] {
			return false
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.fired[f]++
		return true
	}
	flip := func(b []byte) { b[dice.IntN(len(b))] ^= 1 << dice.IntN(8) }
	changes := r.Method == http.MethodPut || r.Method == http.MethodDelete

	// If the sender is killed half way, the server gets that half.
	upload, _ := io.ReadAll(r.Body)
	switch {
	case strikes(status500):
		refuse(w, http.StatusInternalServerError, "InternalError")
		return
	case strikes(status503):
		refuse(w, http.StatusServiceUnavailable, "SlowDown")
		return
	case r.Method == http.MethodPut && strikes(status409):
		refuse(w, http.StatusConflict, "ConditionalRequestConflict")
		return
	case strikes(reset):
		resetConnection(w)
		return
	case changes && strikes(lateRequest):
		<-r.Context().Done()
		time.Sleep(time.Duration(dice.IntN(1000)) * time.Millisecond)
	case len(upload) > 0 && strikes(cutUpload):
		upload = upload[:dice.IntN(len(upload))]
	case len(upload) > 0 && strikes(flipUpload):
		flip(upload)
	}

	reply, body, err := forward(p.upstream, r, upload)
	if err != nil {
		resetConnection(w)
		return
	}
	_, name, _ := strings.Cut(r.URL.Path[1:], "/")
	key, isContent := layout.Parse(name)
	done := reply.status < http.StatusMultipleChoices
	switch {
	case changes && done && strikes(lostReply):
		resetConnection(w)
	case changes && done && strikes(failedWrite):
		refuse(w, http.StatusInternalServerError, "InternalError")
	case len(body) == 0:
		reply.send(w, body, 0)
	case strikes(stallReply):
		reply.send(w, body, dice.IntN(len(body)))
		<-r.Context().Done()
	case strikes(cutReply):
		reply.send(w, body, dice.IntN(len(body)))
		panic(http.ErrAbortHandler)
	default:
		now := time.Now()
		if checked := isContent && done; checked && strikes(flipDownload) {
			flip(body)
			p.journal.add(record{Kind: flipped, Base: key.Base, Start: now, End: now})
		} else if !checked && p.garble(r, strikes) {
			flip(body)
			listed, _ := layout.Parse(r.URL.Query().Get("prefix"))
			p.journal.add(record{Kind: garbled, Base: cmp.Or(key.Base, listed.Base), Start: now, End: now})
		}
		reply.send(w, body, len(body))
	}
}

// garble reports whether to flip a bit in a reply that no checksum covers. It
// spares a request that it struck lately, because reading the policy twice cannot
// catch the same flip in both replies.
func (p *proxy) garble(r *http.Request, strikes func(fault) bool) bool {
	p.garbling.Lock()
	defer p.garbling.Unlock()
	request := r.Method + " " + r.URL.RequestURI()
	if time.Since(p.garbled[request]) < 30*time.Second || !strikes(flipUnchecked) {
		return false
	}
	p.garbled[request] = time.Now()
	return true
}

// A head is a reply without its body.
type head struct {
	status int
	header http.Header
}

// forward passes a request on, even if its sender has gone.
func forward(to *testserver.Server, r *http.Request, upload []byte) (head, []byte, error) {
	out := r.Clone(context.WithoutCancel(r.Context()))
	out.RequestURI, out.URL.Scheme, out.URL.Host = "", "http", strings.TrimPrefix(to.Endpoint, "http://")
	if r.ContentLength > 0 {
		out.Body = io.NopCloser(bytes.NewReader(upload))
	}
	reply, err := to.Transport.RoundTrip(out)
	if err != nil {
		return head{}, nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return head{reply.StatusCode, reply.Header}, body, err
}

// send announces all of body, and sends its first n bytes.
func (h head) send(w http.ResponseWriter, body []byte, n int) {
	maps.Copy(w.Header(), h.header)
	if len(body) > 0 {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	w.WriteHeader(h.status)
	_, _ = w.Write(body[:n])
	_ = http.NewResponseController(w).Flush()
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func resetConnection(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	_ = conn.(*net.TCPConn).SetLinger(0)
	conn.Close()
}
