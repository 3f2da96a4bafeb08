package server

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/cmd/internal/service/problem"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// These tests are the ordinary work of a fleet, and all use the default settings.

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (w wire) sendChunk(data []byte) { w.send(fmt.Sprintf("%x\r\n%s\r\n", len(data), data)) }

func TestIdleStreamsHoldLittleAndOthersAreServed(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, r *replica) {
		output, before := testtext.Noise(300_000, 1), liveHeap()
		streams := make([]wire, 200)
		for i := range streams {
			streams[i] = r.begin("POST /v1/spills", "Transfer-Encoding: chunked")
			streams[i].sendChunk(output)
		}
		r.inFlight(len(streams))
		if each := (liveHeap() - before) / int64(len(streams)); each > 256<<10 {
			t.Errorf("an idle stream holds %d bytes", each)
		}
		for _, c := range []client{r.client, r.as("other", "s", allRights...)} {
			c.get(pathOf(c.spill(output)) + "/page").ok()
			c.get(refPath(c.attach(png))).ok()
		}
		for _, w := range streams {
			w.sendChunk(nil)
			if got := decode[savedOutput](w.reply()); got.Bytes != int64(len(output)) {
				t.Fatalf("a stream saved %d bytes", got.Bytes)
			}
		}
	})
}

func TestABuildMayBeQuietForAnHourAndAFailedUploadHasItsPreview(t *testing.T) {
	simulate(t, Config{}, func(t *testing.T, r *replica) {
		quiet, dead := r.begin("POST /v1/spills", "Transfer-Encoding: chunked"), r.begin("POST /v1/spills?threshold", "Transfer-Encoding: chunked")
		dead.sendChunk(append(testtext.Log(200_000, 1), "\nthe last words\n"...))
		quiet.sendChunk([]byte("linking\n"))
		time.Sleep(61 * time.Minute)
		quiet.sendChunk([]byte("done\n"))
		quiet.sendChunk(nil)
		if got := decode[savedOutput](quiet.reply()); got.Lines != 2 {
			t.Errorf("got %+v", got)
		}
		if p := dead.reply().refused(408, problem.ClientTooSlow); !strings.Contains(p.Preview, "0000001 ") || !strings.Contains(p.Preview, "the last words") {
			t.Errorf("the preview is %q", p.Preview)
		}
		if keys := r.store.Keys(); len(keys) != 1 {
			t.Error("the store holds", keys)
		}
	})
}

// variants attaches n files that differ only in a comment.
func (c client) variants(jpeg []byte, n int, label string) []attachment.Ref {
	var files []file
	for i := range n {
		comment := fmt.Sprintf("\xff\xfe\x00\x12%8s%8d", label, i)
		files = append(files, file{"f", "f", "", []byte(string(jpeg[:2]) + comment + string(jpeg[2:]))})
	}
	var refs []attachment.Ref
	for _, item := range decode[[]attached](c.upload(files...)) {
		refs = append(refs, item.Ref)
	}
	return refs
}

func (r *replica) conversions() (n int) {
	_, count, _ := strings.Cut(string(r.get("/metrics").body), `pannier_cache_misses_total{cache="fitted"} `)
	_, err := fmt.Sscan(count, &n)
	must(r.t, err)
	return n
}

// The load benchmark does this with screenshots of full size.
func TestALaterTurnConvertsOnlyWhatIsNew(t *testing.T) {
	r := start(t, Config{})
	sessions, wide := make([][]attachment.Ref, 10), testimage.JPEG(2100, 200, 1)
	if testing.Short() {
		sessions = sessions[:1]
	}
	for i := range sessions {
		sessions[i] = r.variants(wide, 22, fmt.Sprint(i))
	}
	turn := func(images int) int {
		before := r.conversions()
		for _, refs := range sessions {
			got := decode[prompt](r.post("/v1/prompts", `{"profile":"anthropic","history":%s}`, historyOf(t, refs[:images]...)))
			if len(got.Report) != images || got.Report[0].Action != history.Converted {
				t.Fatalf("the report is %+v", got.Report)
			}
		}
		return r.conversions() - before
	}
	if first, again, next := turn(21), turn(21), turn(22); first < 21*len(sessions) || again != 0 || next != first/21 {
		t.Errorf("the turns converted %d, %d and %d images", first, again, next)
	}
}

// distantStore answers each request after 50 ms.
func distantStore() Config {
	return Config{Backend: &memstore.Backend{Before: func(context.Context, string, string) error {
		time.Sleep(50 * time.Millisecond)
		return nil
	}}}
}

func TestManySmallPromptsAndKeepsAllSucceed(t *testing.T) {
	simulate(t, distantStore(), func(t *testing.T, r *replica) {
		var requests []func()
		screenshot := testimage.JPEG(64, 64, 1)
		for i := range 24 {
			history := historyOf(t, r.variants(screenshot, 30, fmt.Sprint(i))...)
			requests = append(requests, func() { r.post("/v1/prompts", `{"profile":"anthropic","history":%s}`, history).ok() })
		}
		for i := range 20 {
			var items []string
			for j := range 8 {
				items = append(items, string(r.spill(fmt.Append(nil, i, j))))
			}
			requests = append(requests, func() { r.post("/v1/keep", `{"items":["%s"]}`, strings.Join(items, `","`)).ok() })
		}
		r.store.Age(20 * 24 * time.Hour)
		var all sync.WaitGroup
		for _, request := range requests {
			all.Go(request)
		}
		all.Wait()
	})
}

func TestAHistoryOfCSVIsAcceptedUpToTheStatedSize(t *testing.T) {
	r := start(t, Config{})
	const before, after = `{"profile":"openai","history":[{"role":"user","message":{"text":["`, `"]}}]}`
	csv := strings.Repeat("1,", maxHistoryBytes/2)[len(before)+len(after):]
	if got := r.do("POST /v1/prompts", []byte(before+csv+after)).ok(); !strings.Contains(string(got.body), csv) {
		t.Error("the text was not sent")
	}
	r.do("POST /v1/prompts", []byte(before+csv+","+after)).refused(413, problem.RequestTooLarge)
}

// On the fake clock only waiting takes time, so this shows that nothing queues.
// The load benchmark measures the contest for the processor too.
func TestABusyTenantDoesNotHoldUpAnother(t *testing.T) {
	simulate(t, distantStore(), func(t *testing.T, r *replica) {
		quiet := r.as("quiet", "s", allRights...)
		fresh := uint64(0)
		smallRequests := func() time.Duration {
			start := time.Now()
			fresh++
			ref, loc := quiet.attach(testimage.PNG(8, 8, fresh)), quiet.spill(fmt.Append(nil, fresh))
			for _, path := range []string{refPath(ref), pathOf(loc), pathOf(loc) + "/page", pathOf(loc) + "/search?pattern=1", "/v1/spills"} {
				quiet.get(path).ok()
			}
			quiet.post("/v1/prompts", `{"profile":"anthropic","history":%s}`, historyOf(t, ref)).ok()
			quiet.post("/v1/keep", `{"items":[%q]}`, loc).ok()
			return time.Since(start)
		}
		alone := smallRequests()

		// The busy tenant's clients read no reply, so each holds all that it was given.
		heavy := r.attach(append(testimage.JPEG(8, 8, 1), make([]byte, 6<<20)...))
		path := pathOf(r.spill(testtext.Log(1<<20, 1)))
		prompt := fmt.Sprintf(`{"profile":{"preset":"openai","keepMetadata":true},"history":%s}`, historyOf(t, heavy, heavy, heavy))
		for range 10 {
			r.begin("POST /v1/attachments", "Content-Length: 40000000")
		}
		for range 35 {
			r.begin("POST /v1/prompts", fmt.Sprint("Content-Length: ", len(prompt))).send(prompt)
			for _, path := range []string{refPath(heavy), path, path + "/page", path + "/search?pattern=0"} {
				r.begin("GET " + path)
			}
		}
		synctest.Wait()
		for range 60 {
			r.begin("POST /v1/spills", "Transfer-Encoding: chunked")
		}
		time.Sleep(time.Second)
		r.get("/v1/limits").refused(503, problem.Overloaded)
		if r.bounds.memory.Waiting() < 50 {
			t.Errorf("only %d of the busy tenant's requests wait for memory", r.bounds.memory.Waiting())
		}
		// The busy tenant may have pushed something out of a cache, which costs a request.
		if beside := smallRequests(); beside > alone*3/2 {
			t.Errorf("the small requests took %v alone, and %v beside the busy tenant", alone, beside)
		}
	})
}
