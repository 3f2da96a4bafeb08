package integration_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
)

// A pixelContest is two tenants of one replica. One restores a very large PNG, and the
// other asks for thumbnails of a small photo. No two conversions are of the same size, so
// none comes from a cache.
type pixelContest struct {
	service
	process     *testserver.Process
	busy, quiet serviceClient
	stowed      []byte
	photo       attachment.Ref
	conversions atomic.Int32
}

const largeRestores = 12

func newPixelContest(s service, largePNG []byte) *pixelContest {
	p := &pixelContest{service: s}
	p.busy, p.process = s.replica()
	p.quiet = p.busy
	p.quiet.token = s.token("s", "--tenant", "quiet")
	var err error
	p.stowed, err = p.busy.do("POST /v1/stow", "", bytes.Replace(loadToolTurn(largePNG), []byte("image/jpeg"), []byte("image/png"), 1))
	must(s.t, err)
	p.photo, err = p.quiet.attach(testimage.JPEG(800, 600, 5))
	must(s.t, err)
	return p
}

func (p *pixelContest) restore() error {
	profile := fmt.Sprintf(`{"preset":"anthropic","maxSide":%d}`, 1000+p.conversions.Add(1)%1000)
	reply, err := p.busy.do("POST /v1/restore?report&profile="+url.QueryEscape(profile), "", p.stowed)
	return cmp.Or(err, loadCheck("a large image's conversion", bytes.Contains(reply, []byte(`"converted"`))))
}

// thumbnail returns how long a thumbnail took, once its link was signed.
func (p *pixelContest) thumbnail() time.Duration {
	request := fmt.Appendf(nil, `{"id":%q,"maxSide":%d}`, p.photo.ID, 100+p.conversions.Add(1)%600)
	link, err := serviceJSON[struct{ Path string }](p.quiet.do("POST /v1/links", "", request))
	must(p.t, err)
	start := time.Now()
	_, err = p.quiet.do("GET "+link.Path, "", nil)
	must(p.t, err)
	return time.Since(start)
}

// serviceUnderLargeConversions asks for a thumbnail while twelve large restores wait for pixels.
// Each of them needs all the memory for pixels.
func serviceUnderLargeConversions(t *testing.T, s service) {
	testserver.Slow(t, "it converts very large images")
	p := newPixelContest(s, loadBlankPNG(10_000, 1))
	var restores sync.WaitGroup
	defer restores.Wait()
	var stop context.CancelFunc
	p.busy.ctx, stop = context.WithCancel(p.busy.ctx)
	defer stop()
	ended := make(chan error, largeRestores)
	for range largeRestores {
		restores.Go(func() { ended <- p.restore() })
	}
	must(t, <-ended) // by now the others are all waiting
	before := len(ended)
	took := p.thumbnail()
	// One may have been converted already, and been on its way to the client.
	if waitedFor := len(ended) - before; waitedFor > 2 {
		t.Errorf("the thumbnail waited for %d large conversions", waitedFor)
	}
	t.Log("the thumbnail took", took, "and the peak was", loadPeak(t, p.process), "MiB")
	if loadMetric(s, p.quiet, `pannier_wait_duration_seconds_sum{queue="pixels"}`) == 0 {
		t.Error("the metric shows no wait for pixels")
	}
}

// BenchmarkServiceThumbnail times one tenant's thumbnails alone, and all through twelve
// large restores by another tenant. It also times one such restore alone.
func BenchmarkServiceThumbnail(b *testing.B) {
	shared := newService(b)
	b.Run("11300-by-rows", func(b *testing.B) { timeThumbnails(b, shared, loadBlankPNG(11_300, 24)) })
	b.Run("10000-decoded-whole", func(b *testing.B) { timeThumbnails(b, shared, loadBlankPNG(10_000, 1)) })
}

func timeThumbnails(b *testing.B, s service, largePNG []byte) {
	s.t = b
	p := newPixelContest(s, largePNG)
	report := func(d time.Duration, unit string) { b.ReportMetric(d.Seconds()*1000, unit) }
	for b.Loop() {
		var alone, beside []time.Duration
		for range 11 {
			alone = append(alone, p.thumbnail())
		}
		start := time.Now()
		must(b, p.restore())
		report(time.Since(start), "one-large-ms")

		var done atomic.Bool
		go func() {
			defer done.Store(true)
			together(p.service, largeRestores, func(int) error { return p.restore() })
		}()
		for len(beside) == 0 || !done.Load() {
			time.Sleep(100 * time.Millisecond)
			beside = append(beside, p.thumbnail())
		}
		slices.Sort(alone)
		slices.Sort(beside)
		report(alone[len(alone)/2], "alone-p50-ms")
		report(beside[len(beside)/2], "beside-p50-ms")
		report(beside[len(beside)-1], "beside-max-ms")
		b.ReportMetric(float64(loadPeak(b, p.process)), "peak-MiB")
	}
}
