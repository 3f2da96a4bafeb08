package spill_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

func (f fixture) drafts(from, to int) (drafts []spill.Draft) {
	for i := from; i < to; i++ {
		d, err := f.Draft(fmt.Sprint("result ", i))
		must(f.t, err)
		drafts = append(drafts, d)
	}
	return drafts
}

func (f fixture) wantRequests(when string, want memstore.Counts) {
	f.t.Helper()
	got := f.backend.TakeCounts()
	if got.BytesRead = 0; got != want {
		f.t.Errorf("%s: got %+v, want %+v", when, got, want)
	}
}

func TestADraftGivesTheNoticeThatSavingWould(t *testing.T) {
	f := newFixture(t, spill.Options{Limits: spill.Limits{MaxBytes: 3 * chunk}})
	for _, text := range []string{"", "no newline", "\xff\xfea\x00\n\x00", strings.Repeat("x\n", chunk), string(testtext.Log(2*chunk, 1))} {
		d, err := f.Draft(text)
		must(t, err)
		before := f.Notice("s", d)
		f.wantRequests("a draft", memstore.Counts{})
		saved, err := f.Spill(background, "s", strings.NewReader(text))
		must(t, err)
		if before.Text != saved.Text || *before.Ref != *saved.Ref {
			t.Errorf("got\n%s\nand then\n%s", before.Text, saved.Text)
		}
		if got, err := f.readAll(d.Locator); int64(len(got)) != d.Bytes || d.Locator.Namespace() != spill.Own {
			t.Errorf("%s: got %d bytes, %v", d.Locator, len(got), err)
		}
		f.backend.TakeCounts()
	}
	_, err := f.Draft(strings.Repeat("x", 3*chunk+1))
	wantCode(t, err, errcode.SpillTooLarge)
}

func TestDraftsAreSavedOnceAndThenCostNothing(t *testing.T) {
	f := newFixture(t, spill.Options{})
	must(t, f.SaveDrafts(background, "s", f.drafts(0, 500)...))
	f.backend.TakeCounts()
	must(t, f.SaveDrafts(background, "s", f.drafts(0, 500)...))
	f.wantRequests("warm", memstore.Counts{})

	cold := f.node(spill.Options{})
	must(t, cold.SaveDrafts(background, "s", f.drafts(0, 500)...))
	f.wantRequests("cold", memstore.Counts{List: 1})
	must(t, cold.SaveDrafts(background, "s", slices.Concat(f.drafts(0, 530), f.drafts(500, 530))...))
	f.wantRequests("30 new ones, each twice", memstore.Counts{List: 30, Create: 30})

	// A node that finds one gone saves it again at the next turn.
	_, err := f.EraseSession(background, "s")
	must(t, err)
	_, err = cold.readAll(f.drafts(0, 1)[0].Locator)
	wantCode(t, err, errcode.SpillNotFound)
	must(t, cold.SaveDrafts(background, "s", f.drafts(0, 1)...))
	if got, err := f.readAll(f.drafts(0, 1)[0].Locator); got != "result 0" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRenewReportsWhatCannotBeRead(t *testing.T) {
	f := newFixture(t, spill.Options{})
	mine := f.save("mine")
	theirs, err := f.Save(background, "other", strings.NewReader("theirs"))
	must(t, err)
	unreadable := []spill.Locator{theirs.Locator}
	for i := range 10_000 {
		unreadable = append(unreadable, spill.Locator(fmt.Sprintf("spill://%s/%064x", []string{"s", fmt.Sprint(i)}[i%2], i)))
	}
	f.backend.TakeCounts()
	if got := f.Renew(background, f.as, append(unreadable, mine)...); !slices.Equal(got, unreadable) {
		t.Errorf("got %d locators", len(got))
	}
	f.wantRequests("made-up locators", memstore.Counts{List: 1})
	f.Renew(background, spill.Scope{}, unreadable...)
	if got := f.backend.TakeCounts(); got.List > 64 {
		t.Errorf("made-up sessions: got %+v", got)
	}

	must(t, f.node(spill.Options{}).Adopt(background, scope(t, "other"), "s", theirs.Locator))
	if got := f.Renew(background, f.as, theirs.Locator, mine); got != nil {
		t.Errorf("after another node has adopted it: got %q", got)
	}
	f.backend.TakeCounts()
	f.Renew(background, f.as, theirs.Locator, mine)
	f.wantRequests("warm", memstore.Counts{})
}

func TestAnAdoptedLocatorOutlivesItsFirstOwner(t *testing.T) {
	for name, use := range map[string]func(fixture, spill.Locator){
		"read":    func(f fixture, loc spill.Locator) { f.page(loc, spill.PageRequest{}) },
		"renewed": func(f fixture, loc spill.Locator) { f.Renew(background, f.as, loc) },
		"kept":    func(f fixture, loc spill.Locator) { must(t, f.Keep(background, f.as, loc)) },
	} {
		f := newFixture(t, spill.Options{})
		text := string(testtext.Log(2*chunk, 1))
		loc := f.save(text)
		wantCode(t, f.Adopt(background, scope(t, "stranger"), "fork", loc), errcode.SpillForbidden)
		must(t, f.Adopt(background, f.as, "fork", loc))

		f.backend.Age(20 * 24 * time.Hour)
		f = f.node(spill.Options{})
		f.as = scope(t, "fork", "s")
		use(f, loc)
		_, err := f.EraseSession(background, "s")
		must(t, err)
		if entries, _ := f.List(background, f.as); len(entries) != 1 || time.Since(entries[0].Saved) > time.Hour {
			t.Errorf("%s: the fork's own copy was not renewed: %v", name, entries)
		}
		for _, f.as = range []spill.Scope{f.as, scope(t, "fork")} {
			if got, err := f.readAll(loc); got != text {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestTheReadersOwnLocatorIsNotAStrangers(t *testing.T) {
	f := newFixture(t, spill.Options{})
	d := f.drafts(0, 1)[0]
	must(t, f.SaveDrafts(background, "s", d))
	f.as = scope(t, "child", "s")
	if got, err := f.readAll(d.Locator); got != "result 0" {
		t.Errorf("a fork: got %q, %v", got, err)
	}
	f.as = scope(t, "child")
	_, err := f.readAll(d.Locator)
	wantCode(t, err, errcode.SpillNotFound)
}

func TestUTF16IsConvertedAsItIsSaved(t *testing.T) {
	f := newFixture(t, spill.Options{})
	for _, text := range []string{"\xff\xfeZ\x00o\x00\xeb\x00\n\x00", "\xfe\xff\x00Z\x00o\x00\xeb\x00\n"} {
		out, err := f.Spill(background, "s", strings.NewReader(text))
		must(t, err)
		wantAll(t, out.Text, "5 bytes (converted from UTF-16")
		if got := f.grep(f.save(text), spill.Query{Pattern: "^Zoë$"}); got != "1:Zoë\n" {
			t.Errorf("got %q", got)
		}
	}
	if got, _ := f.readAll(f.save("\uFEFFkept")); got != "\uFEFFkept" {
		t.Errorf("UTF-8 must stay exact: got %q", got)
	}
}

func TestBinaryOutputThatStartsLikeUTF16IsStoredExactly(t *testing.T) {
	f := newFixture(t, spill.Options{})
	for name, output := range map[string]string{
		"compressed data": "\xff\xfe" + string(testtext.Noise(20_000, 1)),
		"quiet audio":     strings.Repeat("\xfe\xff\x00\x00\x01\x00\xff\xff", 2000),
		"UTF-32":          "\xff\xfe\x00\x00a\x00\x00\x00",
		"three bytes":     "\xff\xfe\x01",
	} {
		out, err := f.Spill(background, "s", iotest.OneByteReader(strings.NewReader(output)))
		must(t, err)
		if got, err := f.readAll(out.Ref.Locator); got != output || err != nil || strings.Contains(out.Text, "converted") {
			t.Errorf("%s: got %d bytes of %d, %v, and %.100q", name, len(got), len(output), err, out.Text)
		}
	}
	// One broken character does not make a log binary.
	log := strings.Repeat("o\x00k\x00\n\x00", 100)
	if got, _ := f.readAll(f.save("\xff\xfe\x00\xd8" + log)); got != "\uFFFD"+strings.Repeat("ok\n", 100) {
		t.Errorf("got %.100q", got)
	}
}

func TestACommandsOutputIsReadToItsEndBeforeAnyRequest(t *testing.T) {
	f := newFixture(t, spill.Options{Limits: spill.Limits{MaxBytes: chunk}})
	text := string(testtext.Log(3*chunk, 1)) + "panic: boom\n"
	for ns, want := range map[string]string{"s": "over the limit", "": "could not be saved"} {
		output := strings.NewReader(text)
		f.backend.TakeCounts()
		out, _ := f.SpillCommand(background, ns, output, spill.Command{Ending: func() (int, string) {
			if f.wantRequests("at the end of the output", memstore.Counts{}); output.Len() > 0 {
				t.Errorf("%d bytes were not read", output.Len())
			}
			return 2, "Exit status 2."
		}})
		wantAll(t, out.Text, fmt.Sprintf("[Exit status 2. Output of %d bytes", len(text)), want, "panic: boom")
		if out.Ref != nil {
			if got, err := f.readAll(out.Ref.Locator); got != text[:chunk] {
				t.Errorf("got %d bytes, %v", len(got), err)
			}
		}
	}
}

func TestSecretsAreMaskedBeforeSavingOnlyOnRequest(t *testing.T) {
	f := newFixture(t, spill.Options{})
	const text = "start\nDB_PASSWORD=hunter2hunter2\n"
	if got, _ := f.readAll(f.save(text)); got != text {
		t.Errorf("by default, got %q", got)
	}
	f.Store = f.WithRedaction()
	d, err := f.Draft(text)
	must(t, err)
	out, err := f.SpillCommand(background, "s", strings.NewReader(text), spill.Command{Ending: func() (int, string) { return 0, "" }})
	must(t, err)
	for _, loc := range []spill.Locator{f.save(text), d.Locator, out.Ref.Locator} {
		if got, err := f.readAll(loc); got != "start\nDB_PASSWORD=[REDACTED]\n" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestATurnDoesNotWaitOutAnOutage(t *testing.T) {
	f := newFixture(t, spill.Options{})
	f.backend.Before = func(ctx context.Context, call, _ string) error {
		if store.Patience(ctx) == 0 {
			t.Errorf("a %s would have made all its attempts", call)
		}
		return errcode.New(errcode.StoreUnavailable, "the store is down")
	}
	wantCode(t, f.SaveDrafts(background, "s", f.drafts(0, 3)...), errcode.StoreUnavailable)
	if got := f.Renew(background, f.as, f.drafts(0, 1)[0].Locator); got != nil {
		t.Errorf("what could not be checked was called unreadable: %q", got)
	}
}
