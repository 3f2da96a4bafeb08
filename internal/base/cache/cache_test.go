package cache_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/internal/base/cache"
)

// newCache has room for two values.
func newCache() *cache.Cache[int64] {
	return cache.New(cache.Config[int64]{MaxBytes: 25_000, MaxAge: time.Minute, Now: time.Now, Size: func(size int64) int64 { return size }})
}

// loaded asks for each key in turn, and returns those that were not cached.
func loaded(t *testing.T, c *cache.Cache[int64], keys string) (misses string) {
	for _, key := range keys {
		if _, err := c.Get(t.Context(), string(key), func() (int64, error) {
			misses += string(key)
			if key == 'X' {
				return 99_000, nil
			}
			return 10_000, nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	return misses
}

func TestBoundedInBytes(t *testing.T) {
	if got := loaded(t, newCache(), "abacabXXab"); got != "abcbXX" {
		t.Errorf("loaded %s", got)
	}
}

func TestUseDoesNotExtendAnEntrysLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache()
		got := loaded(t, c, "a")
		time.Sleep(40 * time.Second)
		got += loaded(t, c, "ba")
		time.Sleep(40 * time.Second)
		if got += loaded(t, c, "ab"); got != "aba" {
			t.Errorf("loaded %s", got)
		}
	})
}

func TestErrorsAreNotCachedAndForgetBeatsALoad(t *testing.T) {
	c := newCache()
	if _, err := c.Get(t.Context(), "a", func() (int64, error) { return 1, errors.ErrUnsupported }); err == nil {
		t.Error("the error was lost")
	}
	_, _ = c.Get(t.Context(), "b", func() (int64, error) {
		c.Forget("b")
		return 1, nil
	})
	if got := loaded(t, c, "ab"); got != "ab" {
		t.Errorf("loaded %s", got)
	}
}

func TestOneLoadAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := newCache(), 0
		var wg sync.WaitGroup
		for range 10 {
			wg.Go(func() {
				_, _ = c.Get(t.Context(), "a", func() (int64, error) {
					loads++
					time.Sleep(time.Second)
					return 99_000, nil // too large to keep, but shared all the same
				})
			})
		}
		if wg.Wait(); loads != 1 {
			t.Errorf("%d loads", loads)
		}
	})
}

func TestWhileUsedExtendsAnEntrysLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, got := cache.New(cache.Config[int64]{MaxBytes: 25_000, MaxAge: time.Minute, WhileUsed: true, Now: time.Now}), ""
		for _, keys := range []string{"ab", "a", "ab"} {
			got += loaded(t, c, keys)
			time.Sleep(40 * time.Second)
		}
		if got != "abb" {
			t.Errorf("loaded %s", got)
		}
	})
}

func TestRandomEvictionServesACycleThatDoesNotFit(t *testing.T) {
	const keys = "abcdefghijklmnopqrstuvwxyz"
	c := cache.New(cache.Config[int64]{MaxBytes: 24 * 512, MaxAge: time.Hour, EvictAtRandom: true, Now: time.Now})
	if misses := len(loaded(t, c, strings.Repeat(keys, 100))); misses > 50*len(keys) || misses < 200 {
		t.Errorf("%d misses in %d", misses, 100*len(keys))
	}
}

func TestAGetAfterForgetDoesNotShareAnOlderLoad(t *testing.T) {
	c := newCache()
	_, _ = c.Get(t.Context(), "a", func() (int64, error) {
		c.Forget("a")
		if got := loaded(t, c, "a"); got != "a" {
			t.Error("it was not loaded afresh")
		}
		return 1, nil
	})
}
