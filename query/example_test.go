package query_test

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/pannier/pannier/query"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store/fs"
)

func ExampleRunner_Run() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "pannier")
	defer os.RemoveAll(dir)
	backend, _ := fs.New(dir)
	spills, _ := spill.New(backend, spill.Options{})
	scope, _ := spill.NewScope("session-1")
	saved, _ := spills.Save(ctx, "session-1", strings.NewReader("country;refund\nDE;12\nFR;5\nDE;30\n"))

	_, err := query.New(spills, query.Limits{}).Run(ctx, os.Stdout, scope, saved.Locator, query.Request{
		Expression: `map(select(.country == "DE").refund | tonumber) | add`, Format: query.CSV, Slurp: true,
	})
	if err != nil {
		log.Print(err)
	}
	// Output: 42
}
