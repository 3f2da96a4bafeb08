package spill_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
)

func TestSearchingASessionShowsEachMatchOnceUnderItsLocator(t *testing.T) {
	next := regexp.MustCompile(`"cursor":"(.*)"`)
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, spill.Options{Limits: spill.Limits{PageBytes: rapid.SampledFrom([]int{1024, 3000, 0}).Draw(t, "page")}})
		sessions := []string{"s", strings.Repeat("parent", 20), "stranger"}
		f.as = scope(t, sessions[0], sessions[1])
		var want, got []string
		for i := range rapid.IntRange(0, 12).Draw(t, "spills") {
			text, matches := fmt.Sprintln("spill", i), []string(nil)
			for j := range rapid.SampledFrom([]int{0, 1, 40}).Draw(t, "matches") {
				matches = append(matches, fmt.Sprintf("%d:needle %d", 2*j+2, j))
				text += fmt.Sprintf("needle %d\nhay \xff\n", j)
			}
			ns := rapid.SampledFrom(sessions).Draw(t, "session")
			ref, err := f.Save(background, ns, strings.NewReader(text))
			must(t, err)
			f.backend.Age(time.Minute)
			for _, match := range slices.Backward(matches) {
				if ns != "stranger" {
					want = slices.Insert(want, 0, string(ref.Locator)+" "+match)
				}
			}
		}
		args := arguments{"pattern": "needle", "max_matches": rapid.SampledFrom([]int{0, 1, 40}).Draw(t, "most"), "context": rapid.IntRange(0, 1).Draw(t, "context")}
		for cursor := []string{"", ""}; cursor != nil; {
			args["cursor"] = cursor[1]
			reply, locator := f.ask("grep_spill", args), ""
			for line := range strings.SplitSeq(reply, "\n") {
				if strings.HasPrefix(line, "spill://") {
					locator = line
				} else if strings.Contains(line, ":needle") {
					got = append(got, locator+" "+line)
				}
			}
			cursor = next.FindStringSubmatch(reply)
			f.save(fmt.Sprint("saved between two pages ", len(got)))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestSearchingASessionOverlapsItsRequestsAndKeepsItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, spill.Options{})
		must(t, f.SaveDrafts(background, "s", f.drafts(0, 500)...))
		must(t, f.SaveDrafts(background, "fork", f.drafts(0, 10)...))
		f.as = scope(t, "fork", "s")
		f.backend.Before = func(ctx context.Context, _, _ string) error {
			time.Sleep(20 * time.Millisecond)
			return ctx.Err()
		}
		q, began := spill.Query{Pattern: "result .*7$"}, time.Now()
		result, err := f.SearchAll(background, f.as, q, "")
		if took := time.Since(began); err != nil || result.Matches != 50 || result.Searched != 500 || result.Cursor != "" || took > 200*time.Millisecond {
			t.Errorf("after %v: got %+v, %v", took, result, err)
		}

		var matches, calls int64
		for result = (spill.SessionResult{}); calls == 0 || result.TimedOut; calls++ {
			ctx, cancel := context.WithTimeout(background, 70*time.Millisecond)
			result, err = f.SearchAll(ctx, f.as, q, result.Cursor)
			cancel()
			must(t, err)
			matches += result.Matches
		}
		if matches != 50 || calls < 2 {
			t.Errorf("got %d matches in %d calls", matches, calls)
		}
	})
}

func TestSearchingASessionNamesWhatIsDamaged(t *testing.T) {
	f := newFixture(t, spill.Options{})
	damaged := f.save("needle 1")
	f.backend.Set(f.backend.Keys()[0], []byte("junk"))
	f.save("needle 2")
	result, err := f.SearchAll(background, f.as, spill.Query{Pattern: "needle"}, "")
	if err != nil || result.Matches != 1 || !slices.Equal(result.Damaged, []spill.Locator{damaged}) {
		t.Errorf("got %+v, %v", result, err)
	}
	_, err = f.SearchAll(background, f.as, spill.Query{Pattern: "needle"}, "made up")
	wantCode(t, err, errcode.SpillBadRequest)
}
