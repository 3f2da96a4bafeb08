package integration_test

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
)

// serviceUnderManyValues sends one replica, from eight tenants at once, short
// documents whose values take far more memory than their text.
func serviceUnderManyValues(t *testing.T, s service) {
	testserver.Slow(t, "it sends millions of JSON values")
	c, process := s.replica("--queue-timeout", "10m")
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	const badImage = `{"type":"image","mimeType":"","data":"AA"}`
	documents := []string{
		strings.Repeat(`{"a-long-key":`, 120) + list(badImage, 99_000) + strings.Repeat("}", 120),
		`{"` + strings.Repeat("k", 1<<20) + `":` + list(badImage, 99_000) + "}",
		list(`{"role":"tool","content":""}`, 330_000),
		strings.Repeat("{}\n", 499_000),
	}
	clients := make([]serviceClient, 8)
	for i := range clients {
		clients[i] = c
		clients[i].token = s.token("s", "--tenant", fmt.Sprint("tenant-", i))
	}
	for _, document := range documents {
		together(s, len(clients), func(i int) error {
			reply, err := clients[i].do([]string{"POST /v1/stow?report", "POST /v1/restore?report&profile=openai-chat"}[i%2], "", []byte(document))
			if report, _, _ := bytes.Cut(reply, []byte("\n")); len(report) > 4<<20 {
				return fmt.Errorf("a report has %d bytes", len(report))
			}
			return err
		})
		t.Log("the peak so far is", loadPeak(t, process), "MiB")
	}
}

// serviceUnderLargeConversions asks for one tenant's thumbnail while twelve of another
// tenant's restores each wait to convert an image of 100 megapixels.
func serviceUnderLargeConversions(t *testing.T, s service) {
	testserver.Slow(t, "it converts very large images")
	busy, process := s.replica()
	quiet := busy
	quiet.token = s.token("s", "--tenant", "quiet")
	stowed, err := busy.do("POST /v1/stow", "", bytes.Replace(loadToolTurn(loadBlankPNG(10_000)), []byte("image/jpeg"), []byte("image/png"), 1))
	must(t, err)
	photo, err := quiet.attach(testimage.JPEG(800, 600, 5))
	must(t, err)
	link, err := serviceJSON[struct{ Path string }](quiet.do("POST /v1/links", "", fmt.Appendf(nil, `{"id":%q,"maxSide":128}`, photo.ID)))
	must(t, err)

	var restores sync.WaitGroup
	defer restores.Wait()
	var stop context.CancelFunc
	busy.ctx, stop = context.WithCancel(busy.ctx)
	defer stop()
	var done atomic.Int32
	first := make(chan error, 12)
	for i := range cap(first) {
		restores.Go(func() {
			reply, err := busy.do("POST /v1/restore?report&profile="+url.QueryEscape(fmt.Sprintf(`{"preset":"anthropic","maxSide":%d}`, 1000+i)), "", stowed)
			done.Add(1)
			if err == nil {
				err = loadCheck("a large image's conversion", bytes.Contains(reply, []byte(`"converted"`)))
			}
			first <- err
		})
	}
	must(t, <-first) // by now the others are all waiting
	before, start := done.Load(), time.Now()
	_, err = quiet.do("GET "+link.Path, "", nil)
	must(t, err)
	t.Log("the thumbnail took", time.Since(start), "and the peak was", loadPeak(t, process), "MiB")
	// One may have been converted already, and been on its way to the client.
	if waitedFor := done.Load() - before; waitedFor > 2 {
		t.Errorf("the thumbnail waited for %d large conversions", waitedFor)
	}
	if metrics, _ := quiet.do("GET /metrics", "", nil); !bytes.Contains(metrics, []byte(`pannier_wait_duration_seconds_count{queue="pixels"}`)) {
		t.Error("no metric shows the queue for pixels")
	}
}
