package objects_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/objects"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/store"
)

var (
	data = []byte("content")
	sum  = sha256.Sum256(data)
	base = layout.Tenant("default").Attachment(sum)
)

type fixture struct {
	*memstore.Backend
	objects *objects.Store
}

func newFixture() fixture {
	b := new(memstore.Backend)
	return fixture{b, objects.New(b, layout.Attachments, time.Now, nil)}
}

func (f fixture) publish(ctx context.Context) error {
	return f.objects.Publish(ctx, objects.Content{
		Base: base,
		Check: func(ctx context.Context, b store.Backend, key string) error {
			return objects.CheckDigest(ctx, b, key, sum)
		},
		Write: func(_ context.Context, put objects.Put) error { return put(store.BytesBody(data)) },
	})
}

func (f fixture) fetch(ctx context.Context) error {
	return f.objects.Fetch(ctx, base, func(key string) error { return objects.CheckDigest(ctx, f, key, sum) })
}

func TestWhatPublishWrites(t *testing.T) {
	const marker, sound, damaged = ".gone-ff", "content", "damage"
	for name, c := range map[string]struct {
		stored map[string]string // by what follows the base key
		days   float64           // how old they are
		policy string
		want   string
	}{
		"nothing there":                 {want: "base"},
		"only a stranger's file":        {stored: map[string]string{".bak": sound}, want: "copy"},
		"young and sound":               {stored: map[string]string{"": sound}, days: 7.4},
		"a quarter of the age":          {stored: map[string]string{"": sound}, days: 7.6, want: "copy"},
		"young but damaged":             {stored: map[string]string{"": damaged}, want: "copy"},
		"young but marked":              {stored: map[string]string{"": sound, marker: ""}, want: "copy"},
		"only a marker":                 {stored: map[string]string{marker: ""}, want: "copy"},
		"a young copy beside a marker":  {stored: map[string]string{".01": sound, marker: ""}},
		"a young copy with its marker":  {stored: map[string]string{".ff": sound, marker: ""}, want: "copy"},
		"only a young renewal":          {stored: map[string]string{"." + strings.Repeat("0", 30): sound}, want: "copy"},
		"a sound copy beside a damaged": {stored: map[string]string{"": damaged, ".01": sound}},
		"old for a short policy":        {stored: map[string]string{"": sound}, days: 1, policy: `{"attachmentDays":2,"spillDays":99}`, want: "copy"},
		"kept for ever":                 {stored: map[string]string{"": sound}, days: 999, policy: `{"attachmentDays":0,"spillDays":1}`},
	} {
		f := newFixture()
		for suffix, content := range c.stored {
			f.Set(base+suffix, []byte(content))
		}
		if c.policy != "" {
			f.Set(layout.PolicyKey, []byte(c.policy))
		}
		f.Age(time.Duration(c.days * float64(policy.Day)))
		got := ""
		f.Before = func(_ context.Context, call, key string) error {
			if parsed, _ := layout.Parse(key); call == "create" {
				got += map[layout.Role]string{layout.Base: "base", layout.Copy: "copy"}[parsed.Role]
			}
			return nil
		}
		if err := f.publish(t.Context()); err != nil || got != c.want {
			t.Errorf("%s: wrote %q, want %q; %v", name, got, c.want, err)
		}
	}
}

func TestNewContentCostsAListAndACreateAndAReadOneGet(t *testing.T) {
	f := newFixture()
	if err := errors.Join(f.publish(t.Context()), f.fetch(t.Context())); err != nil {
		t.Fatal(err)
	}
	if got := f.TakeCounts(); got != (memstore.Counts{List: 1, Create: 1, Get: 1, BytesRead: 7}) {
		t.Errorf("got %+v", got)
	}
}

func TestTheWinnerOfARaceIsCheckedLikeAnyEntry(t *testing.T) {
	for winner, objects := range map[string]int{"content": 1, "damage": 2} {
		f := newFixture()
		f.Before = func(_ context.Context, call, key string) error {
			if call == "create" && key == base {
				f.Set(base, []byte(winner))
			}
			return nil
		}
		if err := errors.Join(f.publish(t.Context()), f.fetch(t.Context())); err != nil || len(f.Keys()) != objects {
			t.Errorf("%s: got %v and %q", winner, err, f.Keys())
		}
	}
}

func TestAKeyThatIsTakenButNotThereLeadsToACopy(t *testing.T) {
	f := newFixture()
	f.Before = func(_ context.Context, call, key string) error {
		if call == "create" && key == base {
			return store.ErrExists
		}
		return nil
	}
	if err := errors.Join(f.publish(t.Context()), f.fetch(t.Context())); err != nil {
		t.Error(err)
	}
}

func TestEqualWritesCollapseAndSurviveTheLeadersCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		proceed := make(chan struct{})
		f.Before = func(ctx context.Context, _, _ string) error {
			select {
			case <-proceed:
			case <-ctx.Done():
			}
			return nil
		}
		leader, cancel := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		wg.Go(func() {
			if err := f.publish(leader); !errors.Is(err, context.Canceled) {
				t.Errorf("the leader: got %v", err)
			}
		})
		synctest.Wait()
		for range 31 {
			wg.Go(func() {
				if err := f.publish(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		cancel()
		synctest.Wait()
		close(proceed)
		wg.Wait()
		// Those who waited for the write may each read it back.
		if got := f.TakeCounts(); got.Create != 1 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestFetchListsAgainWhenAnEntryVanishes(t *testing.T) {
	f := newFixture()
	f.Set(base+".01", data)
	f.Before = func(ctx context.Context, call, key string) error {
		if call == "get" && key == base+".01" {
			f.Set(base+".02", data)
			return f.Delete(ctx, key)
		}
		return nil
	}
	if err := f.fetch(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestFetchTriesABoundedNumberOfCopies(t *testing.T) {
	f := newFixture()
	for i := range 100 {
		f.Set(fmt.Sprintf("%s.%02x", base, i), []byte("damage"))
	}
	if err := f.fetch(t.Context()); !errors.Is(err, objects.ErrDamaged) || f.TakeCounts().Get > 10 {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(f.publish(t.Context()), f.fetch(t.Context())); err != nil {
		t.Errorf("after a repair: %v", err)
	}
}

func TestAnOutageIsNeverAbsenceOrDamage(t *testing.T) {
	for _, failing := range []string{"list", "get " + base + ".01"} {
		f := newFixture()
		f.Set(base, []byte("damage"))
		f.Set(base+".01", data)
		f.Before = func(_ context.Context, call, key string) error {
			if strings.HasPrefix(call+" "+key, failing) {
				return errcode.New(errcode.StoreUnavailable, "down")
			}
			return nil
		}
		for _, err := range []error{f.fetch(t.Context()), f.publish(t.Context())} {
			if !errors.Is(err, errcode.StoreUnavailable) {
				t.Errorf("%s: got %v", failing, err)
			}
		}
	}
}
