package integration_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomono"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testtext"
)

// BenchmarkServiceFairness is the part of the load benchmark that compares a
// tenant's small requests alone and beside a tenant at full load.
func BenchmarkServiceFairness(b *testing.B) {
	s := newService(b)
	near, _ := s.replica()
	far := s.distantReplica()
	for b.Loop() {
		b.ReportMetric(slowdown(s, near), "slowdown")
		b.ReportMetric(slowdown(s, far), "slowdown-50ms")
	}
}

// measureFleet does a fleet's ordinary work at full size, none of which may be refused.
func measureFleet(b *testing.B, s service, c serviceClient) {
	sessions, screenshot := make([][]attachment.Ref, 10), loadScreenshot(b)
	for i := range sessions {
		sessions[i] = attachVariants(s, c, screenshot, i, 21)
	}
	for _, refs := range sessions {
		must(b, postPrompt(c, refs...))
	}
	first := loadConversions(s, c)
	together(s, len(sessions), func(i int) error { return postPrompt(c, sessions[i]...) })
	b.ReportMetric(first, "converted-first-turn")
	b.ReportMetric(loadConversions(s, c)-first, "converted-next-turn")

	csv := fmt.Appendf(nil, `{"profile":"openai","history":[{"role":"user","message":{"text":["%s"]}}]}`, bytes.Repeat([]byte("1,"), 4_190_000))
	_, err := c.do("POST /v1/prompts", "", csv)
	must(b, err)

	far := s.distantReplica()
	histories, small := make([][]attachment.Ref, 24), testimage.JPEG(640, 360, 1)
	for i := range histories {
		histories[i] = attachVariants(s, c, small, i, 30)
	}
	together(s, len(histories)+20, func(i int) error {
		if i < len(histories) {
			return postPrompt(far, histories[i]...)
		}
		loc, err := far.spill(fmt.Append(nil, i))
		if err == nil {
			_, err = far.do("POST /v1/keep", "", fmt.Appendf(nil, `{"items":[%q,%q]}`, loc, histories[0][i-len(histories)].ID))
		}
		return err
	})
	b.ReportMetric(slowdown(s, c), "slowdown")
	b.ReportMetric(slowdown(s, far), "slowdown-50ms")
}

func together(s service, n int, do func(int) error) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			if err := do(i); err != nil {
				s.t.Error(err)
			}
		})
	}
	all.Wait()
}

func postPrompt(c serviceClient, refs ...attachment.Ref) error {
	_, err := c.do("POST /v1/prompts", "", loadHistory(`"anthropic"`, refs...))
	return err
}

// distantReplica starts a replica whose every request to the store takes 50 ms more.
func (s service) distantReplica() serviceClient {
	distant := front(s.t, intercept(s.t, s.minio, func(http.ResponseWriter, *http.Request) bool {
		time.Sleep(50 * time.Millisecond)
		return false
	}))
	c, _ := s.replica("--store", distant.URL("s3", s.bucket))
	return c
}

// loadScreenshot returns a PNG of a terminal, 2560 by 1440, full of text.
func loadScreenshot(t testing.TB) []byte {
	typeface, err := opentype.Parse(gomono.TTF)
	must(t, err)
	face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: 24, DPI: 72})
	must(t, err)
	screen := image.NewRGBA(image.Rect(0, 0, 2560, 1440))
	draw.Draw(screen, screen.Rect, image.White, image.Point{}, draw.Src)
	for i, line := range strings.Split(string(testtext.Log(8000, 1)), "\n") {
		(&font.Drawer{Dst: screen, Src: image.Black, Face: face, Dot: fixed.P(40, 32*(i+1))}).DrawString(line)
	}
	var file bytes.Buffer
	must(t, png.Encode(&file, screen))
	return file.Bytes()
}

// attachVariants attaches n files with the same picture, and different bytes after it.
func attachVariants(s service, c serviceClient, picture []byte, session, n int) []attachment.Ref {
	refs := make([]attachment.Ref, n)
	together(s, n, func(i int) (err error) {
		refs[i], err = c.attach(fmt.Append(slices.Clip(picture), session, i))
		return err
	})
	return refs
}

func loadConversions(s service, c serviceClient) float64 {
	return loadMetric(s, c, `pannier_cache_misses_total{cache="fitted"}`)
}

func loadMetric(s service, c serviceClient, series string) (value float64) {
	metrics, err := c.do("GET /metrics", "", nil)
	must(s.t, err)
	_, rest, _ := strings.Cut(string(metrics), "\n"+series+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		s.t.Fatal("there is no metric", series)
	}
	return value
}

// slowdown returns how many times longer a tenant's small requests take, at the
// median, while 32 clients of another tenant upload, convert and search.
func slowdown(s service, quiet serviceClient) float64 {
	busy := quiet
	busy.token = s.token("s", "--tenant", "busy")
	photo, log := testimage.JPEG(3000, 2000, 1), testtext.Log(8<<20, 1)
	loc, err := quiet.spill(log[:100_000])
	must(s.t, err)
	icon, err := quiet.attach(testimage.PNG(64, 64, 1))
	must(s.t, err)
	median := func() float64 {
		times := make([]float64, 40)
		for i := range times {
			time.Sleep(100 * time.Millisecond)
			start := time.Now()
			_, err := quiet.do("GET "+servicePath(loc)+"/page?tail=20", "", nil)
			must(s.t, err)
			must(s.t, postPrompt(quiet, icon))
			times[i] = time.Since(start).Seconds()
		}
		slices.Sort(times)
		return times[len(times)/2]
	}
	alone := median()

	var load sync.WaitGroup
	defer load.Wait()
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	busy.ctx = ctx
	for i := range 32 {
		// The busy tenant's own requests may be refused.
		load.Go(func() {
			for ctx.Err() == nil {
				if i%2 == 0 {
					ref, _ := busy.attach(fmt.Append(slices.Clip(photo), time.Now().UnixNano()))
					_, _ = busy.do("POST /v1/prompts", "", loadHistory(`{"preset":"anthropic","maxSide":2000}`, ref))
				} else if loc, err := busy.spill(log); err == nil {
					_, _ = busy.do("GET "+servicePath(loc)+"/search?count&pattern=%5Cd%2Bms", "", nil)
				}
			}
		})
	}
	time.Sleep(2 * time.Second)
	beside := median()
	s.t.Logf("a page and a prompt took %.1f ms alone, and %.1f ms beside a busy tenant", alone*1000, beside*1000)
	return beside / alone
}

// startIdleUploads starts 200 spills that print a megabyte each and fall silent.
// The function that it returns ends them, and all must then be saved.
func startIdleUploads(s service, c serviceClient) (finish func()) {
	output, resume, finished := testtext.Log(1<<20, 2), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(finished)
		together(s, 200, func(int) error {
			request, err := http.NewRequest(http.MethodPost, c.url+"/v1/spills", io.MultiReader(bytes.NewReader(output), silence(resume)))
			if err != nil {
				return err
			}
			request.Header.Set("Authorization", "Bearer "+c.token)
			reply, err := c.http.Do(request)
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			return loadCheck("an idle upload's status", reply.StatusCode == http.StatusOK)
		})
	}()
	finish = func() {
		close(resume)
		<-finished
	}
	for range 600 {
		if metrics, _ := c.do("GET /metrics", "", nil); bytes.Contains(metrics, []byte("pannier_http_requests_in_flight 200\n")) {
			return finish
		}
		time.Sleep(100 * time.Millisecond)
	}
	s.t.Error("the 200 idle uploads were never all in flight")
	return finish
}

// silence is a reader that ends when it is closed.
type silence chan struct{}

func (s silence) Read([]byte) (int, error) {
	<-s
	return 0, io.EOF
}
