// These are the variables that the Go snippets in the release's docs take for granted.
package main

import (
	"bytes"
	"context"
	"image"
	imagepng "image/png"
	"io"
	"log"
	"strings"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store/storeurl"
)

var (
	ctx      = context.Background()
	storeURL = new("store")
	api      = new("http://127.0.0.1:1") // no snippet sends a request
	backend  = must(storeurl.Open(ctx, *storeURL))
	p        = must(pannier.New(backend, pannier.Options{}))
	parent   = "parent"
	scope    = must(spill.NewScope("session-42"))
	profile  = must(message.Preset("anthropic"))

	png, data = tallImage(), png
	ref       = must(p.Attachments().Admit(ctx, []admission.Input{{Data: png}}))[0]
	stdout    = strings.NewReader(strings.Repeat("a line of output\n", 10_000))
	turn      = []byte(`{"messages":[{"role":"user","content":"Hello"}]}`)
	lines     = bytes.NewBuffer(turn)
	file      = io.Discard

	tool      = p.Spills().Tools(scope)[2]
	arguments = []byte(`{}`)
)

func toolbox[T any](tools []T) []T { return tools }

func register(...any) {}

func tallImage() []byte {
	var b bytes.Buffer
	_ = imagepng.Encode(&b, image.NewGray(image.Rect(0, 0, 1280, 7000)))
	return b.Bytes()
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() { must(0, snippet()) }
