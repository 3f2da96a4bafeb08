package spill_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

func TestSaveCountsBytesAndLines(t *testing.T) {
	f := newFixture(t, spill.Options{})
	for text, lines := range map[string]int64{"": 0, "a": 1, "a\n": 1, "\n\n": 2, "a\r\nb": 2, strings.Repeat("\n", chunk) + "a": chunk + 1} {
		ref, err := f.Save(background, "s", iotest.DataErrReader(iotest.HalfReader(strings.NewReader(text))))
		must(t, err)
		if got, err := f.readAll(ref.Locator); got != text || err != nil || ref.Bytes != int64(len(text)) || ref.Lines != lines {
			t.Errorf("%.20q: got %+v, %d bytes back, %v", text, ref, len(got), err)
		}
	}
}

func TestStockZstdRestoresASpill(t *testing.T) {
	zstd := testserver.Need(t, "zstd")
	for _, text := range [][]byte{nil, testtext.Log(3*chunk, 1), testtext.Noise(6*chunk, 1)} {
		f := newFixture(t, spill.Options{})
		f.save(string(text))
		cmd := exec.Command(zstd, "-d")
		cmd.Stdin = bytes.NewReader(f.backend.Data(f.backend.Keys()[0]))
		if got, err := cmd.Output(); err != nil || !bytes.Equal(got, text) {
			t.Errorf("got %d bytes of %d, and %v", len(got), len(text), err)
		}
	}
}

type endless struct{ noise []byte }

func (e endless) Read(p []byte) (int, error) { return copy(p, e.noise), nil }

func TestFailedSaveLeavesNothing(t *testing.T) {
	noise := testtext.Noise(2<<20, 1)
	failing := func(err error) io.Reader { return io.MultiReader(bytes.NewReader(noise), iotest.ErrReader(err)) }
	cancelled, cancel := context.WithCancel(background)
	cancel()
	for name, c := range map[string]struct {
		ctx  context.Context
		ns   string
		text io.Reader
		want error
	}{
		"endless output":      {background, "s", endless{noise}, errcode.SpillTooLarge},
		"a source that fails": {background, "s", failing(os.ErrDeadlineExceeded), os.ErrDeadlineExceeded},
		"a cut upload":        {background, "s", failing(io.ErrUnexpectedEOF), errcode.SpillBadRequest},
		"cancellation":        {cancelled, "s", endless{noise}, context.Canceled},
		"a bad namespace":     {background, "../s", endless{noise}, errcode.SpillBadRequest},
	} {
		temp := t.TempDir()
		f := newFixture(t, spill.Options{TempDir: temp, Limits: spill.Limits{MaxBytes: 5 << 20}})
		_, err := f.Save(c.ctx, c.ns, c.text)
		if left, _ := os.ReadDir(temp); !errors.Is(err, c.want) || len(left) > 0 || len(f.backend.Keys()) > 0 {
			t.Errorf("%s: got %v, and left %v and %q", name, err, left, f.backend.Keys())
		}
	}
}

func TestTheLimitItselfIsAllowed(t *testing.T) {
	f := newFixture(t, spill.Options{Limits: spill.Limits{MaxBytes: 5}})
	f.save("12345")
	_, err := f.Save(background, "s", strings.NewReader("123456"))
	wantCode(t, err, errcode.SpillTooLarge)
}

func TestNoTempFolderIsUnavailable(t *testing.T) {
	f := newFixture(t, spill.Options{TempDir: t.TempDir() + "/missing"})
	_, err := f.Save(background, "s", bytes.NewReader(testtext.Noise(4<<20, 1)))
	wantCode(t, err, errcode.StoreUnavailable)
}

func TestBadLimitsAreRefused(t *testing.T) {
	for _, l := range []spill.Limits{{MaxBytes: -1}, {MaxBytes: 4<<30 + 1}, {Threshold: 100}, {PageBytes: 60_000}, {NoticeBytes: 10}, {HeadPercent: 101}} {
		_, err := spill.New(nil, spill.Options{Limits: l})
		wantCode(t, err, errcode.StoreMisconfigured)
	}
}

func TestNoFlippedBitOrCutGivesWrongText(t *testing.T) {
	f := newFixture(t, spill.Options{CacheBytes: -1})
	text := string(testtext.Log(400, 1))
	loc := f.save(text)
	key := f.backend.Keys()[0]
	sound := f.backend.Data(key)
	harmless := 0
	for i := range sound {
		flipped := bytes.Clone(sound)
		flipped[i] ^= 1 << (i % 8)
		f.backend.Set(key, flipped)
		if got, err := f.readAll(loc); err == nil && got == text {
			harmless++ // zstd's own checksum, and bits of its headers that say nothing of the text
		} else if got != "" || !errors.Is(err, errcode.SpillDigestMismatch) {
			t.Fatalf("byte %d flipped: got %q and %v", i, got, err)
		}
		f.backend.Set(key, sound[:i])
		_, err := f.readAll(loc)
		wantCode(t, err, errcode.SpillDigestMismatch)
	}
	if harmless > 8 {
		t.Errorf("%d flips went unnoticed", harmless)
	}
}

func TestAnotherSessionsObjectIsDamage(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save("same text")
	ours := f.backend.Keys()[0]
	_, err := f.Save(background, "other", strings.NewReader("same text"))
	must(t, err)
	for _, key := range f.backend.Keys() {
		if key != ours {
			f.backend.Set(ours, f.backend.Data(key))
		}
	}
	_, err = f.readAll(loc)
	wantCode(t, err, errcode.SpillDigestMismatch)
}

func TestCopiesDamagedInDifferentPlacesMakeAWhole(t *testing.T) {
	f := newFixture(t, spill.Options{})
	text := string(testtext.Noise(4*chunk, 1))
	loc := f.save(text)
	base := f.backend.Keys()[0]
	first, second := f.backend.Data(base), f.backend.Data(base)
	first[chunk+chunk/2]++
	second[2*chunk+chunk/2]++
	f.backend.Set(base, first)
	if got, err := f.readAll(loc); got != text[:chunk] || !errors.Is(err, errcode.SpillDigestMismatch) {
		t.Fatalf("one damaged copy: got %d bytes and %v", len(got), err)
	}
	f.backend.Set(base+".01", second)
	if got, err := f.readAll(loc); got != text || err != nil {
		t.Fatalf("two: got %d bytes and %v", len(got), err)
	}
	must(t, f.Keep(background, f.as, loc))
	must(t, errors.Join(f.backend.Delete(background, base), f.backend.Delete(background, base+".01")))
	if got, err := f.readAll(loc); got != text || err != nil {
		t.Fatalf("the copy that Keep made: got %d bytes and %v", len(got), err)
	}
}

func TestCachedIndexDoesNotOutliveTheSpill(t *testing.T) {
	f := newFixture(t, spill.Options{})
	for _, text := range []string{"", "short\n"} {
		loc := f.save(text)
		f.page(loc, spill.PageRequest{})
		_, err := f.node(spill.Options{}).Erase(background, f.as, loc)
		must(t, err)
		_, err = f.readAll(loc)
		wantCode(t, err, errcode.SpillNotFound)
	}
}

func TestAnEmptyRangeAlsoNoticesThatTheSpillIsGone(t *testing.T) {
	f := newFixture(t, spill.Options{})
	for _, text := range []string{"", "short\n"} {
		loc := f.save(text)
		r, size, err := f.ReadRange(background, f.as, loc, store.Range{Offset: 100})
		must(t, err)
		if got, err := io.ReadAll(r); len(got) != 0 || err != nil || size != int64(len(text)) {
			t.Errorf("past the end of %q are %q, of %d bytes: %v", text, got, size, err)
		}
		must(t, r.Close())
		_, err = f.node(spill.Options{}).Erase(background, f.as, loc)
		must(t, err)
		_, _, err = f.ReadRange(background, f.as, loc, store.Range{Offset: 100})
		wantCode(t, err, errcode.SpillNotFound)
	}
}

func TestClosingAReaderEarlyEndsItsFetch(t *testing.T) {
	f := newFixture(t, spill.Options{})
	text := testtext.Noise(40*chunk, 1)
	r, _, err := f.ReadRange(background, f.as, f.save(string(text)), store.Range{Offset: chunk - 1})
	must(t, err)
	got := make([]byte, 2)
	_, err = io.ReadFull(r, got)
	must(t, errors.Join(err, r.Close()))
	if rest, err := io.ReadAll(r); !bytes.Equal(got, text[chunk-1:chunk+1]) || len(rest) > chunk || err == nil {
		t.Errorf("got %x, and after closing %d bytes and %v", got, len(rest), err)
	}
}

func TestKeepReportsWhatIsGoneAndKeepsTheRest(t *testing.T) {
	f := newFixture(t, spill.Options{})
	kept, gone := f.save("kept"), spill.Locator("spill://s/"+strings.Repeat("0", 64))
	f.backend.Age(20 * 24 * time.Hour)
	err := f.Keep(background, scope(t, "fork", "s"), gone, kept)
	partial, ok := errors.AsType[*errcode.Partial](err)
	if !ok || len(partial.Failures) != 1 || partial.Failures[0].Item != string(gone) || len(f.backend.Keys()) != 2 {
		t.Errorf("got %v, and %q", err, f.backend.Keys())
	}
	wantCode(t, err, errcode.SpillNotFound)
	wantCode(t, f.Keep(background, scope(t, "stranger"), kept), errcode.SpillForbidden)
}
