package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
)

const bucketName = "the-bucket-name"

func failWith(code errcode.Code) func(context.Context, string, string) error {
	return func(context.Context, string, string) error {
		return errcode.Wrap(code, errors.New(bucketName), "the store failed")
	}
}

func TestAStoresFailureIsNeverNotFoundAndKeepsItsCauseToTheLog(t *testing.T) {
	for code, status := range map[errcode.Code]int{errcode.StoreUnavailable: 503, errcode.StoreDenied: 502, errcode.StoreMisconfigured: 502} {
		r := start(t, Config{Backend: &memstore.Backend{Before: failWith(code)}})
		id := strings.Repeat("0", 64)
		unready := r.get("/readyz")
		unready.refused(503, errcode.StoreUnavailable)
		replies := []response{
			r.upload(file{"f", "f", "", png}), r.get("/v1/attachments/sha256:" + id), r.do("POST /v1/spills", []byte("text")),
			r.get("/v1/spills/s/" + id), r.get("/v1/spills"), r.post("/v1/keep", `{"items":["sha256:%s"]}`, id), r.do("DELETE /v1/sessions/s", nil),
			r.get("/v1/attachments"), r.get("/v1/sessions/s/export"), r.post("/v1/adopt", `"spill://s/%s"`, id),
		}
		for _, reply := range replies {
			reply.refused(status, code)
			if strings.Contains(string(reply.body)+string(unready.body), bucketName) {
				t.Errorf("the cause is in %s or %s", reply.body, unready.body)
			}
		}
		r.get("/healthz").ok()
		must(t, r.stop())
		if !strings.Contains(r.log.String(), bucketName) {
			t.Errorf("the cause is not in the log:\n%s", r.log)
		}
	}
}

func TestAnOutageLeavesAReplicaInServiceAndARefusalDoesNot(t *testing.T) {
	var failure atomic.Pointer[errcode.Code]
	backend := &memstore.Backend{Before: func(ctx context.Context, operation, key string) error {
		switch code := failure.Load(); {
		case code == nil:
			return nil
		case *code == "":
			<-ctx.Done()
			return ctx.Err()
		default:
			return failWith(*code)(ctx, operation, key)
		}
	}}
	simulate(t, Config{Backend: backend}, func(t *testing.T, r *replica) {
		synctest.Wait()
		for _, code := range []*errcode.Code{new(errcode.StoreUnavailable), new(errcode.Code("")), nil} {
			failure.Store(code)
			start := time.Now()
			if got := decode[health](r.get("/readyz")).Status; (got == "degraded") != (code != nil) || time.Since(start) >= time.Second {
				t.Errorf("with the failure %v, the replica is %s after %v", code, got, time.Since(start))
			}
		}
		failure.Store(new(errcode.StoreDenied))
		r.get("/readyz").refused(503, errcode.StoreUnavailable)
	})
}

func TestMetricsCountAndNeitherTheyNorTheLogHoldContent(t *testing.T) {
	r := start(t, Config{Version: "v1", Commit: "abc"})
	c := r.as("acme", "thread-7", token.Read, token.Write)
	path := refPath(c.attach(png))
	c.attach(png)
	r.damage(5)
	c.get(path)
	c.attach(png)
	c.get(path).ok()
	c.get(path).ok()
	c.get(pathOf(c.spill([]byte("private-text"))) + "/search?pattern=private-pattern").ok()
	c.upload(file{"f", "private-name", "", []byte("private-bytes")})
	c.do("PRIVATE /private-path?token="+c.token, nil)
	eventually(t, "all are recorded", func() bool { return strings.Count(r.log.String(), "msg=request") == 10 })

	metrics := string(r.get("/metrics").ok().body)
	for _, want := range []string{
		`pannier_http_requests_total{code="",route="POST /v1/attachments",status="200"} 3`,
		`pannier_http_requests_total{code="ATTACHMENT_DIGEST_MISMATCH",route="GET /v1/attachments/{id}",status="500"} 1`,
		`pannier_http_request_duration_seconds_count{route="POST /v1/spills"} 1`,
		`pannier_http_bytes_total{direction="received",route="POST /v1/spills"} 12`,
		`pannier_store_requests_total{code="",operation="create"} 3`,
		`pannier_duplicates_total{area="attachments"} 1`,
		`pannier_copies_total{area="attachments"} 1`,
		`pannier_cache_hits_total{cache="attachments"} 1`,
		`pannier_damage_total{area="spills"} 0`,
		`pannier_build_info{commit="abc",version="v1"} 1`,
	} {
		if !strings.Contains(metrics, want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
	if strings.Contains(metrics, `pannier_damage_total{area="attachments"} 0`) {
		t.Error("damage was not counted")
	}
	if all := metrics + r.log.String(); strings.Contains(strings.ToLower(all), "private") || strings.Contains(all, c.token) || strings.Contains(metrics, "acme") || strings.Contains(metrics, "thread-7") {
		t.Errorf("something private is in:\n%s", all)
	}
}

func TestTheBuiltInSweepIsOptional(t *testing.T) {
	r := start(t, Config{})
	r.attach(png)
	r.store.Age(31 * 24 * time.Hour)
	fresh := r.spill([]byte("fresh"))

	sweeper := start(t, Config{Backend: r.store, SweepEvery: 10 * time.Millisecond})
	eventually(t, "the missing policy is logged", func() bool { return strings.Contains(sweeper.log.String(), "no retention policy") })
	if keys := r.store.Keys(); len(keys) != 2 {
		t.Fatal("without a policy, the store holds", keys)
	}
	r.store.Set(layout.PolicyKey, []byte(`{"attachmentDays":30,"spillDays":30}`))
	eventually(t, "the attachment is swept", func() bool {
		return strings.Contains(string(sweeper.get("/metrics").body), `pannier_swept_objects_total{area="attachments"} 1`)
	})
	if strings.Contains(r.log.String(), "swe") || r.get(pathOf(fresh)).status != http.StatusOK {
		t.Errorf("the other replica swept, or the fresh spill is gone:\n%s", r.log)
	}
}

func TestShutdownLetsARequestFinish(t *testing.T) {
	r := start(t, Config{})
	w := r.begin("POST /v1/spills", "Content-Length: 4")
	w.send("te")
	r.inFlight(1)
	stopped := make(chan error)
	go func() { stopped <- r.stop() }()
	eventually(t, "shutdown begins", func() bool { return strings.Contains(r.log.String(), "shutting down") })
	w.send("xt")
	if got := decode[savedOutput](w.reply()); got.Bytes != 4 {
		t.Errorf("got %+v", got)
	}
	must(t, <-stopped)
}

func TestShutdownEndsRequestsBlockedOnAClientOrTheStore(t *testing.T) {
	r := start(t, Config{Grace: 20 * time.Millisecond, StallTimeout: time.Hour, Backend: &memstore.Backend{Before: func(ctx context.Context, _, _ string) error {
		<-ctx.Done()
		return ctx.Err()
	}}})
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_spills"}}`
	r.begin("POST /v1/spills", "Content-Length: 4").send("te")
	r.begin("POST /v1/attachments", "Content-Length: 4").send("{")
	r.begin("GET /v1/spills")
	r.begin("POST /mcp", "Content-Type: application/json", "Accept: */*", "Content-Length: 100").send(list + strings.Repeat(" ", 100-len(list)))
	r.inFlight(4)
	must(t, r.stop())
	r.wantNothingStored()
}

func TestARolloutRefusesNothingAndPreviewsWhatItCutsOff(t *testing.T) {
	simulate(t, Config{ShutdownDelay: 10 * time.Second}, func(t *testing.T, r *replica) {
		build := r.begin("POST /v1/spills", "Transfer-Encoding: chunked")
		build.send("a\r\ncompiling\n\r\n")
		stopped := make(chan error)
		go func() { stopped <- r.stop() }()
		defer func() { must(t, <-stopped) }()
		time.Sleep(9 * time.Second)
		r.get("/readyz").refused(503, problem.Overloaded)
		r.get("/healthz").ok()
		if synctest.Wait(); strings.Contains(r.log.String(), "level=WARN") {
			t.Errorf("a planned shutdown logged a warning:\n%s", r.log)
		}
		reply, err := r.http.Do(r.request("POST /v1/spills", []byte("text")))
		must(t, err)
		defer reply.Body.Close()
		if _, _ = io.Copy(io.Discard, reply.Body); reply.StatusCode != http.StatusOK || !reply.Close {
			t.Errorf("during the delay, got %d, with the connection closed %t", reply.StatusCode, reply.Close)
		}
		time.Sleep(2 * time.Second)
		synctest.Wait()
		if _, err := r.dial(); err == nil {
			t.Error("after the delay, it still listens")
		}
		if p := build.reply().refused(503, problem.Overloaded); !strings.Contains(p.Preview, "compiling") {
			t.Errorf("the build's preview is %q", p.Preview)
		}
	})
}

func TestARequestIsLoggedWithItsIDAndTrace(t *testing.T) {
	r := start(t, Config{})
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	given := r.get("/v1/limits", "X-Request-Id", "req-1", "Traceparent", trace).header.Get("X-Request-Id")
	made := r.get("/v1/nothing", "X-Request-Id", "forged line", "Traceparent", "forged").header.Get("X-Request-Id")
	must(t, r.stop())
	if log := r.log.String(); given != "req-1" || made == "" || strings.Contains(log, "forged") ||
		!strings.Contains(log, "tenant=acme session=s request_id=req-1 traceparent="+trace+"\n") || !strings.Contains(log, "request_id="+made+"\n") {
		t.Errorf("the ids are %q and %q, and the log is\n%s", given, made, log)
	}
}
