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
)

func TestSaveReplacesEvenAnUnreadablePolicy(t *testing.T) {
	var b memstore.Backend
	for _, stored := range []string{"", "null", `{"attachmentDays":30}`, `{"attachmentDays":-1,"spillDays":1}`, `{"attachmentDays":1e9,"spillDays":1}`} {
		b.Set(layout.PolicyKey, []byte(stored))
		if _, err := Load(t.Context(), &b); !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("%s: got %v", stored, err)
		}
		if err := Save(t.Context(), &b, Policy{7, 0}); err != nil || string(b.Data(layout.PolicyKey)) != `{"attachmentDays":7,"spillDays":0}` {
			t.Errorf("got %s and %v", b.Data(layout.PolicyKey), err)
		}
	}
}

func TestPolicySavedByAnEditor(t *testing.T) {
	if got, err := parse([]byte("\uFEFF{\r\n \"spillDays\": 2,\r\n \"attachmentDays\": 1\r\n}\r\n")); got != (Policy{1, 2}) || err != nil {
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
	c := NewCache(&b, layout.Spills, func() time.Time { return now })
	want := func(when string, days time.Duration) {
		t.Helper()
		if got, err := c.Current(t.Context()); got.maxAge != days*Day || err != nil {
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
	want("while it is being replaced", 4)
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"attachmentDays":30,"spillDays":0}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := parse(data); err == nil && min(p.MaxAge(layout.Attachments), p.MaxAge(layout.Spills)) < 0 {
			t.Errorf("got %+v", p)
		}
	})
}
