package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// A variant wraps the backend of the hosts, to take a part of the protocol out.
type variant func(link) store.Backend

func asBuilt(l link) store.Backend { return l }

// flawed holds the variants in which the simulation must find a loss.
var flawed = map[string]variant{
	"without markers":              func(l link) store.Backend { return hidesMarkers{link: l} },
	"trusting a marked base key":   func(l link) store.Backend { return hidesMarkers{link: l, onlyBesideBase: true} },
	"without copies":               func(l link) store.Backend { return withoutCopies{link: l} },
	"touch in place":               func(l link) store.Backend { return withoutCopies{link: l, touch: true} },
	"erasing without markers":      func(l link) store.Backend { return skipsWrites{l, isErasing} },
	"without renewal by use":       func(l link) store.Backend { return skipsWrites{l, isRenewing} },
	"never withdrawing a renewal":  func(l link) store.Backend { return findsEverySource{l} },
	"relying on another owner":     func(l link) store.Backend { return sharesObjects{l} },
	"ignoring a tenant's own age":  func(l link) store.Backend { return rewritesPolicy{l, "tenants"} },
	"ignoring the age of a policy": func(l link) store.Backend { return rewritesPolicy{l, "lengthened"} },
}

// hidesMarkers lists no marker, or none while the base key is there.
type hidesMarkers struct {
	link
	onlyBesideBase bool
}

func (b hidesMarkers) List(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		hide := !b.onlyBesideBase
		for info, err := range b.link.List(ctx, prefix) {
			key, _ := layout.Parse(info.Key)
			hide = hide || key.Role == layout.Base // base keys are listed first
			// A marker that names a copy is shown, so that any loss is the base key's.
			if key.Role == layout.Marker && hide && !b.namesACopy(info.Key) {
				continue
			}
			if !yield(info, err) {
				return
			}
		}
	}
}

func (w *world) namesACopy(marker string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.serials[strings.Replace(marker, ".gone-", ".", 1)] != 0
}

// withoutCopies writes only base keys: with a plain conditional PUT, for which
// "exists" is success, or else by overwriting.
type withoutCopies struct {
	link
	touch bool
}

func (b withoutCopies) Create(ctx context.Context, key string, body store.Body) error {
	if k, _ := layout.Parse(key); k.Role == layout.Copy && !layout.IsRenewal(key) {
		key = k.Base
	} else if k.Role != layout.Base {
		return b.link.Create(ctx, key, body)
	}
	if err := b.put(ctx, key, body, b.touch); !errors.Is(err, store.ErrExists) {
		return err
	}
	return nil
}

// skipsWrites calls some writes done without making them.
type skipsWrites struct {
	link
	skip func(ctx context.Context, key string) bool
}

func isErasing(ctx context.Context, _ string) bool { return ctx.Value(erasureKey{}) != nil }

func isRenewing(_ context.Context, key string) bool { return layout.IsRenewal(key) }

func (b skipsWrites) Create(ctx context.Context, key string, body store.Body) error {
	if b.skip(ctx, key) {
		return nil
	}
	return b.link.Create(ctx, key, body)
}

// findsEverySource tells a renewal that the object it copied is still there.
type findsEverySource struct{ link }

func (findsEverySource) Stat(_ context.Context, key string) (store.Info, error) {
	return store.Info{Key: key}, nil
}

// sharesObjects does not write a session's object if another owner has a sound one.
type sharesObjects struct{ link }

func (b sharesObjects) Create(ctx context.Context, key string, body store.Body) error {
	shared := false
	if k, _ := layout.Parse(key); k.Owner != "" && k.Role != layout.Marker {
		b.locked(func() {
			own := b.contentOf(k.Base)
			shared = slices.ContainsFunc(own.family, func(c *content) bool { return c != own && len(b.readable(c)) > 0 })
		})
	}
	if shared {
		return nil
	}
	return b.link.Create(ctx, key, body)
}

// rewritesPolicy takes one field out of the policy. Without "lengthened", it also makes
// the policy look as if it had always been there.
type rewritesPolicy struct {
	link
	without string
}

func (b rewritesPolicy) Get(ctx context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	body, info, err := b.link.Get(ctx, key, r)
	if key != layout.PolicyKey || err != nil {
		return body, info, err
	}
	var fields map[string]json.RawMessage
	b.must(json.NewDecoder(body).Decode(&fields))
	if delete(fields, b.without); b.without == "lengthened" {
		info.Modified = time.Time{}
	}
	return io.NopCloser(bytes.NewReader(ok(json.Marshal(fields)))), info, nil
}
