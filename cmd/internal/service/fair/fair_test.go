package fair_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/cmd/internal/service/fair"
)

// queue reads "tenant" or "tenant/lane".
func queue(name string) (q fair.Queue) {
	q.Tenant, q.Lane, _ = strings.Cut(name, "/")
	return q
}

// tryTake returns nil if the units are not free at once.
func tryTake(p *fair.Pool, name string, n int64) (release func()) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	release, _ = p.Take(ended, queue(name), n)
	return release
}

func TestEachGreedyTenantLeavesRoomForTheNext(t *testing.T) {
	p := fair.New(54, 36)
	var got []int
	for _, tenant := range []string{"a", "b", "c", "d"} {
		n := 0
		for tryTake(p, tenant, 1) != nil {
			n++
		}
		got = append(got, n)
	}
	if !slices.Equal(got, []int{36, 12, 4, 1}) {
		t.Error("the tenants got", got)
	}
}

func TestLanesLeaveRoomForEachOtherAndAddNothingToATenantsShare(t *testing.T) {
	p := fair.New(160, 120)
	var got []int
	for _, name := range []string{"a/1", "a/2", "a/3", "b/1"} {
		n := 0
		for tryTake(p, name, 1) != nil {
			n++
		}
		got = append(got, n)
	}
	if !slices.Equal(got, []int{80, 40, 0, 20}) {
		t.Error("the queues got", got)
	}
}

func TestTheTenantThatHoldsLeastGoesFirstAndEachInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fair.New(6, 6)
		tryTake(p, "busy", 3)
		held := tryTake(p, "busy", 3)
		granted := make(chan string)
		for i, claim := range []struct {
			tenant string
			units  int64
		}{{"busy", 3}, {"busy", 2}, {"new", 3}} {
			go func() {
				release, _ := p.Take(t.Context(), queue(claim.tenant), claim.units)
				granted <- fmt.Sprint(i)
				release()
			}()
			synctest.Wait()
		}
		held()
		if order := <-granted + <-granted + <-granted; order != "201" {
			t.Error("the order was", order)
		}
	})
}

func TestAClaimThatGivesUpUnblocksThoseBehindIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fair.New(9, 6)
		tryTake(p, "a", 3)
		ctx, giveUp := context.WithCancel(t.Context())
		for i, ctx := range []context.Context{ctx, t.Context()} {
			go p.Take(ctx, queue("a"), []int64{100, 1}[i]) //nolint:errcheck // the pool's counts show the outcome
			synctest.Wait()
		}
		before := p.Waiting()
		giveUp()
		synctest.Wait()
		if before != 2 || p.Waiting() != 0 || p.Used() != 4 {
			t.Errorf("%d waited, then %d, with %d used", before, p.Waiting(), p.Used())
		}
	})
}

func TestBusyHoldersMakeRoomForALargeClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fair.New(300, 200)
		var releases []func()
		for range 20 {
			releases = append(releases, tryTake(p, "busy", 10))
		}
		go p.Take(t.Context(), queue("large"), 1000) //nolint:errcheck // the pool's counts show the outcome
		synctest.Wait()
		if tryTake(p, "small", 1) == nil || tryTake(p, "small", 2) == nil {
			t.Error("small claims waited behind the large one")
		}
		for _, release := range releases[:8] {
			release()
			tryTake(p, "busy", 10)
		}
		if p.Waiting() != 0 {
			t.Error("the large claim still waits, with", p.Used(), "used")
		}
		if tryTake(p, "another", 1000) != nil {
			t.Error("two of the largest claims ran at once")
		}
	})
}

func TestNothingIsOverdrawnOrLost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size, share = 3 << 40, 2 << 40
		p := fair.New(size, share)
		var releases []func()
		for _, n := range rapid.SliceOf(rapid.Int64Range(-1, 2*size)).Draw(t, "claims") {
			if release := tryTake(p, fmt.Sprint(n%3), n); release != nil {
				releases = append(releases, release, release)
			} else if len(releases) == 0 {
				t.Fatal("an idle pool refused", n)
			}
			if p.Used() > size {
				t.Fatal("used", p.Used())
			}
		}
		for _, release := range releases {
			release()
		}
		if p.Used() != 0 || p.Waiting() != 0 {
			t.Fatal("left", p.Used(), p.Waiting())
		}
	})
}
