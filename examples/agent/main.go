// Command agent is a tool-calling host on Anthropic's official SDK. Its log holds
// the SDK's own messages, with references in place of images and long output.
//
// Pannier appears in three places: the log is stowed, the HTTP client restores
// requests, and the model gets tools to read what was taken out. README.md says how to run it.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/history"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store/storeurl"
)

var (
	api      = flag.String("api", "http://127.0.0.1:8089", "address of the Messages API")
	model    = flag.String("model", "claude-sonnet-5-5", "the model")
	storeURL = flag.String("store", "store", "folder or URL of the store")
	session  = flag.String("session", "demo", "the session, whose log is SESSION.jsonl")
	photo    = flag.String("photo", "", "an image to send with the question")
)

func main() {
	flag.Parse()
	if err := run(context.Background(), flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, question string) error {
	backend, err := storeurl.Open(ctx, *storeURL)
	if err != nil {
		return err
	}
	p, err := pannier.New(backend, pannier.Options{})
	if err != nil {
		return err
	}
	scope, err := spill.NewScope(*session)
	if err != nil {
		return err
	}
	profile, err := history.Preset("anthropic")
	if err != nil {
		return err
	}
	// When old results pile up, they are cut to notes, which the model can follow with its tools.
	profile.MaxTokens, profile.ResultTokens = 150_000, 20_000
	// On its way out, each request gets its images back, fitted to the model.
	transport, err := p.Histories().Transport(nil, history.TransportOptions{
		URL: *api + "/v1/messages", Profile: &profile, Scope: func(context.Context) spill.Scope { return scope },
		Report: warn,
	})
	if err != nil {
		return err
	}
	client := anthropic.NewClient(option.WithBaseURL(*api), option.WithHTTPClient(&http.Client{Transport: transport}))
	tools := toolbox{spills: p.Spills().Tools(scope), view: p.Histories().ViewTool()}

	asked := []anthropic.ContentBlockParamUnion{anthropic.NewTextBlock(question)}
	if *photo != "" {
		image, err := imageFile(*photo)
		if err != nil {
			return err
		}
		asked = append(asked, anthropic.ContentBlockParamUnion{OfImage: image})
	}
	added := []anthropic.MessageParam{anthropic.NewUserMessage(asked...)}
	for {
		if err := appendLog(ctx, p, added...); err != nil {
			return err
		}
		messages, err := readLog()
		if err != nil {
			return err
		}
		reply, err := client.Messages.New(ctx, anthropic.MessageNewParams{
			Model: *model, MaxTokens: 1024, Tools: tools.declarations(), Messages: messages,
		})
		if err != nil {
			return err
		}
		var results []anthropic.ContentBlockParamUnion
		for _, block := range reply.Content {
			switch block.Type {
			case "tool_use":
				fmt.Printf("%s %s\n", block.Name, block.Input)
				results = append(results, tools.call(ctx, block.ID, block.Name, block.Input))
			case "text":
				fmt.Println(block.Text)
			}
		}
		if results == nil {
			return appendLog(ctx, p, reply.ToParam())
		}
		// Calls are logged together with their results, so that a crash leaves none unpaired.
		added = []anthropic.MessageParam{reply.ToParam(), anthropic.NewUserMessage(results...)}
	}
}

// warn logs the changes that need attention, such as an image that has expired.
func warn(_ context.Context, changes []history.Change) {
	for _, change := range changes {
		if !change.IsRoutine() {
			log.Print(change)
		}
	}
}

// appendLog stows messages, and adds them to the log with one write.
func appendLog(ctx context.Context, p *pannier.Pannier, messages ...anthropic.MessageParam) error {
	var lines bytes.Buffer
	for _, m := range messages {
		if err := json.NewEncoder(&lines).Encode(m); err != nil {
			return err
		}
	}
	stowed, err := p.Histories().Stow(ctx, lines.Bytes(), history.StowOptions{Namespace: *session})
	if err != nil {
		return err
	}
	warn(ctx, stowed.Report())
	file, err := os.OpenFile(*session+".jsonl", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(stowed.Bytes())
	return errors.Join(err, file.Close())
}

// readLog returns the messages exactly as they were logged, by any process.
func readLog() (messages []anthropic.MessageParam, err error) {
	lines, err := os.ReadFile(*session + ".jsonl")
	for line := range bytes.Lines(lines) {
		messages = append(messages, param.Override[anthropic.MessageParam](json.RawMessage(line)))
	}
	return messages, err
}
