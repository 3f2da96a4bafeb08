package spill_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/spill"
)

type arguments = map[string]any

// ask returns a tool's reply to a call that must succeed.
func (f fixture) ask(tool string, args arguments) string {
	f.t.Helper()
	encoded, err := json.Marshal(args)
	must(f.t, err)
	reply, err := f.call(tool, string(encoded))
	must(f.t, err)
	return reply
}

var cursor = regexp.MustCompile(`"offset":(\d+)[.}]\]$`)

// askOn returns the replies to a call and to each that its cursors lead to.
func (f fixture) askOn(tool string, args arguments) []string {
	f.t.Helper()
	replies := []string{f.ask(tool, args)}
	for args = maps.Clone(args); ; {
		next := cursor.FindStringSubmatch(replies[len(replies)-1])
		if next == nil {
			return replies
		}
		if args["offset"] == next[1] {
			f.t.Fatalf("the cursor stays at %s", next[1])
		}
		args["offset"] = next[1]
		replies = append(replies, f.ask(tool, args))
	}
}

func TestEveryOccurrenceInOneLineIsShown(t *testing.T) {
	f := newFixture(t, spill.Options{})
	var text strings.Builder
	for i := range 25 {
		fmt.Fprintf(&text, `{"id":%d,"status":"failed"},%s`, i, strings.Repeat(`{"status":"ok"},`, 7000))
	}
	loc := f.save(text.String())
	reply := f.ask("grep_spill", arguments{"locator": loc, "pattern": "failed"})
	for i := range 25 {
		if !strings.Contains(reply, fmt.Sprintf(`"id":%d,"status":"failed"`, i)) {
			t.Errorf("item %d is missing", i)
		}
	}
	if !strings.HasSuffix(reply, "[Matching lines: 1. Occurrences in them: 25. There are no more.]") || len(reply) > 4096 {
		t.Errorf("got %d bytes:\n%s", len(reply), reply)
	}
	if reply := f.ask("grep_spill", arguments{"locator": loc, "pattern": "failed", "last": 1}); !strings.Contains(reply, `"id":24,`) || !strings.Contains(reply, "not shown: 24") {
		t.Errorf("the last is %s", reply)
	}
	if result, err := f.Search(background, f.as, loc, spill.Query{Pattern: "failed"}); err != nil || result.Occurrences != 25 {
		t.Errorf("by default, got %+v, %v", result, err)
	}
}

func TestToolCursorsLoseNoOccurrence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		var want []string
		text.WriteString(nearEdge(t))
		for range rapid.IntRange(1, 60).Draw(t, "matches") {
			gaps := []string{" ", "\n", "\r", "\r\n", " xK0; ", " \x1b[1m", strings.Repeat("图 ", 100), strings.Repeat("\xff ", 700), strings.Repeat("\x1b[0m ", 1500)}
			text.WriteString(rapid.SampledFrom(gaps).Draw(t, "gap"))
			want = append(want, fmt.Sprintf("K%d;", len(want)+1))
			fmt.Fprintf(&text, "K%s%d;", rapid.SampledFrom([]string{"", "\x1b[31m"}).Draw(t, "colour"), len(want))
		}
		f := newFixture(t, spill.Options{Limits: spill.Limits{PageBytes: rapid.SampledFrom([]int{1024, 3000, 0}).Draw(t, "page")}})
		args := arguments{
			"locator": f.save(text.String()), "pattern": `\bK\d+;`, "only_matching": rapid.Bool().Draw(t, "only"),
			"max_matches": rapid.SampledFrom([]int{0, 7}).Draw(t, "most"), "context": rapid.IntRange(0, 1).Draw(t, "context"),
		}
		replies := strings.Join(f.askOn("grep_spill", args), "\n")
		got := regexp.MustCompile(`K[1-9]\d*;`).FindAllString(replies, -1)
		if args["only_matching"] == true && (!slices.Equal(got, want) || strings.Contains(replies, "K0")) || strings.Contains(replies, "\x1b") ||
			slices.ContainsFunc(want, func(match string) bool { return !slices.Contains(got, match) }) {
			t.Fatalf("want %v in\n%s", want, replies)
		}
	})
}

func TestLinesMatchAsStoredOrAsShown(t *testing.T) {
	f := newFixture(t, spill.Options{})
	for _, c := range []struct{ text, pattern, want string }{
		{"ok\n\x1b[2m Tests \x1b[22m \x1b[31m2 failed\x1b[39m\nok\n", "Tests +2 failed", "2: Tests  2 failed\n"},
		{"ok\n\x1b[1m\x1b[91merror\x1b[0m: x\r\nok\n", "^error: x$", "2:error: x\n"},
		{"\x1b[91merror\x1b[0m\n", `\[91m`, "1:error\n"},
		{"\uFEFFerror\n", "^error", "1:error\n"},
		{"ok\nok\n\uFEFFerror\n", "^error", "3:error\n"},
		{"step 1\rerror: disk full\rstep 2\r", "^error", "1:[part from offset 7] error: disk full\n"},
		{"a\n10%\r\x1b[Kdone\nb\n", "^done", "2:[part from offset 6] done\n"},
		{`{"log":"ok\nERROR x"}`, `\bERROR`, "1:"},
		{"ok\n" + `{"log":"ok\r\nERROR x\n"}` + "\nok\n", `^ERROR x$`, "2:"},
		{"ok\n" + `{"name":"Zo\u00eb \ud83d\udeb2"}` + "\nok\n", "Zoë 🚲", "2:"},
		{`{"log":"\u001b[31mERROR\u001b[0m: a\/b \"c\""}`, `\bERROR: a/b "c"`, "1:"},
		{`{"path":"C:\\new"}`, `\bew`, "[No line matches.]"},
		{"Zoëy\nto Zoë, then\n", `\bZoë\b`, "2:"},
		{"котёл\nкот спит\n", `\bкот\b`, "2:"},
		{"Zoëy\nto Zoë, then\n", `to .*ë\b|x`, "2:"},
		{"caféine\nun café\n", `\bcafé\b|thé`, "2:"},
		{`C:\new`, `\bew`, "[No line matches.]"},
		{"a\r\n\x1b[0mb\r\r\n", "^$", "[No line matches.]"},
		{strings.Repeat("ok\n", chunk) + "\xb4\xed\xce\xf3\n", "错误", "[No line matches. The output is not all UTF-8"},
		{strings.Repeat("正确\n", chunk), "错误", "[No line matches.]"},
	} {
		if got := f.ask("grep_spill", arguments{"locator": f.save(c.text), "pattern": c.pattern}); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s in %.60q: got %q, want %q", c.pattern, c.text, got, c.want)
		}
	}
}

func TestPagesForAModelSpendNothingOnEscapes(t *testing.T) {
	f := newFixture(t, spill.Options{})
	for _, escapes := range []int{1, 30} {
		unit := strings.Repeat("\x1b[31m", escapes) + "图 word"
		for _, text := range []string{strings.Repeat(unit+"\n", 400), strings.Repeat(unit, 400)} {
			loc, want, got := f.save(text), strings.ReplaceAll(text, "\x1b[31m", ""), ""
			for page := (spill.Page{}); !page.EOF; got += page.Text {
				page = f.page(loc, spill.PageRequest{Offset: page.NextOffset, MaxBytes: 500, ForModel: true})
				if len(page.Text) > 500 || escapes == 1 && len(page.Text) < 490 && !page.EOF {
					t.Fatalf("a page of %d bytes", len(page.Text))
				}
			}
			tail := f.page(loc, spill.PageRequest{Tail: 999, MaxBytes: 500, ForModel: true})
			if got != want || !strings.HasSuffix(want, tail.Text) || tail.Text == "" || !tail.Cut {
				t.Errorf("got %.200q, and the tail %+v", got, tail)
			}
		}
	}
	if reply := f.ask("read_spill", arguments{"locator": f.save("\x1b[31mred\x1b[0m")}); !strings.Contains(reply, "]\nred\n[End") {
		t.Errorf("got %q", reply)
	}
}

func TestShortMatchesFillThePage(t *testing.T) {
	f := newFixture(t, spill.Options{})
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&text, i+1)
	}
	if reply := f.ask("grep_spill", arguments{"locator": f.save(text.String()), "pattern": "1", "max_matches": 10_000}); len(reply) < 15<<10 {
		t.Errorf("got %d bytes", len(reply))
	}
}

func TestContextThatDoesNotFitIsMentioned(t *testing.T) {
	f := newFixture(t, spill.Options{Limits: spill.Limits{PageBytes: 1024}})
	filler := strings.Repeat("filler\n", 500)
	loc := f.save(filler + "needle\n" + filler)
	for _, side := range []string{"before", "after"} {
		if reply := f.ask("grep_spill", arguments{"locator": loc, "pattern": "needle", side: 400}); !strings.Contains(reply, "context did not fit") {
			t.Errorf("%s: got %s", side, reply)
		}
	}
}

func TestTallySaysWhenItsMemoryRanOut(t *testing.T) {
	f := newFixture(t, spill.Options{})
	var text strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&text, i)
	}
	tally, err := f.Tally(background, f.as, f.save(text.String()+"7 7\n"), spill.Query{Pattern: `\d+`, MaxBytes: 200})
	want := spill.TallyValue{Text: "7", Count: 3, FirstLine: 8, LastLine: 50_001}
	if err != nil || len(tally.Values) != 3 || tally.Values[0] != want || tally.Untallied == 0 || tally.Distinct+tally.Untallied != 50_000 || !tally.EOF {
		t.Errorf("got %+v, %v", tally, err)
	}
}

// lateContext passes its deadline after it has been asked about it so many times.
type lateContext struct {
	context.Context
	left atomic.Int64
}

func (c *lateContext) Err() error {
	if c.left.Add(-1) < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func expiringAfter(checks int64) *lateContext {
	ctx := &lateContext{Context: background}
	ctx.left.Store(checks)
	return ctx
}

func TestSearchOutOfTimeKeepsItsMatchesAndGivesACursor(t *testing.T) {
	f := newFixture(t, spill.Options{})
	const matches = 24
	loc := f.save(strings.Repeat("needle\n"+strings.Repeat("hay\n", chunk/8), matches))
	f.page(loc, spill.PageRequest{}) // caches the index
	partial := 0
	for checks := int64(0); checks < 150; checks += 17 {
		q := spill.Query{Pattern: "needle"}
		result, err := f.Search(expiringAfter(checks), f.as, loc, q)
		if err != nil && (result.Matches > 0 || !errors.Is(err, context.DeadlineExceeded)) {
			t.Fatalf("got %+v, %v", result, err)
		}
		if result.TimedOut && result.Matches > 0 {
			partial++
		}
		tally, _ := f.Tally(expiringAfter(checks), f.as, loc, q)
		for found, offset := range map[*int64]int64{&result.Matches: result.NextOffset, &tally.Occurrences: tally.NextOffset} {
			if rest, err := f.Count(background, f.as, loc, spill.Query{Pattern: "needle", Offset: offset}); *found+rest != matches || err != nil {
				t.Fatalf("%d matches before offset %d and %d after it; %v", *found, offset, rest, err)
			}
		}
	}
	if partial == 0 {
		t.Error("no search returned the matches that it had found")
	}
}

func TestMatchesInJSONStringsAddToThoseAsStored(t *testing.T) {
	f := newFixture(t, spill.Options{})
	loc := f.save(`{"a":"ERROR 1\nERROR 2 Zo\u00eb\tERROR 3"} ERROR 4`)
	for pattern, want := range map[string]string{
		`\bERROR \d`: "1:ERROR 1\n1:ERROR 2\n1:ERROR 3\n1:ERROR 4\n",
		`^\S+`:       `1:{"a":"ERROR` + "\n",
		`Zoë`:        `1:Zo\u00eb` + "\n",
		`1.*2`:       `1:1\nERROR 2` + "\n",
	} {
		if got := f.grep(loc, spill.Query{Pattern: pattern, OnlyMatching: true}); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}
