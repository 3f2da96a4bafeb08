package lifecycle_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store/fs"
)

func Example() {
	dir, _ := os.MkdirTemp("", "pannier")
	defer os.RemoveAll(dir)
	backend, _ := fs.New(dir)
	m, _ := lifecycle.New(backend, lifecycle.Options{})

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if _, err := m.SetPolicy(ctx, lifecycle.Policy{AttachmentDays: 30, SpillDays: 7}, lifecycle.SetOptions{}); err != nil {
		log.Print(err)
		return
	}
	// A host runs this on a goroutine of its own, until it shuts down.
	err := m.Loop(ctx, 6*time.Hour, lifecycle.SweepOptions{}, func(s lifecycle.Summary, err error) {
		fmt.Println("deleted:", s.Attachments.Objects+s.Spills.Objects, "error:", err)
		stop()
	})
	fmt.Println(err)
	// Output:
	// deleted: 0 error: <nil>
	// context canceled
}
