package admin_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"github.com/pannier/pannier/cmd/internal/admin"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func attach(b *memstore.Backend, tenant layout.Tenant, data string) (key, id string) {
	key = tenant.Attachment(sha256.Sum256([]byte(data)))
	b.Set(key, []byte(data))
	return key, "sha256:" + path.Base(key)
}

// save spills size bytes that do not compress.
func save(t *testing.T, b *memstore.Backend, ns string, size int64) (key, locator string) {
	t.Helper()
	s, err := spill.New(b, spill.Options{})
	if err != nil {
		t.Fatal(err)
	}
	ref, err := s.Save(t.Context(), ns, io.LimitReader(rand.NewChaCha8([32]byte{}), size))
	if err != nil {
		t.Fatal(err)
	}
	id, _ := layout.ParseDigest(path.Base(string(ref.Locator)))
	return layout.Tenant("default").Spill(ns, id), string(ref.Locator)
}

func duplicate(b *memstore.Backend, base string) string {
	key := layout.NewCopy(base)
	b.Set(key, b.Data(base))
	return key
}

func flip(b *memstore.Backend, key string, at int) {
	data := b.Data(key)
	data[(at+len(data))%len(data)] ^= 1
	b.Set(key, data)
}

// shuffled lists in an order of its own.
type shuffled struct{ store.Backend }

func (s shuffled) List(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		var infos []store.Info
		for info, err := range s.Backend.List(ctx, prefix) {
			if err != nil {
				yield(info, err)
				return
			}
			infos = append(infos, info)
		}
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(infos)) {
			if !yield(infos[i], nil) {
				return
			}
		}
	}
}

// verify checks the problems, less their reasons, and the error's code.
func verify(t *testing.T, b store.Backend, tenant layout.Tenant, code errcode.Code, want ...admin.Problem) admin.Summary {
	t.Helper()
	var got []admin.Problem
	summary, err := admin.Verify(t.Context(), shuffled{b}, admin.VerifyOptions{Tenant: tenant, Problem: func(p admin.Problem) {
		if p.Reason == "" {
			t.Errorf("no reason: %+v", p)
		}
		p.Reason = ""
		got = append(got, p)
	}})
	if errcode.Of(err) != code || (err == nil) != (code == "") {
		t.Errorf("the error is %v, want the code %q", err, code)
	}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(func(a, b admin.Problem) bool { return a.Key < b.Key })); diff != "" {
		t.Errorf("problems (-want +got):\n%s", diff)
	}
	return summary
}

// garbling spoils the first replies for each key, as a bad link might.
type garbling struct {
	*memstore.Backend
	reads *sync.Map // of *atomic.Int64, by key
}

func (g garbling) Get(ctx context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	body, info, err := g.Backend.Get(ctx, key, r)
	reads, _ := g.reads.LoadOrStore(key, new(atomic.Int64))
	if err == nil && reads.(*atomic.Int64).Add(1) <= 2 {
		data, _ := io.ReadAll(body)
		body = io.NopCloser(strings.NewReader(strings.Repeat("?", len(data))))
	}
	return body, info, err
}

func TestVerifyReadsAgainBeforeItBlamesAnObject(t *testing.T) {
	b := &memstore.Backend{}
	attach(b, "default", "sound")
	save(t, b, "s", 1000)
	key, id := attach(b, "default", "damaged, with a sound copy")
	sound := duplicate(b, key)
	flip(b, key, 0)
	summary := verify(t, garbling{b, new(sync.Map)}, "", "", admin.Problem{Verdict: admin.Damaged, Key: key, Tenant: "default", ID: id, SoundCopy: sound})
	if summary.Sound.Objects != 3 {
		t.Errorf("%+v", summary)
	}
}

func TestVerifyCountsContentOnlyAndChangesNothing(t *testing.T) {
	b := &memstore.Backend{}
	key, _ := attach(b, "default", "12345")
	attach(b, "acme", "")
	duplicate(b, key)
	spilled, _ := save(t, b, "build", 0)
	b.Set(layout.NewMarker(key), []byte("anything"))
	b.Set("v1/spills/notes.txt", nil)
	b.Set("elsewhere", nil)
	b.TakeCounts()

	want := admin.Summary{Sound: store.Tally{Objects: 4, Bytes: 10 + int64(len(b.Data(spilled)))}, Foreign: 1, Complete: true}
	if got := verify(t, b, "", ""); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if counts := b.TakeCounts(); counts.Create+counts.Delete != 0 {
		t.Errorf("it wrote: %+v", counts)
	}
}

func TestVerifyTellsDamageFromLoss(t *testing.T) {
	b := &memstore.Backend{}
	first, firstID := attach(b, "default", "its base key is damaged")
	firstCopy := duplicate(b, first)
	flip(b, first, 0)
	second, secondID := attach(b, "acme", "its copy is damaged")
	secondCopy := duplicate(b, second)
	flip(b, secondCopy, -1)
	damaged := []admin.Problem{
		{Verdict: admin.Damaged, Key: first, Tenant: "default", ID: firstID, SoundCopy: firstCopy},
		{Verdict: admin.Damaged, Key: secondCopy, Tenant: "acme", ID: secondID, SoundCopy: second},
	}
	verify(t, b, "", "", damaged...)

	b.Set(second, nil)
	summary := verify(t, b, "", errcode.AttachmentDigestMismatch, damaged[0],
		admin.Problem{Verdict: admin.Lost, Key: second, Tenant: "acme", ID: secondID},
		admin.Problem{Verdict: admin.Lost, Key: secondCopy, Tenant: "acme", ID: secondID})
	if summary.Sound.Objects != 1 || summary.Damaged != 1 || summary.Lost != 2 {
		t.Errorf("the summary is %+v", summary)
	}

	verify(t, b, "default", "", damaged[0])
	verify(t, b, "acm", "")
}

func TestVerifyNamesDamagedSpills(t *testing.T) {
	b := &memstore.Backend{}
	middle, middleLocator := save(t, b, "a", 900<<10)
	flip(b, middle, 300<<10)
	// With its index gone, only a neighbour can tell a spill's session.
	beside, besideLocator := save(t, b, "b", 100)
	save(t, b, "b", 200)
	flip(b, beside, -1)
	alone, _ := save(t, b, "c", 100)
	b.Set(alone, nil)
	copied, copiedLocator := save(t, b, "d", 100)
	sound := duplicate(b, copied)
	b.Set(copied, b.Data(middle))

	verify(t, b, "", errcode.SpillDigestMismatch,
		admin.Problem{Verdict: admin.Lost, Key: middle, Tenant: "default", Locator: middleLocator},
		admin.Problem{Verdict: admin.Lost, Key: beside, Tenant: "default", Locator: besideLocator},
		admin.Problem{Verdict: admin.Lost, Key: alone, Tenant: "default"},
		admin.Problem{Verdict: admin.Damaged, Key: copied, Tenant: "default", Locator: copiedLocator, SoundCopy: sound})
}

// onCall runs do ahead of the nth call of a kind for a key.
func onCall(b *memstore.Backend, call, key string, n int64, do func() error) {
	var seen atomic.Int64
	b.Before = func(_ context.Context, c, k string) error {
		if c == call && k == key && seen.Add(1) == n {
			return do()
		}
		return nil
	}
}

func TestVerifyPassesWhatChangesMeanwhile(t *testing.T) {
	expired := admin.Summary{Expired: 1, Complete: true}
	t.Run("expired after the listing", func(t *testing.T) {
		b := &memstore.Backend{}
		key, _ := attach(b, "default", "x")
		onCall(b, "get", key, 1, func() error { return b.Delete(t.Context(), key) })
		if got := verify(t, b, "", ""); got != expired {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("expired between a spill's index and its text", func(t *testing.T) {
		b := &memstore.Backend{}
		key, _ := save(t, b, "a", 900<<10)
		onCall(b, "get", key, 2, func() error { return b.Delete(t.Context(), key) })
		if got := verify(t, b, "", ""); got != expired {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("damaged, and expired while its copies were sought", func(t *testing.T) {
		b := &memstore.Backend{}
		key, _ := attach(b, "default", "x")
		flip(b, key, 0)
		onCall(b, "stat", key, 1, func() error { return b.Delete(t.Context(), key) })
		if got := verify(t, b, "", ""); got != expired {
			t.Errorf("got %+v", got)
		}
	})
}

func failGets(b *memstore.Backend, prefix string, code errcode.Code) {
	b.Before = func(_ context.Context, call, key string) error {
		if call == "get" && strings.HasPrefix(key, prefix) {
			return errcode.New(code, "no")
		}
		return nil
	}
}

func TestVerifyNeverCallsTheUnreadLost(t *testing.T) {
	b := &memstore.Backend{}
	key, id := attach(b, "default", "x")
	hidden := duplicate(b, key)
	attach(b, "default", "y")
	flip(b, key, 0)
	failGets(b, hidden, errcode.StoreDenied)
	summary := verify(t, b, "", errcode.StoreDenied,
		admin.Problem{Verdict: admin.Unchecked, Key: key, Tenant: "default", ID: id},
		admin.Problem{Verdict: admin.Unchecked, Key: hidden, Tenant: "default", ID: id})
	if summary.Sound.Objects != 1 || !summary.Complete {
		t.Errorf("the summary is %+v", summary)
	}
}

func TestVerifyReadsThePolicy(t *testing.T) {
	b := &memstore.Backend{}
	b.Set(layout.PolicyKey, []byte(`{"attachmentDays":30`))
	verify(t, b, "", errcode.StoreMisconfigured, admin.Problem{Verdict: admin.Unchecked, Key: layout.PolicyKey})
}

func TestVerifyStopsEarly(t *testing.T) {
	b := &memstore.Backend{}
	for i := range 1000 {
		attach(b, "default", strconv.Itoa(i))
	}
	stopped := func(ctx context.Context, want error) {
		t.Helper()
		s, err := admin.Verify(ctx, b, admin.VerifyOptions{})
		if !errors.Is(err, want) || s.Complete || s.Sound.Objects+s.Unchecked > 100 {
			t.Errorf("got %+v and %v, want %v", s, err, want)
		}
	}
	failGets(b, "", errcode.StoreUnavailable)
	stopped(t.Context(), errcode.StoreUnavailable)

	b.Before = func(context.Context, string, string) error { return errcode.New(errcode.StoreDenied, "no") }
	stopped(t.Context(), errcode.StoreDenied)

	ctx, cancel := context.WithCancel(t.Context())
	b.Before = func(_ context.Context, call, _ string) error {
		if call == "get" {
			cancel()
		}
		return nil
	}
	stopped(ctx, context.Canceled)
}

func TestVerifyReadsInParallel(t *testing.T) {
	const n = 8
	b := &memstore.Backend{}
	for i := range n {
		attach(b, "default", strconv.Itoa(i))
	}
	var together sync.WaitGroup
	together.Add(n)
	b.Before = func(_ context.Context, call, key string) error {
		if call == "get" && key != layout.PolicyKey {
			together.Done()
			together.Wait()
		}
		return nil
	}
	if got := verify(t, b, "", ""); got.Sound.Objects != n {
		t.Errorf("got %+v", got)
	}
}

// generated is a store of n attachments that takes no memory. All are damaged.
type generated struct {
	store.Backend
	n int
}

func (g generated) List(_ context.Context, prefix string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		for i := 0; prefix == layout.Attachments.Prefix() && i < g.n; i++ {
			if !yield(store.Info{Key: layout.Tenant("default").Attachment(sha256.Sum256(fmt.Append(nil, i)))}, nil) {
				return
			}
		}
	}
}

func (generated) Stat(context.Context, string) (store.Info, error) { return store.Info{}, nil }

func (generated) Get(context.Context, string, store.Range) (io.ReadCloser, store.Info, error) {
	return io.NopCloser(strings.NewReader("")), store.Info{}, nil
}

func TestVerifyKeepsNothingPerObject(t *testing.T) {
	const n = 20_000
	var heap []int64
	seen := 0
	summary, _ := admin.Verify(t.Context(), generated{n: n}, admin.VerifyOptions{Progress: func() {
		if seen++; seen%(n/10) == 0 {
			var m runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&m)
			heap = append(heap, int64(m.HeapAlloc))
		}
	}})
	// The keys alone would take 2 MB.
	if growth := slices.Max(heap) - heap[0]; summary.Lost != n || growth > 512<<10 {
		t.Errorf("the heap grew by %d bytes over %+v", growth, summary)
	}
}
