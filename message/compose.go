package message

import (
	"cmp"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
)

// An Admitter stores a draft's uploads. [*attachment.Store] is one.
type Admitter interface {
	// Admit must return a valid reference for each input, in order, and only once all
	// are stored. Otherwise it must return an error, which Compose passes on. Compose
	// calls it at most once, with at least one input, after checking the rest of the draft.
	Admit(ctx context.Context, inputs []admission.Input) ([]attachment.Ref, error)
}

// A Draft is what a user sent, bytes and all. It does not belong in a log.
type Draft struct {
	Text    []string
	Uploads []Upload
}

// An Upload is one file of a draft. Its name is cleaned for the message.
type Upload struct {
	admission.Input

	// Order is as in [Attachment]. If it is nil, the upload follows the text.
	Order *int
}

// Compose stores a draft's uploads through exactly one Admit, and returns the
// message that refers to them. A draft without uploads needs no store.
//
// It fails, in this order of precedence, if ctx has ended, if there is no store
// (STORE_MISCONFIGURED), if an order or a text is invalid (MESSAGE_INVALID), or
// if Admit fails. In the first three cases nothing is stored.
func Compose(ctx context.Context, store Admitter, d Draft) (Message, error) {
	if err := ctx.Err(); err != nil {
		return Message{}, err
	}
	if len(d.Uploads) == 0 {
		return New(d.Text)
	}
	// A host's unset field gives a nil pointer inside the interface.
	if v := reflect.ValueOf(store); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return Message{}, errNoStore()
	}
	if err := checkText(d.Text); err != nil {
		return Message{}, err
	}
	inputs, orders := make([]admission.Input, len(d.Uploads)), make([]*int, len(d.Uploads))
	for i, u := range d.Uploads {
		inputs[i], orders[i] = u.Input, u.Order
	}
	slots, err := assignSlots(len(d.Text), orders)
	if err != nil {
		return Message{}, err
	}
	refs, err := store.Admit(ctx, inputs)
	switch {
	case ctx.Err() != nil:
		return Message{}, ctx.Err()
	case err != nil:
		return Message{}, err
	case len(refs) != len(inputs):
		return Message{}, errcode.New(errcode.StoreMisconfigured, "the store's Admit returned %d references for %d inputs", len(refs), len(inputs))
	}
	attachments := make([]Attachment, len(refs))
	for i, ref := range refs {
		attachments[i] = Attachment{Ref: ref, Order: &slots[i], Name: admission.CleanName(d.Uploads[i].Name)}
	}
	return New(d.Text, attachments...)
}

// ComposeFor is [Compose] for a message that will go to a model. If the model
// has no vision, a draft with an image is refused before anything is stored,
// with MESSAGE_IMAGES_NOT_ACCEPTED.
func ComposeFor(ctx context.Context, store Admitter, model Profile, d Draft) (Message, error) {
	if err := cmp.Or(ctx.Err(), model.Accepts(d)); err != nil {
		return Message{}, err
	}
	return Compose(ctx, store, d)
}

// HasImage reports whether one of the uploads is an image.
func (d Draft) HasImage() bool { return slices.ContainsFunc(d.Uploads, Upload.isImage) }

// isImage judges an upload by its bytes, as admission will.
func (u Upload) isImage() bool {
	checker, err := admission.NewChecker(admission.Limits{MaxBytes: math.MaxInt32, MaxBatchBytes: math.MaxInt32}, 0)
	if err != nil {
		return false
	}
	items, err := checker.Inspect([]admission.Input{{Data: u.Data, Base64: u.Base64}})
	return err == nil && admission.IsImage(items[0].MediaType) || errors.Is(err, errcode.AttachmentTooManyPixels)
}

// A Command describes something that a user runs, such as a slash command.
type Command struct {
	Name string

	// AcceptsImages lets the command be given uploads: images, and any other
	// type that the store admits.
	AcceptsImages bool

	// Handler gets references, never bytes. The message reaches a model only if
	// the handler adds it to the host's history.
	Handler func(ctx context.Context, m Message) error
}

// Run composes the draft as [Compose] does and calls the handler, whose error
// it returns. A command that accepts no images refuses uploads with
// MESSAGE_IMAGES_NOT_ACCEPTED, before the store is considered. After any
// failure or cancellation the handler is not called.
func (c Command) Run(ctx context.Context, store Admitter, d Draft) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.Handler == nil:
		return invalid("the command %.80q has no handler", c.Name)
	case len(d.Uploads) > 0 && !c.AcceptsImages:
		return errcode.New(errcode.MessageImagesNotAccepted, "the command %.80q takes no images; run it without attachments", c.Name)
	}
	m, err := Compose(ctx, store, d)
	if err != nil {
		return err
	}
	return c.Handler(ctx, m)
}

func errNoStore() error {
	return errcode.New(errcode.StoreMisconfigured, "no attachment store is configured; set one up, or send only text")
}
