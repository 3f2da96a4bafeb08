package message_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
)

func Example() {
	ctx := context.Background()
	store, err := attachment.New(&memstore.Backend{}, attachment.Options{})
	if err != nil {
		log.Fatal(err)
	}

	// On the way in, bytes go to the store and the message goes to the log.
	m, err := message.Compose(ctx, store, message.Draft{
		Text:    []string{"Look at this:", "What is wrong?"},
		Uploads: []message.Upload{{Input: admission.Input{Data: testimage.GIF(64, 48, 3, 1), Name: "/home/me/demo.gif"}, Order: new(1)}},
	})
	if err != nil {
		log.Fatal(err)
	}
	history := []message.Entry{{ID: "1", Role: message.User, Message: m}}
	fmt.Println(m.Attachments()[0].Chip())

	// On the way out, any node builds the request from the log.
	conversation, err := message.Fold(history)
	if err != nil {
		log.Fatal(err)
	}
	profile, err := message.Preset("gemini")
	if err != nil {
		log.Fatal(err)
	}
	request, err := message.NewMaterializer(store, message.Options{}).Materialize(ctx, conversation, profile, message.RequestOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.92s…\n", request.Encode())
	for _, change := range request.Report() {
		fmt.Println(change.Name, change.Action, change.Reasons)
	}
	// Output:
	// 📎 demo.gif · image/gif
	// [{"role":"user","parts":[{"text":"Look at this:"},{"inlineData":{"mimeType":"image/png","dat…
	// demo.gif converted [type animation]
}

func ExampleDecode() {
	_, err := message.Decode([]byte(`{"text":["hello"],"path":"/tmp/a.png"}`))
	fmt.Println(err)
	// Output:
	// MESSAGE_INVALID: the message cannot be read: it has the field "path", and may have only text, attachments
}

func ExampleCommand_Run() {
	help := message.Command{Name: "help", Handler: func(context.Context, message.Message) error { return nil }}
	draft := message.Draft{Uploads: []message.Upload{{Input: admission.Input{Data: testimage.PNG(8, 8, 1)}}}}
	fmt.Println(errcode.Of(help.Run(context.Background(), nil, draft)))
	// Output:
	// MESSAGE_IMAGES_NOT_ACCEPTED
}

func ExampleFold() {
	conversation, err := message.Fold([]message.Entry{
		{ID: "1", Role: message.User, Message: message.Text("A long question")},
		{ID: "2", Role: message.Assistant, Message: message.Text("A long answer")},
		{ID: "3", Role: message.User, Message: message.Text("Go on")},
		{ID: "4", Role: message.User, Message: message.Text("A summary"), Replaces: []string{"1", "2"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range conversation.Entries() {
		fmt.Println(e.ID, e.Message.Texts())
	}
	// Output:
	// 4 [A summary]
	// 3 [Go on]
}

func ExampleProfile_UnmarshalJSON() {
	var profile message.Profile
	if err := json.Unmarshal([]byte(`{"preset":"anthropic","maxImages":600}`), &profile); err != nil {
		log.Fatal(err)
	}
	fmt.Println(profile.API, profile.MaxImages, profile.MaxSide)
	// Output:
	// anthropic 600 8000
}
