package objects

import (
	"cmp"
	"context"
	"io"
	"iter"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/store"
)

// Observed returns a backend that reports each of b's calls to hook.
func Observed(b store.Backend, hook observe.Hook) store.Backend {
	if hook == nil {
		return b
	}
	return observed{b, hook}
}

type observed struct {
	backend store.Backend
	hook    observe.Hook
}

func (o observed) report(name string, start time.Time, bytes int64, err error) {
	o.hook(observe.Event{Kind: observe.Request, Name: name, Duration: time.Since(start), Bytes: bytes, Code: errcode.Of(err)})
}

func (o observed) Replace(ctx context.Context, key string, body store.Body) error {
	return o.write(ctx, key, body, o.backend.Replace)
}

func (o observed) Create(ctx context.Context, key string, body store.Body) error {
	return o.write(ctx, key, body, o.backend.Create)
}

func (o observed) write(ctx context.Context, key string, body store.Body, put func(context.Context, string, store.Body) error) error {
	start := time.Now()
	err := put(ctx, key, body)
	sent := body.Size()
	if err != nil {
		sent = 0
	}
	o.report("create", start, sent, err)
	return err
}

func (o observed) Get(ctx context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	start := time.Now()
	body, info, err := o.backend.Get(ctx, key, r)
	if err != nil {
		o.report("get", start, 0, err)
		return nil, info, err
	}
	return &observedBody{body: body, backend: o, start: start}, info, nil
}

// observedBody reports a Get when it is closed.
type observedBody struct {
	body    io.ReadCloser
	backend observed
	start   time.Time
	bytes   int64
	err     error
}

func (b *observedBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	b.bytes += int64(n)
	b.err = cmp.Or(b.err, err)
	return n, err
}

func (b *observedBody) Close() error {
	b.backend.report("get", b.start, b.bytes, b.err)
	return b.body.Close()
}

func (o observed) Stat(ctx context.Context, key string) (store.Info, error) {
	start := time.Now()
	info, err := o.backend.Stat(ctx, key)
	o.report("stat", start, 0, err)
	return info, err
}

func (o observed) List(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		start := time.Now()
		var last error
		for info, err := range o.backend.List(ctx, prefix) {
			if last = err; !yield(info, err) {
				break
			}
		}
		o.report("list", start, 0, last)
	}
}

func (o observed) Delete(ctx context.Context, key string) error {
	start := time.Now()
	err := o.backend.Delete(ctx, key)
	o.report("delete", start, 0, err)
	return err
}
