package formattest

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/image/imagecheck"
)

// A Countdown is a context that ends once it has been asked Left times.
type Countdown struct {
	context.Context
	Left int
}

// Err counts one more question.
func (c *Countdown) Err() error {
	if c.Left--; c.Left < 0 {
		return context.Canceled
	}
	return nil
}

// CheckCancellation checks that validating a long file stops part way.
func CheckCancellation(t *testing.T, data []byte) {
	t.Helper()
	ctx := &Countdown{t.Context(), 4}
	if err := imagecheck.Validate(ctx, data, budget.New(1<<30)); !errors.Is(err, context.Canceled) || ctx.Left < -2 {
		t.Errorf("got %v, %d checks after the end", err, -ctx.Left)
	}
}

// Allocated returns the bytes that f allocates, starting with empty pools.
func Allocated(f func()) int64 {
	var before, after runtime.MemStats
	runtime.GC() // A pool outlives one collection.
	runtime.GC()
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

// CheckFlatMemory checks that a large picture is validated in little memory.
func CheckFlatMemory(t *testing.T, data []byte) {
	t.Helper()
	var err error
	if n := Allocated(func() { err = Validate(data) }); n >= 256<<10 || err != nil {
		t.Errorf("allocated %d bytes, %v", n, err)
	}
}

// CheckBudget checks that validation waits for memory, and gives it back whether
// or not the file is valid. While it waits, it must not hold up a smaller picture.
func CheckBudget(t *testing.T, valid, broken []byte) {
	h, _ := imagecheck.ReadHeader(valid)
	synctest.Test(t, func(t *testing.T) {
		mem := budget.New(4)
		release, _ := mem.AcquireFairly(t.Context(), 3, int64(h.Width*h.Height))
		done := make(chan error, 1)
		go func() { done <- imagecheck.Validate(t.Context(), valid, mem) }()
		if synctest.Wait(); len(done) > 0 {
			t.Error("it did not wait for memory")
		}
		releaseSmall, _ := mem.AcquireFairly(t.Context(), 1, 1) // deadlocks if it queues behind the walk
		releaseSmall()
		release()
		Must(t, <-done)
		if imagecheck.Validate(t.Context(), broken, mem) == nil {
			t.Error("the broken file passed")
		}
		// This deadlocks if either walk kept its share.
		_, err := mem.Acquire(t.Context(), 4)
		Must(t, err)
	})
}
