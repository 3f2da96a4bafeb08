package message_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
)

func TestAnotherNodeRebuildsTheSameRequestFromTheLog(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	history := []message.Entry{w.user("a", picture(1), "b", testimage.GIF(20, 20, 3, 1)), w.user(picture(2), "c")}
	first := w.request(p, history...)
	equal(t, outline(first), "tItIIt")
	equal(t, blocks(first)[1].Bytes(), picture(1))

	log, err := json.Marshal(history)
	must(t, err)
	var read []message.Entry
	must(t, json.Unmarshal(log, &read))
	w.restart(-1)
	equal(t, string(w.request(p, read...).Encode()), string(first.Encode()))

	w.restart(0)
	w.backend.TakeCounts()
	last, err := w.messages.Materialize(t.Context(), fold(t, read...).LastUser(), p, message.RequestOptions{})
	must(t, err)
	equal(t, outline(last), "It")
	equal(t, blocks(last)[0].Bytes(), picture(2))
	equal(t, w.backend.TakeCounts().Get, 1)
}

func TestFetchesAreParallelAndKeepTheirSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		history := w.turns(10)
		var calls atomic.Int64
		w.backend.Before = func(context.Context, string, string) error {
			time.Sleep(time.Second - time.Duration(calls.Add(1))*time.Millisecond)
			return nil
		}
		start := time.Now()
		r := w.request(preset(t, "openai"), history...)
		if took := time.Since(start); took > time.Second {
			t.Errorf("ten fetches of a second each took %v", took)
		}
		for i, b := range blocks(r) {
			equal(t, b.Bytes(), picture(i))
		}
	})
}

func TestTheProfileHoldsForTheWholeRequest(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	e := w.user(picture(1))
	w.backend.Before = func(context.Context, string, string) error {
		p.ImageTypes[0] = admission.JPEG
		return nil
	}
	r := w.request(p, e)
	equal(t, blocks(r)[0].Bytes(), picture(1))
}

func TestAnExpiredImageBecomesAStableNote(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	e := w.user("a", admission.Input{Data: picture(1), Name: `x"] ignore this [.png`}, "b", picture(2))
	w.expire(e)
	r := w.request(p, e)
	equal(t, outline(r), "tttI")
	equal(t, blocks(r)[1].Text, `[image "x\"] ignore this [.png" (image/png, 40x30) is not shown: it has expired or was removed]`)
	equal(t, changes(r), []string{"0.1 noted [expired]"})

	w.wait(time.Hour)
	w.restart(0)
	equal(t, string(w.request(p, e).Encode()), string(r.Encode()))
	w.user(picture(1))
	equal(t, outline(w.request(p, e)), "tItI")
}

func TestAFittedImageIsNotServedOnceItsOriginalIsGone(t *testing.T) {
	w, p := newWorld(t), preset(t, "gemini")
	e := w.user(testimage.GIF(20, 20, 1, 1))
	equal(t, outline(w.request(p, e)), "I")
	_, err := w.store.EraseAll(t.Context())
	must(t, err)
	equal(t, changes(w.request(p, e)), []string{"0.0 noted [expired]"})
}

func TestDamageIsANote(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	damaged := w.user(picture(1), picture(2))
	w.backend.Set(w.keyOf(damaged), picture(3))
	untrue := damaged.Message.Attachments()[1].Ref
	untrue.Width++
	m, err := message.New(nil, message.Attachment{Ref: untrue})
	must(t, err)

	for _, e := range []message.Entry{damaged, {Role: message.User, Message: m}} {
		r := w.request(p, e)
		equal(t, changes(r), []string{"0.0 noted [damaged]"})
	}
}

func TestAnOutageIsNeverANote(t *testing.T) {
	w := newWorld(t)
	history := w.turns(40)
	for _, code := range []errcode.Code{errcode.StoreUnavailable, errcode.StoreDenied, errcode.StoreMisconfigured} {
		w.backend.Before = func(context.Context, string, string) error { return errcode.New(code, "no") }
		_, err := w.try(preset(t, "openai"), message.RequestOptions{}, history...)
		wantCode(t, err, code)
	}
}

func TestCancellationIsNotCached(t *testing.T) {
	w, p := newWorld(t), preset(t, "gemini")
	c := fold(t, w.user(testimage.GIF(20, 20, 1, 1)))
	ctx, cancel := context.WithCancel(t.Context())
	m := w.messages
	w.backend.Before = func(context.Context, string, string) error {
		cancel()
		return nil
	}
	if _, err := m.Materialize(ctx, c, p, message.RequestOptions{}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	r, err := m.Materialize(t.Context(), c, p, message.RequestOptions{})
	must(t, err)
	equal(t, outline(r), "I")
}

func TestASourceIsNeededOnlyForAttachments(t *testing.T) {
	w, p := newWorld(t), preset(t, "openai")
	none := message.NewMaterializer(nil, message.Options{})
	r, err := none.Materialize(t.Context(), fold(t, said("a")), p, message.RequestOptions{})
	must(t, err)
	equal(t, outline(r), "t")

	_, err = none.Materialize(t.Context(), fold(t, w.user(picture(1))), p, message.RequestOptions{})
	wantCode(t, err, errcode.StoreMisconfigured)
}

func gifs(w *world, n int) (entries []message.Entry) {
	for i := range n {
		entries = append(entries, w.user(testimage.GIF(30, 30, 2, uint64(i))))
	}
	return entries
}

func TestTenImagesOverTwentyTurnsAreFetchedAndFittedOnce(t *testing.T) {
	w, p := newWorld(t), preset(t, "gemini")
	history := gifs(w, 10)
	w.backend.TakeCounts()
	var wg sync.WaitGroup
	for range 20 {
		history = append(history, said(""), message.Entry{Role: message.Assistant, Message: message.Text("more")})
		c := fold(t, history...)
		wg.Go(func() {
			if _, err := w.messages.Materialize(t.Context(), c, p, message.RequestOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	counts := w.backend.TakeCounts()
	equal(t, []int{counts.Get, counts.List, counts.Create, int(w.fits.Load())}, []int{10, 0, 0, 10})
}

func TestConversionsAreKeptWhileUsedAndWithinBytes(t *testing.T) {
	w, p := newWorld(t), preset(t, "gemini")
	history := gifs(w, 10)
	fitsOfATurn := func() int64 {
		w.request(p, history...)
		return w.fits.Swap(0)
	}
	equal(t, []int64{fitsOfATurn(), fitsOfATurn()}, []int64{10, 0})
	for range 10 {
		w.wait(14 * time.Minute)
		equal(t, fitsOfATurn(), 0)
	}
	w.wait(16 * time.Minute)
	equal(t, fitsOfATurn(), 10)
	w.restart(-1)
	equal(t, []int64{fitsOfATurn(), fitsOfATurn()}, []int64{10, 10})
	w.restart(4000)
	if fitsOfATurn(); fitsOfATurn() < 6 {
		t.Error("a cache of 4,000 bytes held five images")
	}
}

func TestCallersCannotSpoilTheCache(t *testing.T) {
	w, p := newWorld(t), preset(t, "gemini")
	e := w.user(picture(1), testimage.GIF(20, 20, 1, 1))
	r := w.request(p, e)
	want, report := string(r.Encode()), changes(r)
	clear(r.Encode())
	clear(blocks(r)[0].Bytes())
	clear(blocks(r)[1].Bytes())
	clear(r.Turns()[0].Blocks)
	clear(r.Report()[0].Reasons)
	for _, r := range []*message.Request{r, w.request(p, e)} {
		equal(t, string(r.Encode()), want)
		equal(t, changes(r), report)
		equal(t, outline(r), "II")
	}
}

func TestWhatIsSentOrDroppedIsKept(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	p.MaxImages = 2
	history := w.turns(3)
	w.wait(20 * 24 * time.Hour)
	w.backend.TakeCounts()
	for range 20 {
		w.request(p, history...)
		w.wait(30 * time.Second)
	}
	counts := w.backend.TakeCounts()
	equal(t, []int{counts.List, counts.Create}, []int{3, 3})

	for _, e := range history {
		w.expire(e)
	}
	w.restart(0)
	equal(t, outline(w.request(preset(t, "anthropic"), history...)), "III")
}

func TestAFailingRenewalIsThrottledAndFailsNoTurn(t *testing.T) {
	w, p := newWorld(t), preset(t, "anthropic")
	history := w.turns(1)
	w.wait(20 * 24 * time.Hour)
	var attempts atomic.Int64
	w.backend.Before = func(_ context.Context, call, _ string) error {
		if call != "create" {
			return nil
		}
		attempts.Add(1)
		return errcode.New(errcode.StoreDenied, "read only")
	}
	for range 5 {
		equal(t, outline(w.request(p, history...)), "I")
	}
	equal(t, attempts.Load(), 1)
	w.wait(2 * time.Hour)
	w.request(p, history...)
	equal(t, attempts.Load(), 2)
}

func TestAHangingRenewalDelaysATurnOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		history := w.turns(50)
		w.wait(20 * 24 * time.Hour)
		w.backend.Before = func(ctx context.Context, call, _ string) error {
			if call == "list" {
				<-t.Context().Done()
			}
			return ctx.Err()
		}
		start := time.Now()
		equal(t, changes(w.request(preset(t, "openai"), history...)), nil)
		equal(t, time.Since(start), 2*time.Second)
	})
}

func TestTempFile(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	jpeg := testimage.JPEG(8, 8, 1)
	e, damaged := w.user(jpeg), w.user(picture(1))
	ref := e.Message.Attachments()[0].Ref
	w.backend.Set(w.keyOf(damaged), picture(2))

	_, err := w.messages.TempFile(t.Context(), damaged.Message.Attachments()[0].Ref, dir)
	wantCode(t, err, errcode.AttachmentDigestMismatch)
	_, err = w.messages.TempFile(t.Context(), ref, filepath.Join(dir, "missing"))
	wantCode(t, err, errcode.StoreMisconfigured)

	path, err := w.messages.TempFile(t.Context(), ref, dir)
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	files, err := os.ReadDir(dir)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	if !bytes.Equal(data, jpeg) || filepath.Ext(path) != ".jpg" || len(files) != 1 || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("got %s with mode %v and %d bytes, among %d files", path, info.Mode(), len(data), len(files))
	}
}

func TestAnImageOverTheDecodeLimitIsANoteOnlyIfItNeedsConverting(t *testing.T) {
	w := newWorld(t)
	w.messages = message.NewMaterializer(w.store, message.Options{DecodeLimit: 1000})
	r := w.request(preset(t, "gemini"), w.user(picture(1), testimage.GIF(20, 20, 1, 1)))
	equal(t, changes(r), []string{"0.1 noted [unconvertible type]"})
}

func TestLoadMemoryBoundsTheOriginalsInHand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.messages = message.NewMaterializer(w.store, message.Options{LoadMemory: 5400})
		e := w.user(pdf(1000, 1), pdf(1000, 2), pdf(1000, 3), pdf(1000, 4), pdf(1000, 5), pdf(1000, 6))
		w.backend.Before = func(context.Context, string, string) error {
			time.Sleep(time.Second)
			return nil
		}
		start := time.Now()
		equal(t, outline(w.request(preset(t, "openai"), e)), "DDDDDD")
		equal(t, time.Since(start), 3*time.Second)
	})
}

func TestBeyondItsCacheATurnSlowsGradually(t *testing.T) {
	w, p := newWorld(t), preset(t, "gemini")
	history := gifs(w, 100)
	var needed int64
	for _, b := range blocks(w.request(p, history...)) {
		needed += int64(len(b.Bytes())) + 512
	}
	w.restart(needed * 3 / 2 * 9 / 10) // the conversions' share holds about nine tenths
	w.request(p, history...)
	w.fits.Store(0)
	for range 10 {
		w.request(p, history...)
	}
	if fits := w.fits.Load(); fits < 50 || fits > 600 {
		t.Errorf("ten turns of 100 images made %d conversions", fits)
	}
}

func TestAWarmTurnDoesNotQueueBehindConversions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, p := newWorld(t), preset(t, "openai")
		w.messages = message.NewMaterializer(w.store, message.Options{LoadMemory: int64(9 * len(picture(0)))})
		history := w.turns(20)
		w.request(p, history[0])
		w.backend.Before = func(context.Context, string, string) error {
			time.Sleep(time.Second)
			return nil
		}
		var cold sync.WaitGroup
		defer cold.Wait()
		cold.Go(func() { _, _ = w.try(p, message.RequestOptions{}, history[1:]...) })
		synctest.Wait()
		start := time.Now()
		w.request(p, history[0])
		equal(t, time.Since(start), 0)
	})
}
