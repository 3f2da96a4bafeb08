package server

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/cmd/internal/service/fair"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/errcode"
)

func TestTooManyRequestsAreRefusedButProbesAreNot(t *testing.T) {
	r := start(t, Config{MaxRequests: 1})
	w := r.begin("POST /v1/spills", "Content-Length: 1")
	r.inFlight(1)
	r.get("/v1/spills").refused(503, problem.Overloaded)
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		r.get(path).ok()
	}
	// Like Python's, this client sends everything before it reads.
	eager := r.begin("POST /v1/spills", "Content-Length: 20000000")
	eager.send(strings.Repeat("x", 20_000_000))
	eager.reply().refused(503, problem.Overloaded)

	w.send("x")
	w.reply().ok()
	r.inFlight(0)
	r.get("/v1/spills").ok()
}

// fill takes all the memory that the replica's own tenant may hold in a lane.
func (r *replica) fill(l lane) (release func()) {
	r.inFlight(0)
	ended, cancel := context.WithCancel(r.t.Context())
	cancel()
	var releases []func()
	for {
		release, err := r.bounds.memory.Take(ended, fair.Queue{Tenant: "acme", Lane: l.name}, 1<<20)
		if err != nil {
			return func() {
				for _, release := range releases {
					release()
				}
			}
		}
		releases = append(releases, release)
	}
}

func TestEveryRouteThatHoldsContentWaitsInItsOwnLaneOnly(t *testing.T) {
	r := start(t, Config{QueueTimeout: time.Millisecond})
	ref, loc := r.attach(png), r.spill([]byte("1"))
	lanes := map[lane][][2]string{
		mediaLane: {
			{"POST /v1/attachments", `{}`}, {"POST /v1/messages", `{}`}, {"POST /v1/prompts", `{}`}, {"POST /v1/stow", `{}`}, {"POST /v1/restore", `{}`},
			{"POST /v1/tools/view_attachment", `{}`},
		},
		quickLane: {
			{"POST /v1/spills", "text"}, {"GET " + pathOf(loc) + "/page"}, {"DELETE /v1/spills/s/" + strings.Repeat("0", 64)},
			{"POST /v1/links", `[]`}, {"POST /mcp", `{}`}, {"POST /v1/tools/read_spill", `{}`},
		},
		scanLane: {
			{"POST /v1/spills", strings.Repeat("x", 300_000)}, {"GET /v1/spills"}, {"GET /v1/attachments"}, {"GET /v1/usage"},
			{"POST /v1/keep", `{}`}, {"POST /v1/adopt"}, {"GET " + pathOf(loc) + "/search?pattern=x"}, {"POST /mcp", `{"params":{"name":"grep_spill"}}`},
			{"GET " + pathOf(loc) + "/query?query=."}, {"POST /v1/tools/query_spill", `{}`},
		},
		downloadLane: {
			{"GET " + pathOf(loc)}, {"GET " + refPath(ref)}, {"GET " + r.link(ref, "")}, {"GET " + r.link(ref, `,"maxSide":8`)}, {"GET /v1/sessions/s/export"},
		},
	}
	for full := range lanes {
		release := r.fill(full)
		for l, requests := range lanes {
			for _, request := range requests {
				reply := r.do(request[0], []byte(request[1]))
				if l != full {
					if reply.status == http.StatusServiceUnavailable {
						t.Errorf("%s waited for the %s lane", request[0], full.name)
					}
				} else if p := reply.refused(503, problem.Overloaded); request[0] == "POST /v1/spills" && !strings.Contains(p.Preview, request[1][:4]) {
					t.Errorf("refused output has the preview %q", p.Preview)
				}
				r.inFlight(0)
			}
		}
		release()
	}
	defer r.fill(mediaLane)()
	r.upload(file{"f", "f", "", png}).refused(503, problem.Overloaded)
}

func TestARequestWaitsForItsTurn(t *testing.T) {
	simulate(t, Config{}, func(_ *testing.T, r *replica) {
		time.AfterFunc(r.config.QueueTimeout-time.Second, r.fill(scanLane))
		r.get("/v1/spills").ok()
	})
}

func TestWhatCouldNeverFitIsTooLargeAndNotOverload(t *testing.T) {
	r := start(t, Config{})
	r.begin("POST /v1/attachments", "Content-Length: 60000000").reply().refused(413, problem.RequestTooLarge)
	r.begin("POST /v1/prompts", "Content-Length: 9000000").reply().refused(413, problem.RequestTooLarge)
	r.post("/v1/attachments", `{"attachments":[0%s]}`, strings.Repeat(",0", maxValues)).refused(413, problem.RequestTooLarge)
	for _, log := range []string{
		strings.Repeat("0\n", maxValues+1),
		`{"a":"torn` + strings.Repeat("\n{}", maxValues),
		strings.Repeat("{\n", maxValues+1),
		`"` + strings.Repeat("spill://s/"+strings.Repeat("0", 64)+" ", maxValues/locatorValues) + `"`,
	} {
		r.post("/v1/restore", "%s", log).refused(413, problem.RequestTooLarge)
	}
	r.post("/v1/prompts", `{"profile":"openai","history":[{"role":"user","message":{"text":[""%s]}}]}`, strings.Repeat(`,""`, maxParts)).refused(413, problem.RequestTooLarge)
	r.get(pathOf(r.spill([]byte("text")))+"/search?pattern="+url.QueryEscape(strings.Repeat(`\pL`, 2700))).refused(400, errcode.SpillBadRequest)
}

func TestLimitsThatMemoryCannotMeetAreRefusedWithTheRemedy(t *testing.T) {
	c := start(t, Config{}).config
	c.AttachmentLimits = admission.Limits{MaxBatchBytes: 256 << 20}
	_, err := New(c)
	if !errors.Is(err, errcode.StoreMisconfigured) {
		t.Fatal("got", err)
	}
	_, advice, _ := strings.Cut(err.Error(), "--memory-mib to ")
	_, err = fmt.Sscanf(advice, "%d", &c.Memory)
	must(t, err)
	c.Memory <<= 20
	_, err = New(c)
	must(t, err)
}

func TestSlowSendersAreCutOff(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, r *replica) {
		headless, err := r.dial()
		must(t, err)
		defer headless.Close()
		trickle := r.begin("POST /v1/attachments", "Content-Length: 1000000")
		for range 5 {
			trickle.send(" ")
			time.Sleep(r.config.StallTimeout / 5)
		}
		trickle.reply().refused(408, problem.ClientTooSlow)
		if _, err := io.ReadAll(headless); err != nil {
			t.Error("a connection with no request was not closed:", err)
		}
		r.wantNothingStored()
	})
}

func TestASlowReaderIsServedAndAStalledOneCutOff(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, r *replica) {
		const pieces = 20
		path := pathOf(r.spill(bytes.Repeat([]byte("a\n"), pieces*32<<10)))
		stalled := r.begin("GET " + path)
		defer stalled.Close()
		reply, err := http.ReadResponse(bufio.NewReader(r.begin("GET "+path)), nil)
		must(t, err)
		defer reply.Body.Close()
		for range pieces {
			_, err := io.CopyN(io.Discard, reply.Body, 64<<10)
			must(t, err)
			time.Sleep(r.config.StallTimeout / 2)
		}
		synctest.Wait()
		if strings.Count(r.log.String(), "aborted=true") != 1 || r.bounds.requests.Used() != 0 {
			t.Errorf("the log is\n%s", r.log)
		}
	})
}
