package message_test

import (
	"context"
	"encoding/base64"
	"errors"
	"testing"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
)

type admitFunc func(context.Context, []admission.Input) ([]attachment.Ref, error)

func (f admitFunc) Admit(ctx context.Context, inputs []admission.Input) ([]attachment.Ref, error) {
	return f(ctx, inputs)
}

func upload(data []byte) message.Upload { return message.Upload{Input: admission.Input{Data: data}} }

func TestRawAndBase64GoThroughOneAdmit(t *testing.T) {
	w := newWorld(t)
	calls := 0
	store := admitFunc(func(ctx context.Context, inputs []admission.Input) ([]attachment.Ref, error) {
		calls++
		return w.store.Admit(ctx, inputs)
	})
	png, jpeg := testimage.PNG(8, 8, 1), testimage.JPEG(8, 8, 2)
	m, err := message.Compose(t.Context(), store, message.Draft{Text: []string{"a", "b"}, Uploads: []message.Upload{
		{Input: admission.Input{Data: png, Name: `C:\Users\x\图 1.png`}, Order: new(1)},
		{Input: admission.Input{Base64: base64.StdEncoding.EncodeToString(jpeg), Name: "https://h/b.jpg?sig=1"}},
	}})
	must(t, err)
	equal(t, calls, 1)
	equal(t, sequence(m), []string{"a", "图 1.png", "b", "b.jpg"})
	for i, want := range [][]byte{png, jpeg} {
		content, err := w.store.Open(t.Context(), m.Attachments()[i].Ref)
		must(t, err)
		equal(t, content.Bytes(), want)
	}
}

func TestARefusedCommandStoresAndRunsNothing(t *testing.T) {
	image := upload(testimage.PNG(8, 8, 1))
	misplaced := message.Upload{Input: image.Input, Order: new(5)}
	backend := &memstore.Backend{}
	store, err := attachment.New(backend, attachment.Options{Limits: admission.Limits{MaxItems: 2}})
	must(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	short := admitFunc(func(context.Context, []admission.Input) ([]attachment.Ref, error) { return nil, nil })

	for _, c := range []struct {
		name    string
		ctx     context.Context
		store   message.Admitter
		accepts bool
		uploads []message.Upload
		want    error
	}{
		{"images not accepted", t.Context(), store, false, []message.Upload{image}, errcode.MessageImagesNotAccepted},
		{"not accepted, with every other fault", t.Context(), nil, false, []message.Upload{misplaced}, errcode.MessageImagesNotAccepted},
		{"no store", t.Context(), nil, true, []message.Upload{image}, errcode.StoreMisconfigured},
		{"a nil pointer as the store", t.Context(), (*attachment.Store)(nil), true, []message.Upload{image}, errcode.StoreMisconfigured},
		{"a store that loses references", t.Context(), short, true, []message.Upload{image}, errcode.StoreMisconfigured},
		{"a bad slot", t.Context(), store, true, []message.Upload{image, misplaced}, errcode.MessageInvalid},
		{"too many", t.Context(), store, true, []message.Upload{image, image, image}, errcode.AttachmentTooMany},
		{"one broken image", t.Context(), store, true, []message.Upload{image, upload(image.Data[:60])}, errcode.AttachmentInvalidImage},
		{"cancelled", ended, store, true, []message.Upload{image}, context.Canceled},
		{"cancelled, with only text", ended, store, false, nil, context.Canceled},
	} {
		t.Run(c.name, func(t *testing.T) {
			command := message.Command{Name: "c", AcceptsImages: c.accepts, Handler: func(context.Context, message.Message) error {
				t.Error("the handler ran")
				return nil
			}}
			if err := command.Run(c.ctx, c.store, message.Draft{Text: []string{"a"}, Uploads: c.uploads}); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			equal(t, len(backend.Keys()), 0)
		})
	}
}

func TestCancellationDuringAdmitStopsTheHandler(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	store := admitFunc(func(context.Context, []admission.Input) ([]attachment.Ref, error) {
		cancel()
		return []attachment.Ref{someRef(1)}, nil
	})
	command := message.Command{AcceptsImages: true, Handler: func(context.Context, message.Message) error { return errors.New("it ran") }}
	if err := command.Run(ctx, store, message.Draft{Uploads: []message.Upload{upload(nil)}}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestAHandlerGetsTheMessageAndDecidesTheError(t *testing.T) {
	var got message.Message
	own := errors.New("the handler's own")
	command := message.Command{AcceptsImages: true, Handler: func(_ context.Context, m message.Message) error {
		got = m
		return own
	}}
	if err := command.Run(t.Context(), newWorld(t).store, message.Draft{Uploads: []message.Upload{upload(testimage.PNG(9, 7, 1))}}); !errors.Is(err, own) {
		t.Fatal(err)
	}
	equal(t, got.Attachments()[0].Ref.Width, 9)

	command.AcceptsImages = false
	if err := command.Run(t.Context(), nil, message.Draft{Text: []string{"text needs no store"}}); !errors.Is(err, own) {
		t.Fatal(err)
	}
	equal(t, got.Texts(), []string{"text needs no store"})
	wantCode(t, message.Command{}.Run(t.Context(), nil, message.Draft{}), errcode.MessageInvalid)
}

func TestANewImageIsRefusedUpFrontWithoutVision(t *testing.T) {
	w, blind := newWorld(t), preset(t, "anthropic")
	blind.ImageTypes = nil
	png := testimage.PNG(8, 8, 1)
	for _, input := range []admission.Input{{Data: png}, {Base64: "data:image/png;base64," + base64.StdEncoding.EncodeToString(png)}} {
		_, err := message.ComposeFor(t.Context(), w.store, blind, message.Draft{Uploads: []message.Upload{{Input: input}}})
		wantCode(t, err, errcode.MessageImagesNotAccepted)
	}
	equal(t, len(w.backend.Keys()), 0)

	document, err := message.ComposeFor(t.Context(), w.store, blind, message.Draft{Uploads: []message.Upload{upload(pdf(100, 1))}})
	must(t, err)
	must(t, blind.Accepts(document))
	image, err := message.ComposeFor(t.Context(), w.store, preset(t, "anthropic"), message.Draft{Uploads: []message.Upload{upload(png)}})
	must(t, err)
	wantCode(t, blind.Accepts(image), errcode.MessageImagesNotAccepted)
}
