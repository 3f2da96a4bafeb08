package fair_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"github.com/pannier/pannier/cmd/internal/service/fair"
)

// tryTake returns nil if the units are not free at once.
func tryTake(p *fair.Pool, tenant string, n int64) (release func()) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	release, _ = p.Take(ended, tenant, n)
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

func TestTheTenantThatHoldsLeastGoesFirstAndEachInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := fair.New(4, 4)
		tryTake(p, "busy", 1)
		held := tryTake(p, "busy", 3)
		granted := make(chan string)
		for i, claim := range []struct {
			tenant string
			units  int64
		}{{"busy", 3}, {"busy", 2}, {"new", 3}} {
			go func() {
				release, _ := p.Take(t.Context(), claim.tenant, claim.units)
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
		tryTake(p, "a", 1)
		ctx, giveUp := context.WithCancel(t.Context())
		for i, ctx := range []context.Context{ctx, t.Context()} {
			go p.Take(ctx, "a", []int64{100, 1}[i]) //nolint:errcheck // the pool's counts show the outcome
			synctest.Wait()
		}
		before := p.Waiting()
		giveUp()
		synctest.Wait()
		if before != 2 || p.Waiting() != 0 || p.Used() != 2 {
			t.Errorf("%d waited, then %d, with %d used", before, p.Waiting(), p.Used())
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
