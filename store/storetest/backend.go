package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testtext"
	"github.com/pannier/pannier/store"
)

func objectsComeBackExactly(t *testing.T, b store.Backend) {
	for _, size := range []int{0, 1, 70_000, 5 << 20} {
		key, want := fmt.Sprintf("a/b/size-%d", size), testtext.Noise(size, 1)
		create(t, b, key, want)
		got, fromGet := get(t, b, key, store.Range{})
		if !bytes.Equal(got, want) {
			t.Errorf("%s: got %d other bytes", key, len(got))
		}
		fromStat, err := b.Stat(t.Context(), key)
		must(t, err)
		infos := []store.Info{fromGet, fromStat}
		for info, err := range b.List(t.Context(), key) {
			must(t, err)
			infos = append(infos, info)
		}
		if len(infos) != 3 {
			t.Errorf("%s is listed %d times", key, len(infos)-2)
		}
		for _, info := range infos {
			if info.Key != key || info.Size != int64(size) || time.Since(info.Modified).Abs() > time.Hour {
				t.Errorf("%s: got %+v", key, info)
			}
		}
	}
}

func rangesAreClipped(t *testing.T, b store.Backend) {
	create(t, b, "digits", []byte("0123456789"))
	create(t, b, "empty", nil)
	for r, want := range map[store.Range]string{
		{Offset: 0, Length: 1}: "0", {Offset: 2, Length: 3}: "234", {Offset: 7}: "789", {Offset: 8, Length: 99}: "89",
		{Offset: 10}: "", {Offset: 99, Length: 5}: "",
		{Offset: -3}: "789", {Offset: -10}: "0123456789", {Offset: -99}: "0123456789",
	} {
		if got, info := get(t, b, "digits", r); string(got) != want || info.Size != 10 {
			t.Errorf("%+v: got %q of %d, want %q of 10", r, got, info.Size, want)
		}
		if got, info := get(t, b, "empty", r); len(got) != 0 || info.Size != 0 {
			t.Errorf("%+v of an empty object: got %q of %d", r, got, info.Size)
		}
	}
}

func missingIsNotFound(t *testing.T, b store.Backend) {
	ctx := t.Context()
	create(t, b, "a/deleted", []byte("x"))
	for _, key := range []string{"a/deleted", "a/deleted", "b/never"} {
		must(t, b.Delete(ctx, key))
		_, _, getErr := b.Get(ctx, key, store.Range{})
		_, _, suffixErr := b.Get(ctx, key, store.Range{Offset: -5})
		_, statErr := b.Stat(ctx, key)
		for _, err := range []error{getErr, suffixErr, statErr} {
			if !errors.Is(err, store.ErrNotFound) {
				t.Errorf("%s: got %v", key, err)
			}
		}
	}
	if left := keys(t, b, ""); len(left) != 0 {
		t.Errorf("still listed: %q", left)
	}
	create(t, b, "a/deleted", []byte("again"))
}

func (s Suite) takenKeyIsRefused(t *testing.T, b store.Backend) {
	// With a large body, the server refuses while the upload is still going on.
	for _, size := range []int{10, 5 << 20} {
		key, first := fmt.Sprint("size-", size), testtext.Noise(size, 1)
		create(t, b, key, first)
		for range 4 {
			second := testtext.Noise(size, 2)
			err := b.Create(t.Context(), key, store.BytesBody(second))
			got, _ := get(t, b, key, store.Range{})
			if s.Overwrites && err == nil && bytes.Equal(got, second) {
				continue
			}
			if !errors.Is(err, store.ErrExists) || !bytes.Equal(got, first) {
				t.Fatalf("%s: got %v; unchanged: %t", key, err, bytes.Equal(got, first))
			}
		}
	}
}

func race(n int, do func(i int) error) []error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = do(i) })
	}
	wg.Wait()
	return errs
}

func (s Suite) racingCreates(t *testing.T, b store.Backend) {
	content := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 50_000) }
	errs := race(s.Racers, func(i int) error { return b.Create(t.Context(), "a/prize", store.BytesBody(content(i))) })
	got, _ := get(t, b, "a/prize", store.Range{})
	if len(got) == 0 || !bytes.Equal(got, content(int(got[0]))) {
		t.Fatal("the object is no single writer's")
	}
	for i, err := range errs {
		if err != nil && !errors.Is(err, store.ErrExists) {
			t.Errorf("writer %d: %v", i, err)
		}
		if err == nil && i != int(got[0]) && !s.Overwrites {
			t.Errorf("writer %d was told it won, but the object is writer %d's", i, got[0])
		}
	}
}

func failedCreateLeavesNothing(t *testing.T, b store.Backend) {
	short := store.NewBody(bytes.NewReader(make([]byte, 1<<20)), 2<<20)
	if err := b.Create(t.Context(), "a/half", short); err == nil {
		t.Error("a body that ends early was accepted")
	}
	if left := keys(t, b, ""); len(left) != 0 {
		t.Errorf("left behind: %q", left)
	}
}

func listTakesPartialNames(t *testing.T, b store.Backend) {
	all := []string{"a/ab", "a/ab.1", "a/ab.gone-2", "a/abc/d", "a/b", "ab/c", "top"}
	for _, key := range all {
		create(t, b, key, []byte(key))
	}
	for prefix, want := range map[string][]string{
		"": all, "a": all[:6], "a/": all[:5], "a/ab": all[:4], "a/ab.": all[1:3], "a/abc/d": all[3:4], "a/c": nil, "no/such/": nil,
	} {
		if got := keys(t, b, prefix); !slices.Equal(got, want) {
			t.Errorf("prefix %q: got %q, want %q", prefix, got, want)
		}
	}
	for range b.List(t.Context(), "") {
		break // the runtime panics if the backend yields again
	}
}

// callEach calls every method on one key, and returns their errors.
func callEach(ctx context.Context, b store.Backend, key string) []error {
	_, _, getErr := b.Get(ctx, key, store.Range{})
	_, statErr := b.Stat(ctx, key)
	var listErr error
	for _, err := range b.List(ctx, key) {
		listErr = err
	}
	return []error{getErr, statErr, listErr, b.Create(ctx, key, store.Body{}), b.Replace(ctx, key, store.Body{}), b.Delete(ctx, key)}
}

func badKeysAreRefused(t *testing.T, b store.Backend) {
	for _, key := range []string{"../out", "a/../b", "a//b", "/a", "./a", `a\b`, ".tmp/a", "a b", "a\x00"} {
		for i, err := range callEach(t.Context(), b, key) {
			if !errors.Is(err, errcode.StoreMisconfigured) {
				t.Errorf("%q, call %d: got %v", key, i, err)
			}
		}
	}
}

func cancellation(t *testing.T, b store.Backend) {
	create(t, b, "there", []byte("x"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for i, err := range slices.Concat(callEach(ctx, b, "there"), callEach(ctx, b, "new")) {
		if !errors.Is(err, context.Canceled) || errcode.Of(err) != "" {
			t.Errorf("call %d: got %v", i, err)
		}
	}
	if got := keys(t, b, ""); !slices.Equal(got, []string{"there"}) {
		t.Errorf("cancelled calls had an effect: %q", got)
	}
}

func replaceOverwrites(t *testing.T, b store.Backend) {
	for _, want := range []string{"written to a free key", "replaced"} {
		must(t, b.Replace(t.Context(), "folder/a", store.BytesBody([]byte(want))))
		if got, _ := get(t, b, "folder/a", store.Range{}); string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := keys(t, b, ""); len(got) != 1 {
		t.Errorf("listed %q", got)
	}
}
