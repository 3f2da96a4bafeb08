package message_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/message"
	"github.com/pannier/pannier/observe"
)

// A world is a store in memory, a node that uses it, and their clock.
type world struct {
	t        testing.TB
	backend  *memstore.Backend
	store    *attachment.Store
	messages *message.Materializer
	elapsed  atomic.Int64
	fits     atomic.Int64 // misses of the fitted cache
}

func newWorld(t testing.TB) *world {
	w := &world{t: t}
	w.backend = &memstore.Backend{Now: w.now}
	w.restart(0)
	return w
}

func (w *world) now() time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(w.elapsed.Load()))
}

func (w *world) wait(d time.Duration) { w.elapsed.Add(int64(d)) }

// restart replaces the node by one with empty caches.
func (w *world) restart(fittedBytes int64) {
	var err error
	w.store, err = attachment.New(w.backend, attachment.Options{
		Now: w.now, Limits: admission.Limits{AllowTypes: []string{"application/pdf", "application/zip", "application/json", "text/*"}},
	})
	must(w.t, err)
	w.messages = message.NewMaterializer(w.store, message.Options{CacheBytes: fittedBytes, Now: w.now, Hook: func(e observe.Event) {
		if e == (observe.Event{Kind: observe.CacheMiss, Name: "fitted"}) {
			w.fits.Add(1)
		}
	}})
}

// user composes a message of strings, files' bytes and inputs, in that order of slots.
func (w *world) user(parts ...any) message.Entry {
	w.t.Helper()
	var d message.Draft
	for slot, part := range parts {
		switch part := part.(type) {
		case string:
			d.Text = append(d.Text, part)
		case []byte:
			d.Uploads = append(d.Uploads, message.Upload{Input: admission.Input{Data: part}, Order: &slot})
		case admission.Input:
			d.Uploads = append(d.Uploads, message.Upload{Input: part, Order: &slot})
		}
	}
	m, err := message.Compose(w.t.Context(), w.store, d)
	must(w.t, err)
	return message.Entry{Role: message.User, Message: m}
}

// turns returns n messages of one small image each.
func (w *world) turns(n int) (entries []message.Entry) {
	for i := range n {
		entries = append(entries, w.user(picture(i)))
	}
	return entries
}

func (w *world) try(p message.Profile, o message.RequestOptions, entries ...message.Entry) (*message.Request, error) {
	return w.messages.Materialize(w.t.Context(), fold(w.t, entries...), p, o)
}

func (w *world) request(p message.Profile, entries ...message.Entry) *message.Request {
	w.t.Helper()
	r, err := w.try(p, message.RequestOptions{}, entries...)
	must(w.t, err)
	return r
}

func (w *world) keyOf(e message.Entry) string {
	digits := strings.TrimPrefix(string(e.Message.Attachments()[0].Ref.ID), "sha256:")
	return "v1/attachments/default/" + digits[:2] + "/" + digits
}

// expire removes an entry's first attachment behind the node's back.
func (w *world) expire(e message.Entry) { must(w.t, w.backend.Delete(w.t.Context(), w.keyOf(e))) }

func picture(seed int) []byte { return testimage.PNG(40, 30, uint64(seed)) }

func pdf(size, seed int) []byte { return padded(fmt.Appendf(nil, "%%PDF-1.7\n%% %d\n", seed), size) }

// padded adds bytes after a file's end, as phones do.
func padded(data []byte, size int) []byte {
	return append(bytes.Clone(data), bytes.Repeat([]byte{'\n'}, size-len(data))...)
}

func blocks(r *message.Request) (all []message.Block) {
	for _, turn := range r.Turns() {
		all = append(all, turn.Blocks...)
	}
	return all
}

// outline gives a letter for each block: text or note, image, document.
func outline(r *message.Request) (letters string) {
	for _, b := range blocks(r) {
		switch {
		case b.MediaType == "":
			letters += "t"
		case b.Width > 0:
			letters += "I"
		default:
			letters += "D"
		}
	}
	return letters
}

func changes(r *message.Request) (all []string) {
	for _, c := range r.Report() {
		all = append(all, fmt.Sprintf("%d.%d %s %v", c.Turn, c.Slot, c.Action, c.Reasons))
	}
	return all
}
