package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/lifecycle"
)

func setAge(ctx context.Context, m *lifecycle.Manager, tenant string, n int) error {
	_, err := m.SetPolicy(ctx, days(n, n), lifecycle.SetOptions{Tenants: tenant})
	return err
}

func wantAges(t *testing.T, m *lifecycle.Manager, want map[string]int) {
	t.Helper()
	s, err := m.Status(t.Context())
	must(t, err)
	for tenant, n := range want {
		if got := s.Tenants[tenant].Policy; got == nil || *got != days(n, n) || len(s.Tenants) != len(want) {
			t.Fatalf("%s has %v, want %d days; %d of %d tenants have ages", tenant, got, n, len(s.Tenants), len(want))
		}
	}
}

func TestAgesSetAtOnceAllStay(t *testing.T) {
	for _, callers := range []int{2, 10, policy.MaxGroups / 2} {
		synctest.Test(t, func(t *testing.T) {
			b, m := newBucket(t)
			b.Before = func(context.Context, string, string) error {
				time.Sleep(rand.N(60 * time.Millisecond))
				return nil
			}
			want := map[string]int{}
			var calls sync.WaitGroup
			for n := 1; n <= callers; n++ {
				tenant := fmt.Sprint("t", n)
				want[tenant] = n
				calls.Go(func() {
					if err := setAge(t.Context(), m, tenant, n); err != nil {
						t.Error(err)
					}
				})
			}
			calls.Wait()
			wantAges(t, m, want)
			if keys := b.Keys(); !slices.Equal(keys, []string{layout.PolicyKey}) {
				t.Errorf("the store holds %q", keys)
			}
		})
	}
}

func TestAWriteThatLandsLateUndoesNoLaterChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, m := newBucket(t)
		var stalled atomic.Bool
		b.Before = func(ctx context.Context, call, key string) error {
			if call != "create" || key != layout.PolicyKey || stalled.Swap(true) {
				return nil
			}
			time.AfterFunc(110*time.Second, func() {
				b.Set(key, []byte(`{"attachmentDays":0,"spillDays":0,"tenants":{"acme":{"attachmentDays":7,"spillDays":7}}}`))
			})
			<-ctx.Done()
			return ctx.Err()
		}
		if err := setAge(t.Context(), m, "acme", 7); !errors.Is(err, errcode.StoreUnavailable) {
			t.Errorf("the call that got no answer: %v", err)
		}
		must(t, setAge(t.Context(), m, "beta", 9))
		time.Sleep(time.Hour)
		wantAges(t, m, map[string]int{"acme": 7, "beta": 9})

		time.Sleep(30 * day)
		_, err := m.Sweep(t.Context(), lifecycle.SweepOptions{})
		if keys := b.Keys(); err != nil || len(keys) != 1 {
			t.Errorf("a sweep left %q: %v", keys, err)
		}
	})
}

func TestWaitingForTheLockEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, m := newBucket(t)
		b.Set(layout.NewMarker(layout.PolicyLock), nil)
		b.Age(-day)
		if err := setAge(t.Context(), m, "acme", 7); !errors.Is(err, errcode.StoreUnavailable) || len(b.Keys()) != 1 {
			t.Errorf("got %v, and the store holds %q", err, b.Keys())
		}
	})
}

func TestACallerWithoutTheRightsToLockChangesNothing(t *testing.T) {
	for _, denied := range []string{"create", "list", "delete"} {
		b, m := newBucket(t)
		b.Before = func(_ context.Context, call, key string) error {
			if call == denied && strings.HasPrefix(key, layout.PolicyLock) {
				return errDenied
			}
			return nil
		}
		err := setAge(t.Context(), m, "acme", 7)
		if !errors.Is(err, errcode.StoreDenied) || !strings.Contains(err.Error(), layout.PolicyLock) || len(b.Keys()) != 0 {
			t.Errorf("without %s: %v, and the store holds %q", denied, err, b.Keys())
		}
	}
}

func TestAPolicyDamagedOnItsWayKeepsItsTenants(t *testing.T) {
	for damagedRead := range 8 {
		b, m := newBucket(t)
		must(t, setAge(t.Context(), m, "acme", 7))
		sound := b.Data(layout.PolicyKey)
		b.Before = func(_ context.Context, call, _ string) error {
			if call == "get" {
				if b.Set(layout.PolicyKey, sound); damagedRead == 0 {
					b.Set(layout.PolicyKey, sound[1:])
				}
				damagedRead--
			}
			return nil
		}
		must(t, setAge(t.Context(), m, "", 30))
		b.Before = nil
		wantAges(t, m, map[string]int{"acme": 7})
	}
}
