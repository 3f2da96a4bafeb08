package budget_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pannier/pannier/internal/base/budget"
)

func TestBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(10)
		fits := func(n int64) bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			release, err := b.Acquire(ctx, n)
			if err == nil {
				release()
			} else if !errors.Is(err, context.DeadlineExceeded) {
				t.Error(err)
			}
			return err == nil
		}
		release, _ := b.Acquire(t.Context(), 6)
		if !fits(4) || fits(5) || fits(1000) {
			t.Error("with 6 of 10 lent, exactly 4 must be free")
		}
		release()
		release()

		release, _ = b.Acquire(t.Context(), 1000)
		if fits(1) {
			t.Error("a request above the budget must take all of it")
		}
		release()
		if !fits(10) {
			t.Error("the budget did not come back")
		}
	})
}

// run holds n bytes for a time, and returns how long it waited for them.
func run(t *testing.T, b *budget.Budget, n int64, length time.Duration) time.Duration {
	start := time.Now()
	release, err := b.AcquireFairly(t.Context(), n, int64(length))
	if err != nil {
		t.Error(err)
		return 0
	}
	defer release()
	defer time.Sleep(length)
	return time.Since(start)
}

func TestASmallJobWaitsForAtMostOneLargeOne(t *testing.T) {
	for _, large := range []int64{10, 25, 50, 75, 95, 100, 1000} {
		synctest.Test(t, func(t *testing.T) {
			b := budget.New(100)
			var jobs sync.WaitGroup
			for range 30 {
				jobs.Go(func() { run(t, b, large, time.Second) })
			}
			synctest.Wait()
			for range 5 {
				jobs.Go(func() {
					if waited := run(t, b, 10, time.Millisecond); waited > time.Second+5*time.Millisecond || large <= 75 && waited > 5*time.Millisecond {
						t.Errorf("behind jobs of %d bytes it waited %v", large, waited)
					}
				})
			}
			jobs.Wait()
		})
	}
}

func TestSmallJobsDoNotStarveALargeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(100)
		var jobs sync.WaitGroup
		for range 30 {
			jobs.Go(func() {
				for range 20 {
					run(t, b, 10, time.Millisecond)
				}
			})
		}
		synctest.Wait()
		if waited := run(t, b, 100, time.Second); waited > time.Millisecond {
			t.Errorf("it waited %v", waited)
		}
		jobs.Wait()
	})
}

func TestAJobThatGivesUpIsReportedAndLeavesItsLane(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, waited := budget.New(100), time.Duration(0)
		b.Waited = func(d time.Duration) { waited += d }
		release, _ := b.Acquire(t.Context(), 100)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, err := b.AcquireFairly(ctx, 100, int64(time.Second)); err == nil || waited != time.Minute {
			t.Errorf("got %v after %v", err, waited)
		}
		release()
		run(t, b, 100, time.Second)
	})
}
