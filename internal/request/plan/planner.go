// Package plan decides which attachments go into a model request, and in what
// form. It knows no request format: a caller describes each place that holds
// an attachment as a [Slot], and gets back an [Outcome] to write there.
//
// It may import attachment, admission, spill, observe, errcode, and the
// internal packages for images, PDFs and caching. It imports no backend.
package plan

import (
	"cmp"
	"context"
	"encoding/base64"
	"image"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/base/cache"
	"github.com/pannier/pannier/observe"
	"github.com/pannier/pannier/spill"
)

// A Source returns attachments' verified bytes.
type Source interface {
	Open(ctx context.Context, ref attachment.Ref) (attachment.Content, error)
}

// Options has the fields of message.Options, which documents them.
type Options struct {
	CacheBytes       int64
	Base64CacheBytes int64
	CacheAge         time.Duration
	DecodeMemory     int64
	DecodeLimit      int64
	LoadMemory       int64
	Now              func() time.Time
	Hook             observe.Hook
}

// A Planner keeps no state but caches, so every node makes the same plan. It is
// safe for concurrent use. A *message.Materializer converts to a *Planner.
type Planner struct {
	source Source
	spills *spill.Store // may be nil
	tenant string       // begins every cache key

	// Encodings (base64 and JSON strings) have a cache of their own. They are
	// cheap to make again, and must not push out conversions that took seconds.
	conversions *cache.Cache[conversion]
	encodings   *cache.Cache[string]

	decodeMemory *budget.Budget
	decodeLimit  int64

	// Images that may need converting can hold only a part of loadMemory, so that
	// a request whose images are cached does not queue behind them.
	loadMemory, coldLoadMemory *budget.Budget
}

// New returns a planner of the attachments in source, which may be nil.
func New(source Source, o Options) *Planner {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.DecodeMemory <= 0 {
		o.DecodeMemory = 512 << 20
	}
	total, age := max(cmp.Or(o.CacheBytes, 128<<20), 0), cmp.Or(o.CacheAge, cache.DefaultAge)
	encodingBytes := min(max(cmp.Or(o.Base64CacheBytes, total/3), 0), total)
	loadBytes := within(math.MaxInt64, max(o.LoadMemory, 0))
	return &Planner{
		source:       source,
		decodeMemory: budget.New(o.DecodeMemory), decodeLimit: o.DecodeLimit,
		loadMemory: budget.New(loadBytes), coldLoadMemory: budget.New(loadBytes / 4 * 3),
		conversions: cache.New(cache.Config[conversion]{
			Name: "fitted", MaxBytes: total - encodingBytes, MaxAge: age, WhileUsed: true, EvictAtRandom: true, Now: o.Now, Hook: o.Hook,
			Size: func(c conversion) int64 { return int64(cap(c.data)) },
		}),
		encodings: cache.New(cache.Config[string]{
			MaxBytes: encodingBytes, MaxAge: age, WhileUsed: true, EvictAtRandom: true, Now: o.Now,
			Size: func(s string) int64 { return int64(len(s)) },
		}),
	}
}

// ForTenant returns a planner of another tenant's source. The two draw on the
// same memory bounds, and never share a cache entry.
func (p *Planner) ForTenant(tenant string, source Source) *Planner {
	view := *p
	view.tenant, view.source, view.spills = Quote(tenant), source, nil
	return &view
}

// Open returns an attachment's verified bytes. It checks that a host's own
// Source returned what was asked for, because cache keys rely on the reference.
func (p *Planner) Open(ctx context.Context, ref attachment.Ref) (attachment.Content, error) {
	if err := cmp.Or(RequireStore(p.source), ctx.Err()); err != nil {
		return attachment.Content{}, err
	}
	content, err := p.source.Open(ctx, ref)
	if err == nil && content.Ref() != ref {
		err = errcode.New(errcode.StoreMisconfigured, "the store was asked for %s and returned something else", ref.ID)
	}
	return content, err
}

// Original returns an attachment's verified bytes in base64.
func (p *Planner) Original(ctx context.Context, ref attachment.Ref) (string, error) {
	content, err := p.Open(ctx, ref)
	if err != nil {
		return "", err
	}
	return p.base64(ctx, content, conversion{})
}

// RequireStore fails if store is nil. That includes a nil pointer in an
// interface, which is what a host's unset field gives.
func RequireStore[Store any](store Store) error {
	if v := reflect.ValueOf(store); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return errcode.New(errcode.StoreMisconfigured, "no attachment store is configured; set one up, or send only text")
	}
	return nil
}

// A conversion is the result of preparing one attachment for one set of limits.
type conversion struct {
	key  string // under which it is cached
	data []byte // nil if the original is sent

	mediaType     string
	width, height int             // of an image
	upright       image.Point     // the size of the whole original image, once it is upright
	region        image.Rectangle // the part of that which is shown
	pages         int             // of a document

	reasons []string // why the original would not do
	problem string   // what could not be done about them
	usable  bool     // there is something to send, despite any problem
}

func (p *Planner) key(ref attachment.Ref, variant string) string {
	return p.tenant + string(ref.ID) + " " + variant
}

// convert returns the cached conversion of content, or makes it from the
// original's bytes. The variant must spell out all else that the result depends on.
func (p *Planner) convert(ctx context.Context, content attachment.Content, variant string, from func(original []byte) (conversion, error)) (conversion, error) {
	key := p.key(content.Ref(), variant)
	return p.conversions.Get(ctx, key, func() (conversion, error) {
		c, err := from(bytesOf(content))
		c.key = key
		return c, err
	})
}

// base64 returns a conversion's bytes in base64, or the original's if it has none.
func (p *Planner) base64(ctx context.Context, content attachment.Content, c conversion) (string, error) {
	if c.data == nil {
		c.key, c.data = p.key(content.Ref(), "original"), bytesOf(content)
	}
	return p.encodings.Get(ctx, c.key, func() (string, error) {
		// EncodeToString would hold the result twice while it copies it.
		var out strings.Builder
		out.Grow(base64.StdEncoding.EncodedLen(len(c.data)))
		encoder := base64.NewEncoder(base64.StdEncoding, &out)
		_, _ = encoder.Write(c.data) // Close repeats the first error
		err := encoder.Close()
		return out.String(), err
	})
}

// bytesOf returns content's bytes without copying them. They must not be changed.
func bytesOf(content attachment.Content) []byte {
	var w sliceCatcher
	_, _ = content.Reader().WriteTo(&w) // a bytes.Reader passes its whole slice to one Write
	return w
}

// A sliceCatcher keeps the slice that is written to it.
type sliceCatcher []byte

func (w *sliceCatcher) Write(p []byte) (int, error) {
	*w = p
	return len(p), nil
}
