package lifecycle_test

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/fs"
)

func TestContentExpiresAtItsTenantsAge(t *testing.T) {
	f := newFixture(t, days(0, 30))
	for tenants, p := range map[string]lifecycle.Policy{"acme": days(7, 3), "free-*": days(14, 14)} {
		_, err := f.m.SetPolicy(t.Context(), p, lifecycle.SetOptions{Tenants: tenants})
		must(t, err)
	}
	lives := map[string]time.Duration{
		spillKey("acme", 1): 3 * day, attachmentKey("acme", 1): 7 * day, attachmentKey("free-a", 1): 14 * day,
		spillKey("acme2", 1): 30 * day, attachmentKey("free", 1): 1000 * day,
	}
	f.put(slices.Collect(maps.Keys(lives))...)
	for _, age := range []time.Duration{3*day - 1, 3 * day, 7*day - 1, 7 * day, 14 * day, 30*day - 1, 30 * day, 999 * day} {
		f.elapsed.Store(int64(age))
		f.sweep()
		maps.DeleteFunc(lives, func(_ string, life time.Duration) bool { return life <= age })
		f.holds(slices.Collect(maps.Keys(lives))...)
	}
}

func TestASweepOfSomeTenantsLeavesTheOthers(t *testing.T) {
	f := newFixture(t, days(1, 1))
	keys := []string{attachmentKey("acme", 1), spillKey("acme2", 1), attachmentKey("default", 1)}
	f.put(keys...)
	f.pass(2 * day)
	for i, tenants := range []string{"acme", "ac*"} {
		_, err := f.m.Sweep(t.Context(), lifecycle.SweepOptions{Tenants: tenants})
		must(t, err)
		f.holds(slices.Clone(keys[i+1:])...)
	}
	if _, err := f.m.Sweep(t.Context(), lifecycle.SweepOptions{Tenants: "../"}); !errors.Is(err, errcode.StoreMisconfigured) {
		t.Error(err)
	}
}

func TestMarkersGoInAnyStoreAndUncoverNothing(t *testing.T) {
	for _, age := range []int{-1, 0, 365} {
		f := newFixture(t, days(max(age, 0), max(age, 0)))
		if age < 0 {
			must(t, f.Delete(t.Context(), layout.PolicyKey))
		}
		base := attachmentKey("acme", 1)
		live, withdrawn := layout.NewCopy(base), layout.NewRenewal(base)
		f.put(base, live, withdrawn, layout.MarkerFor(withdrawn), layout.MarkerFor(base), layout.NewMarker(spillKey("erased", 1)))
		f.pass(29 * day)
		if s := f.sweep(); s.Markers != 0 || s.NoPolicy != (age < 0) {
			t.Errorf("age %d, while the markers are needed: %+v", age, s)
		}
		f.pass(day)

		f.Before = func(_ context.Context, call, key string) error {
			if call == "delete" && key == withdrawn {
				return errOutage
			}
			return nil
		}
		if _, err := f.m.Sweep(t.Context(), lifecycle.SweepOptions{}); err == nil || f.markers() != 1 {
			t.Errorf("age %d: %v, and %d markers are left beside a copy that cannot be deleted", age, err, f.markers())
		}
		f.Before = nil
		if f.sweep(); f.markers() != 0 {
			t.Errorf("age %d: %q", age, f.Keys())
		}
		f.holds(base, live)
	}
}

func TestSweepTakesOnlyExpiredKeysOfPanniers(t *testing.T) {
	f := newFixture(t, days(30, 7))
	old := attachmentKey("default", 1)
	foreign := []string{old + ".bak", "v1/attachments/notes.txt", "v1/spills/Upper/x", "v2/" + old, "other/photo.png"}
	f.put(foreign...)
	f.put(old, layout.NewCopy(old), attachmentKey("acme", 2), layout.NewMarker(attachmentKey("acme", 3)))
	f.pass(20 * day)
	young := []string{layout.NewCopy(old), attachmentKey("acme", 4)}
	f.put(young...)
	f.put(spillKey("acme", 5))
	f.pass(10 * day)

	want := lifecycle.Summary{DryRun: true, Scanned: 6, Foreign: 3, Attachments: tally(3), Spills: tally(1), Markers: 1}
	var last lifecycle.Summary
	got, err := f.m.Sweep(t.Context(), lifecycle.SweepOptions{DryRun: true, Progress: func(s lifecycle.Summary) { last = s }})
	must(t, err)
	if diff := cmp.Diff(want, got) + cmp.Diff(want, last); diff != "" {
		t.Error(diff)
	}
	if n := f.TakeCounts(); n.Create+n.Delete != 0 {
		t.Errorf("the dry run wrote: %+v", n)
	}

	want.DryRun = false
	if diff := cmp.Diff(want, f.sweep()); diff != "" {
		t.Error(diff)
	}
	f.holds(append(young, foreign...)...)
	if n := f.markers(); n != 3 {
		t.Errorf("%d markers, want one for each base key deleted", n)
	}
}

func TestSweepWithNothingExpiredOnlyReads(t *testing.T) {
	f := newFixture(t, days(30, 0))
	f.put(spillKey("default", 1))
	f.pass(1000 * day)
	f.put(attachmentKey("default", 1))
	f.sweep()
	if n := f.TakeCounts(); n.Create+n.Delete != 0 {
		t.Errorf("%+v, want no writes", n)
	}
}

func TestSweepTakesNoContentWithoutASoundPolicy(t *testing.T) {
	f := newFixture(t, days(1, 1))
	key := attachmentKey("default", 1)
	f.put(key)
	f.pass(1000 * day)
	f.Set(layout.PolicyKey, []byte(`{"attachmentDays":1`))
	if _, err := f.m.Sweep(t.Context(), lifecycle.SweepOptions{}); !errors.Is(err, errcode.StoreMisconfigured) {
		t.Errorf("with a damaged policy: %v", err)
	}
	must(t, f.Delete(t.Context(), layout.PolicyKey))
	f.sweep()
	f.holds(key)
}

// expiredKey returns a store that holds one expired base key.
func expiredKey(t *testing.T) (*fixture, string) {
	f, key := newFixture(t, days(30, 30)), attachmentKey("default", 1)
	f.put(key)
	f.pass(31 * day)
	return f, key
}

func TestABaseKeyIsMarkedThenLookedAtThenDeleted(t *testing.T) {
	f, key := expiredKey(t)
	var calls []string
	f.Before = func(_ context.Context, call, k string) error {
		if suffix, ok := strings.CutPrefix(k, key); ok {
			calls = append(calls, call+suffix[:min(len(suffix), 6)])
		}
		return nil
	}
	f.sweep()
	if want := []string{"create.gone-", "stat", "delete"}; !slices.Equal(calls, want) {
		t.Errorf("got %q, want %q", calls, want)
	}
}

func TestABaseKeyIsSpared(t *testing.T) {
	for name, meanwhile := range map[string]func(*fixture, string){
		"if it was written anew": func(f *fixture, key string) {
			_ = f.Delete(context.Background(), key)
			f.put(key)
		},
		"if its marker has grown old": func(f *fixture, _ string) { f.pass(8 * day) },
		"if the policy was removed": func(f *fixture, _ string) {
			_ = f.Delete(context.Background(), layout.PolicyKey)
			f.pass(time.Second)
		},
		"if the policy was lengthened": func(f *fixture, _ string) {
			f.storePolicy(days(60, 60))
			f.pass(time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, key := expiredKey(t)
			f.once("stat", key, func() { meanwhile(f, key) })
			if s := f.sweep(); s.Spared != 1 || s.Attachments.Objects != 0 {
				t.Errorf("%+v", s)
			}
			f.holds(key)
		})
	}
}

func TestNoBaseKeyIsDeletedWithoutItsMarker(t *testing.T) {
	f, key := expiredKey(t)
	f.Before = func(_ context.Context, call, k string) error {
		if call == "create" && strings.HasPrefix(k, key) {
			return errOutage
		}
		return nil
	}
	if s, err := f.m.Sweep(t.Context(), lifecycle.SweepOptions{}); !errors.Is(err, errcode.StoreUnavailable) || s.Failed != 1 {
		t.Errorf("%+v, %v", s, err)
	}
	f.holds(key)
}

func TestALongSweepSeesALongerPolicy(t *testing.T) {
	f := newFixture(t, days(30, 30))
	for n := range 1000 {
		f.put(layout.NewCopy(attachmentKey("default", n)))
	}
	f.pass(31 * day)
	var deletes atomic.Int64
	f.Before = func(_ context.Context, call, key string) error {
		if call == "delete" && key != layout.PolicyKey && deletes.Add(1) == 10 {
			f.Set(layout.PolicyKey, []byte(`{"attachmentDays":0,"spillDays":0}`))
		}
		return nil
	}
	if s := f.sweep(); s.Spared < 800 || s.Spared+s.Attachments.Objects != 1000 {
		t.Errorf("%+v", s)
	}
}

func TestAFastClockDeletesNothingYoung(t *testing.T) {
	f, _ := expiredKey(t)
	base := spillKey("default", 2)
	young := []string{attachmentKey("default", 2), base, layout.NewCopy(base)}
	f.put(young...)
	f.put(layout.NewMarker(base))
	f.ahead = 1000 * day
	if s := f.sweep(); s.Spared != 4 || s.Attachments != tally(1) {
		t.Errorf("%+v", s)
	}
	f.holds(young...)
	if n := f.markers(); n != 2 {
		t.Errorf("%d markers, want the old one and one for the key deleted", n)
	}
}

// Its listed age may be out of date, if a repeated PUT has since landed on it.
func TestACopyThatExpiresAfterItWasListedIsSpared(t *testing.T) {
	f, key := newFixture(t, days(30, 30)), layout.NewCopy(attachmentKey("default", 1))
	f.put(key)
	f.pass(15 * day)
	f.ahead = 100 * day
	stall := sync.OnceFunc(func() { f.pass(20 * day) })
	f.Before = func(_ context.Context, _, k string) error {
		if isMarker(k) {
			stall()
		}
		return nil
	}
	f.sweep()
	f.holds(key)
	f.sweep()
	f.holds()
}

func TestAStuckKeyIsReportedAndItsMarkersDoNotPileUp(t *testing.T) {
	f, stuck := expiredKey(t)
	for n := range 50 {
		f.put(spillKey("acme", n), attachmentKey("acme", n))
	}
	f.pass(31 * day)
	f.Before = func(_ context.Context, call, key string) error {
		if call == "delete" && key == stuck {
			return errDenied
		}
		return nil
	}
	for i := range 4 * 70 {
		s, err := f.m.Sweep(t.Context(), lifecycle.SweepOptions{})
		if !errors.Is(err, errcode.StoreDenied) || s.Failed != 1 || s.Failures[0].Key != stuck {
			t.Fatalf("sweep %d: %+v, %v", i, s, err)
		}
		f.pass(day / 4)
	}
	f.holds(stuck)
	if n := f.markers(); n > 6 {
		t.Errorf("%d markers", n)
	}
}

func TestWhereDeletingIsDeniedNothingIsWritten(t *testing.T) {
	for prefix, deleted := range map[string]int64{"v1/": 0, "v1/attachments/acme/": 300} {
		f := newFixture(t, days(30, 30))
		for n := range 150 {
			f.put(attachmentKey("acme", n), attachmentKey("default", n), spillKey("default", n))
		}
		f.pass(31 * day)
		f.Before = func(_ context.Context, call, key string) error {
			if call == "delete" && strings.HasPrefix(key, prefix) {
				return errDenied
			}
			return nil
		}
		s, err := f.m.Sweep(t.Context(), lifecycle.SweepOptions{})
		if !errors.Is(err, errcode.StoreDenied) || s.Failed != 450-deleted || len(s.Failures) != 100 ||
			s.Attachments.Objects+s.Spills.Objects != deleted {
			t.Errorf("%s: %d failed, %d named, %v and %v deleted: %v", prefix, s.Failed, len(s.Failures), s.Attachments, s.Spills, err)
		}
		if n := f.markers(); deleted == 0 && n != 0 {
			t.Errorf("%d markers were left", n)
		}
	}
}

func TestAFailedListingDoesNotStopTheOtherArea(t *testing.T) {
	f, key := expiredKey(t)
	f.put(spillKey("default", 1))
	f.pass(31 * day)
	f.Before = func(_ context.Context, call, prefix string) error {
		if call == "list" && prefix == "v1/attachments/" {
			return errOutage
		}
		return nil
	}
	if _, err := f.m.Sweep(t.Context(), lifecycle.SweepOptions{}); !errors.Is(err, errcode.StoreUnavailable) {
		t.Error(err)
	}
	f.holds(key)
}

func TestDeletesRunInParallelUntilCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, days(30, 30))
		for n := range 100 {
			f.put(layout.NewCopy(attachmentKey("default", n)))
		}
		f.pass(31 * day)
		var waiting, lists atomic.Int64
		f.Before = func(ctx context.Context, call, key string) error {
			if call == "delete" && !isMarker(key) {
				waiting.Add(1)
				<-ctx.Done()
			}
			return nil
		}
		m, err := lifecycle.New(f.Backend, lifecycle.Options{Parallel: 5, Now: f.Now, Hook: func(e observe.Event) {
			if e.Name == "list" {
				lists.Add(1)
			}
		}})
		must(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		s, err := m.Sweep(ctx, lifecycle.SweepOptions{})
		if !errors.Is(err, context.DeadlineExceeded) || s.Failed != 0 || waiting.Load() != 5 || lists.Load() == 0 {
			t.Errorf("%d deletes at once, %d listings observed: %+v, %v", waiting.Load(), lists.Load(), s, err)
		}
	})
}

func TestSeveralSweepersShareAFolder(t *testing.T) {
	dir := t.TempDir()
	b, err := fs.New(dir)
	must(t, err)
	m, err := lifecycle.New(b, lifecycle.Options{})
	must(t, err)
	_, err = m.SetPolicy(t.Context(), days(30, 30), lifecycle.SetOptions{})
	must(t, err)
	stays := map[string]bool{".tmp/" + rand.Text(): false, ".tmp/" + rand.Text(): true}
	for n := range 30 {
		stays[attachmentKey("default", n)], stays[spillKey("acme", n)] = n%3 == 0, n%3 == 0
	}
	for name, young := range stays {
		file, written := filepath.Join(dir, name), time.Now().Add(-time.Hour)
		if !young {
			written = written.Add(-30 * day)
		}
		must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		must(t, os.WriteFile(file, nil, 0o600))
		must(t, os.Chtimes(file, written, written))
	}
	_, err = m.Sweep(t.Context(), lifecycle.SweepOptions{DryRun: true})
	must(t, err)

	var sweepers sync.WaitGroup
	var tempFiles atomic.Int64
	for range 4 {
		sweepers.Go(func() {
			s, err := m.Sweep(t.Context(), lifecycle.SweepOptions{})
			if tempFiles.Add(s.TempFiles); err != nil {
				t.Error(err)
			}
		})
	}
	sweepers.Wait()
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s should stay: %v, but %v", name, want, err)
		}
	}
	if n := tempFiles.Load(); n != 1 {
		t.Errorf("%d temp files were counted", n)
	}
}

func TestLoopOutlivesFailuresAndEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &memstore.Backend{}
		must(t, b.Create(t.Context(), attachmentKey("default", 1), store.Body{}))
		m, err := lifecycle.New(b, lifecycle.Options{})
		must(t, err)
		if err := m.Loop(t.Context(), 0, lifecycle.SweepOptions{}, nil); !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("with no pause: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*day)
		defer cancel()
		b.Set(layout.PolicyKey, []byte("junk"))
		sweeps := 0
		err = m.Loop(ctx, time.Hour, lifecycle.SweepOptions{}, func(_ lifecycle.Summary, err error) {
			if sweeps++; (err != nil) != (sweeps == 1) {
				t.Errorf("sweep %d: %v", sweeps, err)
			}
			b.Set(layout.PolicyKey, []byte(`{"attachmentDays":1,"spillDays":1}`))
		})
		if !errors.Is(err, context.DeadlineExceeded) || sweeps < 72 || sweeps > 81 || len(b.Keys()) != 1 {
			t.Errorf("%d sweeps left %q: %v", sweeps, b.Keys(), err)
		}
	})
}

func TestNewRefusesBadOptions(t *testing.T) {
	_, noBackend := lifecycle.New(nil, lifecycle.Options{})
	_, negative := lifecycle.New(&memstore.Backend{}, lifecycle.Options{Parallel: -1})
	if !errors.Is(noBackend, errcode.StoreMisconfigured) || !errors.Is(negative, errcode.StoreMisconfigured) {
		t.Error(noBackend, negative)
	}
}
