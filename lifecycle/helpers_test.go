package lifecycle_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const day = 24 * time.Hour

var (
	errDenied = errcode.New(errcode.StoreDenied, "no")
	errOutage = errcode.New(errcode.StoreUnavailable, "not now")
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func days(attachments, spills int) lifecycle.Policy {
	return lifecycle.Policy{AttachmentDays: attachments, SpillDays: spills}
}

func digest(n int) layout.Digest { return sha256.Sum256(fmt.Append(nil, n)) }

func attachmentKey(tenant layout.Tenant, n int) string { return tenant.Attachment(digest(n)) }

func spillKey(tenant layout.Tenant, n int) string { return tenant.Spill("session", digest(n)) }

func isMarker(key string) bool { return strings.Contains(key, ".gone-") }

// A fixture is a store in memory and its manager, on a clock that the test moves.
type fixture struct {
	*memstore.Backend
	t       *testing.T
	m       *lifecycle.Manager
	elapsed atomic.Int64
	ahead   time.Duration // the manager's clock, of the store's
}

func newFixture(t *testing.T, p lifecycle.Policy) *fixture {
	f := &fixture{Backend: &memstore.Backend{}, t: t}
	f.Now = func() time.Time { return time.Unix(1_800_000_000, f.elapsed.Load()) }
	var err error
	f.m, err = lifecycle.New(f.Backend, lifecycle.Options{Now: func() time.Time { return f.Now().Add(f.ahead) }})
	must(t, err)
	f.storePolicy(p)
	f.TakeCounts()
	return f
}

func (f *fixture) storePolicy(p lifecycle.Policy) {
	if err := policy.Save(context.Background(), f.Backend, policy.Policy{AttachmentDays: p.AttachmentDays, SpillDays: p.SpillDays}); err != nil {
		f.t.Error(err)
	}
}

func (f *fixture) pass(d time.Duration) { f.elapsed.Add(int64(d)) }

// put writes 10 bytes under each key.
func (f *fixture) put(keys ...string) {
	for _, key := range keys {
		f.Set(key, make([]byte, 10))
	}
}

func (f *fixture) sweep() lifecycle.Summary {
	f.t.Helper()
	summary, err := f.m.Sweep(f.t.Context(), lifecycle.SweepOptions{})
	must(f.t, err)
	return summary
}

func (f *fixture) markers() int {
	return len(slices.DeleteFunc(f.Keys(), func(key string) bool { return !isMarker(key) }))
}

// holds checks every key but the policy and the markers.
func (f *fixture) holds(want ...string) {
	f.t.Helper()
	got := slices.DeleteFunc(f.Keys(), func(key string) bool { return key == layout.PolicyKey || isMarker(key) })
	if slices.Sort(want); !slices.Equal(got, want) {
		f.t.Errorf("the store holds %q, want %q", got, want)
	}
}

// once runs do ahead of the first call of a kind on a key.
func (f *fixture) once(call, key string, do func()) {
	var done atomic.Bool
	f.Before = func(_ context.Context, c, k string) error {
		if c == call && k == key && !done.Swap(true) {
			do()
		}
		return nil
	}
}

func tally(objects int64) store.Tally { return store.Tally{Objects: objects, Bytes: 10 * objects} }
