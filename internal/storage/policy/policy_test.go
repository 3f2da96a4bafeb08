package policy

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/store"
)

func TestSaveReplacesEvenAnUnreadablePolicy(t *testing.T) {
	var b memstore.Backend
	for _, stored := range []string{"", "null", `{"attachmentDays":30}`, `{"attachmentDays":-1,"spillDays":1}`, `{"attachmentDays":1e9,"spillDays":1}`,
		`{"attachmentDays":9,"spillDays":9,"tenants":{"acme":{"atachmentDays":1,"spillDays":1}}}`,
		`{"attachmentDays":9,"spillDays":9,"tenants":{"acme":null}}`,
		`{"attachmentDays":9,"spillDays":9,"tenants":{"Acme":{"attachmentDays":1,"spillDays":1}}}`,
	} {
		b.Set(layout.PolicyKey, []byte(stored))
		if _, err := Load(t.Context(), &b); !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("%s: got %v", stored, err)
		}
		if err := Save(t.Context(), &b, Policy{AttachmentDays: 7}); err != nil || string(b.Data(layout.PolicyKey)) != `{"attachmentDays":7,"spillDays":0}` {
			t.Errorf("got %s and %v", b.Data(layout.PolicyKey), err)
		}
	}
}

func TestPolicySavedByAnEditor(t *testing.T) {
	if got, err := parse([]byte("\uFEFF{\r\n \"spillDays\": 2,\r\n \"attachmentDays\": 1\r\n}\r\n"), time.Now()); got.For(Everyone) != (Ages{1, 2}) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestPolicyThatNeverReadsTheSameIsAnOutage(t *testing.T) {
	var b memstore.Backend
	days := 0
	b.Before = func(context.Context, string, string) error {
		days++
		b.Set(layout.PolicyKey, fmt.Appendf(nil, `{"attachmentDays":%d,"spillDays":1}`, days))
		return nil
	}
	if p, err := Load(t.Context(), &b); !errors.Is(err, errcode.StoreUnavailable) {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestCacheRemembersAPolicyButNotItsAbsence(t *testing.T) {
	var b memstore.Backend
	now := time.Now()
	c := NewCache(&b, func() time.Time { return now })
	want := func(when string, days time.Duration) {
		t.Helper()
		if got, err := c.Current(t.Context()); got.MaxAge(layout.Key{Area: layout.Spills}) != days*Day || err != nil {
			t.Errorf("%s: got %v, %v", when, got, err)
		}
	}
	want("with none", 30)
	b.Set(layout.PolicyKey, []byte(`{"attachmentDays":1,"spillDays":9}`))
	want("once stored", 9)
	b.Set(layout.PolicyKey, []byte(`{"attachmentDays":1,"spillDays":4}`))
	want("just after a change", 9)
	now = now.Add(cacheFor)
	want("minutes later", 4)
	now = now.Add(cacheFor)
	if err := b.Delete(t.Context(), layout.PolicyKey); err != nil {
		t.Fatal(err)
	}
	want("once it is deleted", 4)
}

func TestTheShortestAgeThatReachesATenantCounts(t *testing.T) {
	p := Policy{0, 30, map[Group]Ages{"acme": {7, 60}, "f*": {90, 0}, "free-*": {20, 20}, "free-x": {25, 3}}}
	for g, want := range map[Group]Ages{
		Everyone: {0, 30}, "acme": {7, 30}, "acme2": {0, 30}, "acme*": {0, 30}, "acm": {0, 30}, "f": {90, 30}, "free": {90, 30},
		"free-": {20, 20}, "free-y": {20, 20}, "free-x": {20, 3}, "free-x*": {20, 20},
	} {
		if got := p.For(g); got != want {
			t.Errorf("%s: got %v, want %v", g, got, want)
		}
	}
}

func TestTheLargestPolicyFitsWhatOlderReleasesRead(t *testing.T) {
	var b memstore.Backend
	p := Policy{MaxDays, MaxDays, nil}
	for n := range MaxGroups {
		p = p.With(Group(fmt.Sprintf("%063d*", n)), Ages{MaxDays, MaxDays})
	}
	if err := Save(t.Context(), &b, p); err != nil || len(b.Data(layout.PolicyKey)) > 60<<10 {
		t.Errorf("%d bytes, %v", len(b.Data(layout.PolicyKey)), err)
	}
	if err := Save(t.Context(), &b, p.With("one-more", Ages{1, 1})); !errors.Is(err, errcode.StoreMisconfigured) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestOnlyALongerAgeMakesWritersCopyWhatTheyUse(t *testing.T) {
	var b memstore.Backend
	p := Policy{365, 365, nil}
	young := func(g Group, ages Ages, tenant layout.Tenant) bool {
		p = p.With(g, ages)
		err := Save(t.Context(), &b, p)
		terms, loadErr := NewCache(&b, time.Now).Current(t.Context())
		if err := errors.Join(err, loadErr); err != nil {
			t.Fatal(err)
		}
		return terms.Young(store.Info{Key: tenant.Spill("s", layout.Digest{}), Modified: time.Now().Add(-2 * Day)}, time.Now())
	}
	young(Everyone, Ages{365, 365}, "other")
	b.Age(3 * Day)
	if !young("acme", Ages{7, 7}, "other") || !young("beta", Ages{7, 7}, "other") {
		t.Error("a new customer's age has everyone's content copied")
	}
	if young("acme", Ages{7, 7}, "acme") {
		t.Error("two days count as young under an age of seven")
	}
	if young("acme", Ages{90, 90}, "acme") || young("beta", Ages{3, 3}, "acme") {
		t.Error("content is relied on while the shorter age may still act")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"attachmentDays":30,"spillDays":0}`))
	f.Add([]byte(`{"attachmentDays":9,"spillDays":0,"tenants":{"a*":{"attachmentDays":1,"spillDays":1}}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := parse(data, time.Now()); err == nil && min(p.For("a").AttachmentDays, p.For("a").SpillDays) < 0 {
			t.Errorf("got %+v", p)
		}
	})
}
