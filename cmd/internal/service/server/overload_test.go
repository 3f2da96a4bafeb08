package server

import (
	"bufio"
	"bytes"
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

// useShare takes all that the replica's own tenant may hold of a pool.
func (r *replica) useShare(pool *fair.Pool) (release func()) {
	r.inFlight(0)
	release, err := pool.Take(r.t.Context(), "acme", pool.Size())
	must(r.t, err)
	return release
}

func TestEveryRouteThatHoldsContentIsBounded(t *testing.T) {
	r := start(t, Config{QueueTimeout: time.Millisecond})
	cached, cold, loc := r.attach(png), r.attach(jpeg), r.spill([]byte("text"))
	r.get(refPath(cached)).ok()
	link, thumbnail := r.link(cold, ""), r.link(cold, `,"maxSide":8`)
	r.store.Age(20 * 24 * time.Hour)
	type requests [][2]string
	withBodies := requests{
		{"POST /v1/attachments", `{}`}, {"POST /v1/messages", `{}`}, {"POST /v1/prompts", `{}`}, {"POST /v1/stow", `{}`}, {"POST /v1/restore", `{}`},
	}
	for pool, bounded := range map[string]requests{
		"bodies": withBodies,
		"images": append(requests{{"GET " + thumbnail}, {"POST /v1/tools/view_attachment", `{}`}}, withBodies...),
		"small": {
			{"POST /v1/spills", "text"}, {"GET " + pathOf(loc) + "/page"}, {"DELETE " + pathOf(loc)},
			{"POST /v1/keep", fmt.Sprintf(`{"items":[%q]}`, loc)}, {"POST /mcp", `{}`}, {"POST /v1/tools/read_spill", `{}`},
		},
		"scans": {
			{"POST /v1/spills", strings.Repeat("x", 300_000)}, {"GET /v1/spills"}, {"GET /v1/usage"}, {"GET " + pathOf(loc) + "/page?maxBytes=100000"},
			{"GET " + pathOf(loc) + "/search?pattern=x"}, {"POST /mcp", `{"params":{"name":"grep_spill"}}`},
		},
		"queries":   {{"GET " + pathOf(loc) + "/query?query=."}, {"POST /v1/tools/query_spill", `{}`}},
		"downloads": {{"GET " + pathOf(loc)}},
		"opened":    {{"GET " + refPath(cached)}, {"GET " + refPath(cold)}, {"GET " + link}, {"POST /v1/keep", fmt.Sprintf(`{"items":[%q]}`, cold.ID)}},
	} {
		release := r.useShare(r.bounds.byName()[pool])
		for _, request := range bounded {
			p := r.do(request[0], []byte(request[1])).refused(503, problem.Overloaded)
			if request[0] == "POST /v1/spills" && !strings.Contains(p.Preview, request[1][:4]) {
				t.Errorf("refused output has the preview %q", p.Preview)
			}
		}
		release()
	}
	defer r.useShare(r.bounds.bodies)()
	r.upload(file{"f", "f", "", png}).refused(503, problem.Overloaded)
}

func TestARequestWaitsForItsTurn(t *testing.T) {
	simulate(t, Config{}, func(_ *testing.T, r *replica) {
		time.AfterFunc(DefaultQueueTimeout-time.Second, r.useShare(r.bounds.scans))
		r.get("/v1/spills").ok()
	})
}

func TestWhatCouldNeverFitIsTooLargeAndNotOverload(t *testing.T) {
	r := start(t, Config{})
	r.begin("POST /v1/attachments", "Content-Length: 60000000").reply().refused(413, problem.RequestTooLarge)
	r.begin("POST /v1/prompts", "Content-Length: 9000000").reply().refused(413, problem.RequestTooLarge)
	r.post("/v1/attachments", `{"attachments":[0%s]}`, strings.Repeat(",0", maxValues)).refused(413, problem.RequestTooLarge)
	r.post("/v1/prompts", `{"profile":"openai","history":[{"role":"user","message":{"text":[""%s]}}]}`, strings.Repeat(`,""`, maxParts)).refused(413, problem.RequestTooLarge)
	r.get(pathOf(r.spill([]byte("text")))+"/search?pattern="+url.QueryEscape(strings.Repeat(`\pL`, 2700))).refused(400, errcode.SpillBadRequest)
}

func TestASurveyCountsValuesAndStatedSizesHoweverTheBodyIsSplit(t *testing.T) {
	const body = `[{"text": "a,b,\"bytes\":999,c\\", "ref": {"bytes" : 100, "width": 7}},` +
		`{"data": "attachment:\/\/sha256\/ab?type=image\/png\u0026bytes=20\u0026width=1"}]`
	for cut := range body {
		var s survey
		_, _ = s.Write([]byte(body[:cut]))
		_, _ = s.Write([]byte(body[cut:]))
		if s.values != 7 || s.referenced != 120 {
			t.Fatalf("cut at %d: %d values, and %d bytes referenced", cut, s.values, s.referenced)
		}
	}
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
			time.Sleep(DefaultStallTimeout / 5)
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
			time.Sleep(DefaultStallTimeout / 2)
		}
		synctest.Wait()
		if strings.Count(r.log.String(), "aborted=true") != 1 || r.bounds.requests.Used() != 0 {
			t.Errorf("the log is\n%s", r.log)
		}
	})
}
