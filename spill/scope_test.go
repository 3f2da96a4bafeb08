package spill_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
)

func TestSubagentReadsItsParentButNotItsSibling(t *testing.T) {
	f := newFixture(t, spill.Options{})
	parents := f.save("the parent's")
	sibling, err := f.Save(background, "sibling", strings.NewReader("the sibling's"))
	must(t, err)
	f.as, err = f.as.Fork("child")
	must(t, err)
	if got, err := f.readAll(parents); got != "the parent's" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = f.Erase(background, f.as, parents)
	wantCode(t, err, errcode.SpillForbidden)

	f.backend.TakeCounts()
	_, readErr := f.readAll(sibling.Locator)
	_, pageErr := f.Page(background, f.as, sibling.Locator, spill.PageRequest{})
	_, searchErr := f.Search(background, f.as, sibling.Locator, spill.Query{})
	for _, err := range []error{readErr, pageErr, searchErr} {
		wantCode(t, err, errcode.SpillForbidden)
	}
	if counts := f.backend.TakeCounts(); counts.BytesRead > 0 {
		t.Errorf("a forbidden read fetched something: %+v", counts)
	}
}

func TestSessionListsItsOwnAndItsAncestorsSpills(t *testing.T) {
	f := newFixture(t, spill.Options{})
	older := f.save("older")
	f.backend.Age(10 * 24 * time.Hour)
	must(t, f.Keep(background, f.as, older)) // a copy, which must not be listed again
	f.backend.Age(time.Hour)
	newer, err := f.Save(background, "child", strings.NewReader("newer"))
	must(t, err)
	f.backend.Age(time.Hour)
	other, err := f.Save(background, "other", strings.NewReader("other"))
	must(t, err)

	locators := func(entries []spill.Entry, err error) (locs []spill.Locator) {
		must(t, err)
		for _, e := range entries {
			locs = append(locs, e.Locator)
		}
		return locs
	}
	if got := locators(f.List(background, scope(t, "child", "s", "s"))); !slices.Equal(got, []spill.Locator{newer.Locator, older}) {
		t.Errorf("List: got %q", got)
	}
	if got := locators(f.List(background, spill.Scope{})); got != nil {
		t.Errorf("the zero scope: got %q", got)
	}
	if got := locators(f.ListAll(background)); !slices.Equal(got, []spill.Locator{other.Locator, newer.Locator, older}) {
		t.Errorf("ListAll: got %q", got)
	}
	if removed, err := f.EraseSession(background, "s"); removed.Objects != 2 || err != nil {
		t.Errorf("EraseSession: got %+v, %v", removed, err)
	}
	if got := locators(f.ListAll(background)); !slices.Equal(got, []spill.Locator{other.Locator, newer.Locator}) {
		t.Errorf("after EraseSession: got %q", got)
	}
}

func FuzzNamespace(f *testing.F) {
	for _, id := range []string{"", "build-42", "agent:main:7", "a@example.com", "../x", strings.Repeat("a", 129), "a\n"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		ns := spill.Namespace(id)
		if _, err := spill.NewScope(ns); (err != nil) != (id == "") {
			t.Errorf("%q: got %v", id, err)
		}
		if ns != id && spill.Namespace(ns) == ns {
			t.Errorf("%q and %q collide", id, ns)
		}
	})
}

func FuzzParseLocator(f *testing.F) {
	digits := strings.Repeat("ab", 32)
	for _, s := range []string{"spill://s/" + digits, "spill://s/" + strings.ToUpper(digits), "SPILL://s/" + digits, "spill://../" + digits,
		"spill://s/" + digits + "\n", "spill://a/b/" + digits, "spill:///" + digits, "s/" + digits, ""} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		loc, err := spill.ParseLocator(s)
		if err != nil {
			wantCode(t, err, errcode.SpillBadLocator)
			return
		}
		if loc.Namespace() != spill.Own {
			scope(t, loc.Namespace())
		}
		id, ok := strings.CutPrefix(s, "spill://"+loc.Namespace()+"/")
		if !ok || len(id) != 64 || strings.Trim(id, "0123456789abcdef") != "" {
			t.Errorf("accepted %q", s)
		}
	})
}

func TestFindLocators(t *testing.T) {
	a, b := "spill://s/"+strings.Repeat("ab", 32), "spill://build-4.2/"+strings.Repeat("01", 32)
	for text, want := range map[string][]spill.Locator{
		"see " + b + ", (" + a + "). Again: " + b:        {spill.Locator(b), spill.Locator(a)},
		`{"locator":"` + a + `"}`:                        {spill.Locator(a)},
		"spill://" + a:                                   {spill.Locator(a)},
		a + "0 " + a[:len(a)-1] + " spill://./" + a[10:]: nil,
	} {
		if got := spill.FindLocators(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func FuzzFindLocators(f *testing.F) {
	f.Add("see spill://s/" + strings.Repeat("ab", 32) + ".")
	f.Fuzz(func(t *testing.T, text string) {
		for _, loc := range spill.FindLocators(text) {
			if loc.Namespace() == "" || !strings.Contains(text, string(loc)) {
				t.Errorf("found %q", loc)
			}
		}
	})
}
