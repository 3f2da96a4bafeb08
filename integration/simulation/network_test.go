package simulation

import (
	"bytes"
	"context"
	"io"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

var (
	errNoReply = errcode.New(errcode.StoreUnavailable, "no reply came")
	errDenied  = errcode.New(errcode.StoreDenied, "these credentials may not do that")
)

// A link is one node's way to the server: a backend whose requests stall, lose
// their replies, and land late or twice.
type link struct {
	*world
	node      string
	faultless bool
	noDelete  bool // the node's credentials may not delete
}

// An erasure is found in the context of Erase's requests.
type erasure struct {
	wholeSession bool
	mayMark      bool
	givesUp      bool // on every DELETE of content, which then lands late
}

type erasureKey struct{}

// delay is usually a few milliseconds. At most it is just under the three
// quarters of the maximum age that the promise allows a request.
func (l link) delay(r *rand.Rand) time.Duration {
	switch x := r.Float64(); {
	case x < l.faultRate/4:
		return upTo(r, l.longestStall())
	case x < l.faultRate:
		return upTo(r, l.firstAge/20)
	}
	return upTo(r, 50*time.Millisecond)
}

// request has the server run effect, and returns its error if the reply arrives.
func (l link) request(ctx context.Context, call, key string, effect func(late bool) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	r := l.dice(l.node, call, l.identify(key))
	if l.faultless {
		time.Sleep(upTo(r, 50*time.Millisecond))
		l.locked(func() { err = effect(false) })
		return err
	}
	defer func() {
		if errcode.Of(err) != "" || ctx.Err() != nil {
			l.locked(func() { l.lastFailure[l.node] = time.Now() })
		}
	}()
	landLate := func() {
		if after := upTo(r, l.longestStall()); call == "create" || call == "delete" {
			l.inFlight.Go(func() {
				time.Sleep(after)
				l.locked(func() {
					l.seen["late requests"]++
					_ = effect(true) // nobody is listening
				})
			})
		}
	}

	fate := r.Float64() / l.faultRate
	parsed, _ := layout.Parse(key)
	if e, _ := ctx.Value(erasureKey{}).(erasure); e.givesUp && call == "delete" && parsed.Role != layout.Marker {
		fate = 0
	}
	switch {
	case fate < 0.25: // the caller gives up first
		landLate()
		return failAfter(ctx, upTo(r, time.Minute))
	case fate < 0.75, call == "delete" && r.Float64() < l.repeatRate:
		// The client sends it again, and the first attempt is still on its way.
		landLate()
	}
	if err := wait(ctx, l.delay(r)); err != nil {
		return err
	}
	lost := fate >= 0.75 && fate < 1
	l.locked(func() {
		if err = effect(false); lost {
			l.seen["lost replies"]++
		}
	})
	if lost {
		return failAfter(ctx, upTo(r, time.Minute))
	}
	if cancelled := wait(ctx, l.delay(r)); cancelled != nil {
		return cancelled
	}
	return err
}

func failAfter(ctx context.Context, d time.Duration) error {
	if err := wait(ctx, d); err != nil {
		return err
	}
	return errNoReply
}

func wait(ctx context.Context, d time.Duration) error {
	if ctx.Done() == nil {
		time.Sleep(d)
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l link) put(ctx context.Context, key string, body store.Body, overwrite bool) error {
	data := make([]byte, body.Size())
	_, err := io.ReadFull(body.Reader(), data)
	l.must(err)
	// Erase goes on without a marker that it cannot write, and then nothing guards
	// against its late DELETE. So its markers either all arrive, or are all denied.
	if e, erasing := ctx.Value(erasureKey{}).(erasure); erasing {
		if l.faultless = true; !e.mayMark {
			return errDenied
		}
	}
	if layout.IsRenewal(key) {
		l.raceWithErase(key)
	}
	l.locked(func() { l.sent(l.node, key) })
	return l.request(ctx, "create", key, func(late bool) error { return l.create(l.node, key, data, overwrite, late) })
}

// raceWithErase sometimes starts an Erase while a renewal is on its way. By
// chance alone, the two would seldom meet.
func (l link) raceWithErase(key string) {
	if r := l.dice(l.node, "race", layout.BaseOf(key)); len(l.erasers) > 0 && r.IntN(3) == 0 {
		eraser, c := oneOf(r, l.erasers...), l.contentOf(layout.BaseOf(key))
		e := erasure{mayMark: true, wholeSession: r.IntN(2) == 0}
		l.actors.Go(func() { l.erase(eraser, c, e) })
		time.Sleep(upTo(r, time.Second))
	}
}

func (l link) Create(ctx context.Context, key string, body store.Body) error {
	return l.put(ctx, key, body, false)
}

func (l link) Replace(ctx context.Context, key string, body store.Body) error {
	return l.put(ctx, key, body, true)
}

func (l link) Delete(ctx context.Context, key string) error {
	if l.noDelete {
		return errDenied
	}
	if e, erasing := ctx.Value(erasureKey{}).(erasure); erasing && !e.mayMark {
		l.faultless = true
	}
	return l.request(ctx, "delete", key, func(bool) error {
		l.delete(l.node, key)
		return nil
	})
}

func (l link) Get(ctx context.Context, key string, part store.Range) (body io.ReadCloser, info store.Info, err error) {
	err = l.request(ctx, "get", key, func(bool) error {
		o := l.objects[key]
		if o == nil {
			return store.ErrNotFound
		}
		offset, length := part.Within(int64(len(o.data)))
		body, info = io.NopCloser(bytes.NewReader(o.data[offset:offset+length])), o.info()
		return nil
	})
	return body, info, err
}

func (l link) Stat(ctx context.Context, key string) (store.Info, error) {
	_, info, err := l.Get(ctx, key, store.Range{})
	return info, err
}

// List is not atomic: base keys come in one page, and the rest in a later one.
func (l link) List(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		for _, bases := range []bool{true, false} {
			var page []store.Info
			err := l.request(ctx, "list", prefix, func(bool) error {
				for _, o := range l.under(prefix) {
					if (o.Role == layout.Base) == bases {
						page = append(page, o.info())
					}
				}
				return nil
			})
			if err != nil {
				yield(store.Info{}, err)
				return
			}
			for _, info := range page {
				if !yield(info, nil) {
					return
				}
			}
		}
	}
}
