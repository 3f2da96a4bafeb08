package admission

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/image/format/formattest"
)

// With the budget taken, each worker stops at its first progressive JPEG.
func TestValidateWorksOnEveryCoreAndStopsWhenCancelled(t *testing.T) {
	cores := runtime.NumCPU()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores + 4)) // spare threads add no worker
	data := formattest.Sample(t, "progressive.jpg")
	synctest.Test(t, func(t *testing.T) {
		c, _ := NewChecker(Limits{MaxItems: cores + 4}, 1)
		items, err := c.Inspect(slices.Repeat([]Input{{Data: data}}, cores+4))
		if err != nil {
			t.Fatal(err)
		}
		release, _ := c.memory.Acquire(t.Context(), 1)
		defer release()
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- c.Validate(ctx, items) }()
		synctest.Wait()
		stacks := make([]byte, 1<<20)
		if n := strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "imagecheck.Validate("); n != cores {
			t.Errorf("%d images are being validated on %d cores", n, cores)
		}
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) || strings.Contains(err.Error(), "ATTACHMENT") {
			t.Errorf("got %v", err)
		}
	})
}

// Without a budget, the parser of a progressive JPEG panics in every worker.
func TestAParsersPanicBecomesOneCodedError(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	c, _ := NewChecker(Limits{}, 0)
	c.memory = nil
	items, err := c.Inspect(slices.Repeat([]Input{{Data: formattest.Sample(t, "progressive.jpg")}}, 50))
	formattest.Must(t, err)
	err = c.Validate(t.Context(), items)
	if !errors.Is(err, errcode.AttachmentInvalidImage) || !strings.Contains(err.Error(), "item 1 could not be checked") {
		t.Errorf("got %v", err)
	}
}
