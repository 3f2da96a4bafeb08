package spill_test

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/spill"
)

func (f fixture) notice(text string) string {
	f.t.Helper()
	out, err := f.Spill(background, "s", strings.NewReader(text))
	must(f.t, err)
	wantShowable(f.t, out.Text, f.Limits().NoticeBytes)
	if stored, err := f.readAll(out.Ref.Locator); stored != text || err != nil {
		f.t.Fatalf("not stored exactly: %v", err)
	}
	return out.Text
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from\n%s", part, text)
		}
	}
}

func TestOutputAtTheThresholdIsUntouched(t *testing.T) {
	f := newFixture(t, spill.Options{})
	text := strings.Repeat("a\x00\xff\r\n", 10_000)
	fromString, err := f.OffloadString(background, "s", text)
	must(t, err)
	fromStream, err := f.Offload(background, "s", iotest.OneByteReader(strings.NewReader(text)))
	must(t, err)
	if want := (spill.Output{Text: text}); fromString != want || fromStream != want || f.backend.TakeCounts() != (memstore.Counts{}) {
		t.Error("it was changed, or the store was contacted")
	}

	fromString, err = f.OffloadString(background, "s", text+"!")
	must(t, err)
	fromStream, err = f.Offload(background, "s", strings.NewReader(text+"!"))
	must(t, err)
	if fromString.Text != fromStream.Text || *fromString.Ref != *fromStream.Ref || fromString.Ref.Bytes != 50_001 || fromString.Ref.Lines != 10_001 {
		t.Errorf("one byte more: got %+v and %+v", fromString.Ref, fromStream.Ref)
	}
	wantAll(t, fromString.Text, string(fromString.Ref.Locator), "50001 bytes", "10001 lines", "not all UTF-8")
}

func TestTwoOutputsOfOneCallAreTwoSpills(t *testing.T) {
	f := newFixture(t, spill.Options{})
	first, second := f.save("first result"), f.save("second result")
	if got, _ := f.readAll(first); got != "first result" || first == second {
		t.Errorf("the second replaced the first: %q", got)
	}
}

func TestPreviewShowsBothEnds(t *testing.T) {
	text := "go build ./...\n" + string(testtext.Log(4*chunk, 1)) + "panic: boom\n\tmain.go:7\n"
	wantAll(t, newFixture(t, spill.Options{}).notice(text), "go build ./...\n", "bytes not shown", ":panic: boom\n", ":\tmain.go:7\n")
	headOnly := newFixture(t, spill.Options{Limits: spill.Limits{HeadPercent: 100}}).notice(text)
	if strings.Contains(headOnly, "panic") || len(headOnly) < 3900 {
		t.Errorf("with only a head, got %d bytes:\n%s", len(headOnly), headOnly)
	}
}

func TestHeadPercentAsksForThePlainEnds(t *testing.T) {
	text := string(testtext.Log(40_000, 1)) + "error: boom\n" + string(testtext.Log(40_000, 2))
	wantAll(t, newFixture(t, spill.Options{}).notice(text), "error: boom")
	plain := newFixture(t, spill.Options{Limits: spill.Limits{HeadPercent: 25}}).notice(text)
	if at := strings.Index(plain, "[… "); strings.Contains(plain, "boom") || at < 900 || at > 1200 {
		t.Errorf("got\n%s", plain)
	}
}

func TestLimitsThatArePassedBackChangeNothing(t *testing.T) {
	text := string(testtext.Log(60_000, 1)) + "error: boom\n" + string(testtext.Log(60_000, 2))
	for _, limits := range []spill.Limits{{}, {Threshold: 2000, Redact: true}} {
		first := newFixture(t, spill.Options{Limits: limits})
		second := newFixture(t, spill.Options{Limits: first.Limits()})
		if second.Limits() != first.Limits() {
			t.Errorf("got %+v, want %+v", second.Limits(), first.Limits())
		}
		wantAll(t, second.notice(text), first.notice(text), "error: boom")
	}
}

func TestNoticeGivesACallThatReadsTheFailure(t *testing.T) {
	f := newFixture(t, spill.Options{})
	notice := f.notice(string(testtext.Log(40_000, 1)) + "error: boom\n" + string(testtext.Log(40_000, 2)))
	call := regexp.MustCompile(`call (\w+) (\{.*\})`).FindStringSubmatch(notice)
	reply, err := f.call(call[1], call[2])
	must(t, err)
	wantAll(t, reply, "]\nerror: boom\n")
}

func TestNoticeNamesToolsAsTheModelKnowsThem(t *testing.T) {
	f := newFixture(t, spill.Options{})
	table := string(testtext.Table(60_000, 1))
	wantAll(t, f.notice(table), `If you have query_spill`, `"query":"select(.order == 1)","format":"csv"}`)
	f.Store = f.WithToolNames(spill.ToolNames{Read: "page", Grep: "find", Query: "ask"})
	renamed := f.notice(table) + f.notice(string(testtext.Log(60_000, 1)))
	wantAll(t, renamed, "If you have ask", "page and find", "call page {", "call find ")
	if strings.Contains(renamed, "_spill") {
		t.Errorf("got\n%s", renamed)
	}
}

func TestOneLongLineOfJSON(t *testing.T) {
	f := newFixture(t, spill.Options{})
	text := `{"first":"` + strings.Repeat("图🚲", 8000) + `","needle":1,"more":"` + strings.Repeat("图🚲", 8000) + `","last":true}`
	notice := f.notice(text)
	wantAll(t, notice, `{"first":"图🚲`, `图🚲","last":true}`)
	reply, err := f.call("grep_spill", fmt.Sprintf(`{"locator":%q,"pattern":"needle"}`, f.save(text)))
	must(t, err)
	wantAll(t, reply, `图🚲","needle":1,"more":"图🚲`, "from offset 55")
	if strings.Contains(notice+reply, "\uFFFD") {
		t.Errorf("a character was split:\n%s\n%s", notice, reply)
	}
}

func TestPreviewSpendsNothingOnColoursAndRedraws(t *testing.T) {
	var plain, decorated strings.Builder
	decorated.WriteString("\uFEFF")
	for i := range 3000 {
		fmt.Fprintf(&plain, "step %d done\n", i)
		fmt.Fprintf(&decorated, "\x1b]0;title\x07 10%%\r\x1b[K 90%%\r\x1b[1;32mstep %d\x1b(B\x1b[m done\r\x1b[K\r\n", i)
	}
	f := newFixture(t, spill.Options{})
	want, got := f.notice(plain.String()), f.notice(decorated.String())
	wantAll(t, got, "]\n1:step 0 done\n2:step 1 done\n", "step 2999 done\n")
	if strings.ContainsAny(got, "\x1b\r%") || strings.Count(got, "done") < strings.Count(want, "done")-6 {
		t.Errorf("got\n%s", got)
	}
}

func TestNoticeAndRepliesFitAnyBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		budget := rapid.IntRange(1024, 1500).Draw(t, "budget")
		f := newFixture(t, spill.Options{Limits: spill.Limits{Threshold: budget, HeadPercent: max(0, rapid.IntRange(-50, 100).Draw(t, "head"))}})
		ns := strings.Repeat("n", rapid.SampledFrom([]int{1, 128}).Draw(t, "namespace"))
		f.as = scope(t, ns)
		text := awkward(t, 9) + strings.Repeat(awkward(t, 12), rapid.IntRange(0, 400).Draw(t, "repeats")) + awkward(t, 9)
		out, err := f.Spill(background, ns, strings.NewReader(text))
		must(t, err)
		wantShowable(t, out.Text, budget)
		for tool, arguments := range map[string]string{"read_spill": `"line":2`, "grep_spill": `"pattern":"a|图|.$","context":2`} {
			_, err := f.call(tool, fmt.Sprintf(`{"locator":%q,%s}`, out.Ref.Locator, arguments)) // which checks the budget
			must(t, err)
		}
	})
}

var readOn = regexp.MustCompile(`\n\[(The line goes on\. )?To read on, call (\w+) (\{.*?\}).*\]$`)

func TestModelReadsEverythingFromTheNoticeAlone(t *testing.T) {
	f := newFixture(t, spill.Options{})
	text := string(testtext.Log(40_000, 1)) + strings.Repeat("🚲", 10_000) + "\n" + string(testtext.Log(20_000, 2))
	reply := f.notice(text)
	seen := regexp.MustCompile(`(?m)^\d+:`).ReplaceAllString(reply[strings.Index(reply, "\n")+1:strings.Index(reply, "[… ")], "")
	for call := readOn.FindStringSubmatch(reply); call != nil; {
		reply, err := f.call(call[2], call[3])
		must(t, err)
		if again, err := f.OffloadString(background, "s", reply); again.Ref != nil || err != nil {
			t.Fatal("a page was spilled in its turn")
		}
		seen += reply[strings.Index(reply, "\n")+1 : strings.LastIndex(reply, "\n")]
		if call = readOn.FindStringSubmatch(reply); call == nil || call[1] == "" {
			seen += "\n"
		}
	}
	if seen != text {
		t.Errorf("saw %d bytes of %d", len(seen), len(text))
	}
}

func TestFailedOffloadStillGivesAPreview(t *testing.T) {
	text := "first line\n" + string(testtext.Log(100_000, 1)) + "last line\n"
	check := func(out spill.Output, err error, want errcode.Code, parts ...string) {
		t.Helper()
		wantCode(t, err, want)
		wantShowable(t, out.Text, 4096)
		wantAll(t, out.Text, append(parts, "first line", "was not kept", string(want))...)
		if out.Ref != nil || strings.Contains(out.Text, "spill://") || strings.Contains(out.Text, "secret") {
			t.Errorf("got %+v", out)
		}
	}
	f := newFixture(t, spill.Options{})
	f.backend.Before = func(context.Context, string, string) error {
		return errcode.Wrap(errcode.StoreUnavailable, io.ErrClosedPipe, "secret")
	}
	out, err := f.OffloadString(background, "s", text)
	check(out, err, errcode.StoreUnavailable, "last line")
	out, err = f.OffloadString(background, "not valid", text)
	check(out, err, errcode.SpillBadRequest, "last line")
	ended, end := context.WithCancelCause(background)
	end(errcode.New(errcode.StoreUnavailable, "the store took too long"))
	out, err = f.OffloadString(ended, "s", text)
	check(out, err, errcode.StoreUnavailable, "last line")
	out, err = f.Offload(background, "s", io.MultiReader(strings.NewReader("first line\n"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	check(out, err, errcode.SpillBadRequest, "at least")
	out, err = f.node(spill.Options{Limits: spill.Limits{MaxBytes: 1 << 20}}).Offload(background, "s", endless{[]byte(text)})
	check(out, err, errcode.SpillTooLarge, "at least")
}
