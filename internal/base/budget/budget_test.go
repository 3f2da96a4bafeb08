package budget_test

import (
	"context"
	"errors"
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
