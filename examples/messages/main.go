// Command messages shows package message, for a host that designs its own event
// log: a message with an image, two commands, and a compaction.
//
//	go run ./examples/messages photo.jpg
//
// A host that keeps its SDK's messages should start from examples/agent instead.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/store/storeurl"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: messages IMAGE")
	}
	if err := run(context.Background(), os.Stdout, os.Getenv("PANNIER_STORE"), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, store, file string) error {
	backend, err := storeurl.Open(ctx, store)
	if err != nil {
		return err
	}
	p, err := pannier.New(backend, pannier.Options{})
	if err != nil {
		return err
	}
	profile, err := message.Preset("anthropic")
	if err != nil {
		return err
	}
	image, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	draft := message.Draft{
		Text:    []string{"What is this?"},
		Uploads: []message.Upload{{Input: admission.Input{Data: image, Name: file}}},
	}

	// A command's handler gets references. One that takes no images never runs.
	describe := message.Command{Name: "describe", AcceptsImages: true, Handler: func(_ context.Context, m message.Message) error {
		_, err := fmt.Fprintln(out, "/describe:", m.Attachments()[0].Chip())
		return err
	}}
	help := message.Command{Name: "help", Handler: func(context.Context, message.Message) error { return nil }}
	for _, command := range []message.Command{describe, help} {
		if err := command.Run(ctx, p.Attachments(), draft); errors.Is(err, errcode.MessageImagesNotAccepted) {
			fmt.Fprintf(out, "/%s takes no images\n", command.Name)
		} else if err != nil {
			return err
		}
	}

	// A message exists only once its image is stored. The log only grows: a
	// compaction is one more entry, which names those that it replaces.
	question, err := message.ComposeFor(ctx, p.Attachments(), profile, draft)
	if err != nil {
		return err
	}
	entries := []message.Entry{
		{ID: "1", Role: message.User, Message: question},
		{ID: "2", Role: message.Assistant, Message: message.Text("A bicycle.")},
		{ID: "3", Role: message.User, Message: message.Text("Summary: we looked at a bicycle."), Replaces: []string{"1", "2"}},
	}
	for i, entry := range entries {
		line, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		// Any node can build the model's request from the entries so far.
		conversation, err := message.Fold(entries[:i+1])
		if err != nil {
			return err
		}
		request, err := p.Messages().Materialize(ctx, conversation, profile, message.RequestOptions{})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "log: %s\nrequest: %d bytes in %d messages\n", line, request.Size(), len(request.Turns()))
	}
	return nil
}
