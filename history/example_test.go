package history_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/store/fs"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "pannier")
	defer os.RemoveAll(dir)
	backend, _ := fs.New(dir)
	p, _ := pannier.New(backend, pannier.Options{})

	// The image is a GIF of one pixel, which its tool has labelled as a PNG.
	turn := `{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png",` +
		`"data":"R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs="}}]}`

	stowed, err := p.Histories().Stow(ctx, []byte(turn), history.StowOptions{Namespace: "session-42"})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Printf("for the log: %s\n", stowed.Bytes())

	profile, _ := history.Preset("anthropic")
	request, err := p.Histories().Restore(ctx, stowed.Bytes(), history.RestoreOptions{Profile: &profile})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Printf("for the model: %s\n", request.Bytes())
	fmt.Println(request.Report()[0])
	// Output:
	// for the log: {"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"attachment://sha256/6c63cc5063ac82d8bbc925f9a31adf3a87f1510c021e0fde51854d60484b5019?type=image/gif&bytes=35&width=1&height=1"}}]}
	// for the model: {"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs="}}]}
	// document 1 at "/content/0": repaired: it is labelled as image/gif
}
