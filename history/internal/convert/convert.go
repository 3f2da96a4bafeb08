// Package convert turns an attachment into the form in which a model takes it, and
// keeps the result for later turns. It knows no request format.
//
// The same attachment and form give the same bytes on every node.
package convert

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/history/internal/dialect"
	"github.com/pannier/pannier/history/internal/pdfcheck"
	"github.com/pannier/pannier/internal/base/budget"
	"github.com/pannier/pannier/internal/base/cache"
	"github.com/pannier/pannier/internal/image/fit"
	"github.com/pannier/pannier/observe"
)

// Options has the fields of history.Options that bound memory, which documents them.
type Options struct {
	CacheBytes, Base64CacheBytes int64
	CacheAge                     time.Duration
	DecodeMemory, DecodeLimit    int64
	LoadMemory                   int64
	Now                          func() time.Time
	Hook                         observe.Hook
}

// A Converter has no state but its caches. It is safe for concurrent use.
type Converter struct {
	// Encodings (base64 and JSON strings) have a cache of their own. They are
	// cheap to make again, and must not push out conversions that took seconds.
	conversions *cache.Cache[Result]
	encodings   *cache.Cache[string]

	decodeMemory, loadMemory *budget.Budget
	decodeLimit              int64
	hook                     observe.Hook
}

// New returns a converter with empty caches.
func New(o Options) *Converter {
	total := max(cmp.Or(o.CacheBytes, 128<<20), 0)
	encodingBytes := min(max(cmp.Or(o.Base64CacheBytes, total/3), 0), total)
	c := &Converter{
		decodeMemory: budget.New(cmp.Or(max(o.DecodeMemory, 0), 512<<20)), loadMemory: budget.New(cmp.Or(max(o.LoadMemory, 0), math.MaxInt64)),
		decodeLimit: o.DecodeLimit, hook: o.Hook,
		conversions: cache.New(cache.Config[Result]{
			Name: cacheName, MaxBytes: total - encodingBytes, MaxAge: o.CacheAge, WhileUsed: true, EvictAtRandom: true, Now: o.Now, Hook: o.Hook,
			Size: func(r Result) int64 { return int64(cap(r.Data)) },
		}),
		encodings: cache.New(cache.Config[string]{
			MaxBytes: encodingBytes, MaxAge: o.CacheAge, WhileUsed: true, EvictAtRandom: true, Now: o.Now,
			Size: func(s string) int64 { return int64(len(s)) },
		}),
	}
	waited := func(d time.Duration) { o.Hook.Emit(observe.Event{Kind: observe.Wait, Name: "pixels", Duration: d}) }
	c.decodeMemory.Waited, c.loadMemory.Waited = waited, waited
	return c
}

const cacheName = "fitted"

// An Original is an attachment whose bytes are fetched only if they are needed.
type Original struct {
	Tenant string // tenants share no cache entry
	Ref    attachment.Ref
	Open   func(context.Context) (attachment.Content, error)
}

// A Method is what is done to an original.
type Method uint8

// The methods.
const (
	AsItIs   Method = iota
	FitImage        // to the form's Target
	CheckPDF        // count its pages, and find out whether it opens
	ToUTF8          // from the form's Charset
)

// An Encoding is how the result is written in JSON.
type Encoding uint8

// The encodings.
const (
	Base64 Encoding = iota
	Quoted          // a JSON string of the form's Heading and the text
	None
)

// A Form is all that a result depends on, beside the original.
type Form struct {
	Method  Method
	Target  fit.Target
	Charset string

	Encoding Encoding
	Heading  string
}

// A Result is an attachment that is ready to send. It is shared with the cache, and
// must not be changed.
type Result struct {
	// Other files are described as images are, but have no width or height.
	fit.Result

	Pages   int    // of a PDF; 0 if they cannot be counted
	Encoded string // the data, or else the original, in the form's Encoding
}

// The reasons that are not an image's.
const (
	Password  fit.Reason = "password"
	Malformed fit.Reason = "malformed"
	Recoded   fit.Reason = "encoding"
	TextLost  fit.Reason = "text_lost"
	Blank     fit.Reason = "blank"
)

// Convert returns an original in a form. It opens the original only if the caches
// lack something, so the caller must see to it that the original still exists.
func (c *Converter) Convert(ctx context.Context, o Original, f Form) (Result, error) {
	f.Target.MaxMemory = c.decodeLimit
	original := fmt.Sprintf("%q%v", o.Tenant, o.Ref)
	key := original + fmt.Sprint(f.Method, f.Target, f.Charset)
	encodingKey := func(r Result) string {
		if r.Data == nil {
			return fmt.Sprint(original, f.Encoding, f.Heading) // every form that changes nothing shares it
		}
		return fmt.Sprint(key, f.Encoding, f.Heading)
	}
	r, known := Result{Result: fit.Result{Usable: true, MediaType: o.Ref.MediaType, Width: o.Ref.Width, Height: o.Ref.Height}}, true
	if f.Method != AsItIs {
		if r, known = c.conversions.Lookup(key); known {
			c.hook.Emit(observe.Event{Kind: observe.CacheHit, Name: cacheName})
		}
	}
	if known && (!r.Usable || f.Encoding == None) {
		return r, nil
	}
	if encoded, ok := c.encodings.Lookup(encodingKey(r)); known && ok {
		r.Encoded = encoded
		return r, nil
	}

	data := r.Data
	if data == nil {
		var pixels int64 // the job's size in the queue; one that only encodes should not wait for conversions
		if !known {
			pixels = int64(o.Ref.Width) * int64(o.Ref.Height)
		}
		release, err := c.loadMemory.AcquireFairly(ctx, 2*min(o.Ref.Bytes, 1<<40), max(pixels, 0))
		if err != nil {
			return Result{}, err
		}
		defer release()
		content, err := o.Open(ctx)
		if err != nil {
			return Result{}, err
		}
		if data = bytesOf(content); !known {
			if r, err = c.conversions.Get(ctx, key, func() (Result, error) { return c.apply(ctx, f, data) }); err != nil {
				return Result{}, err
			}
		}
		if r.Data != nil {
			data = r.Data
		}
	}
	var err error
	if r.Usable && f.Encoding != None {
		r.Encoded, err = c.encodings.Get(ctx, encodingKey(r), func() (string, error) { return encode(data, f), nil })
	}
	return r, err
}

func (c *Converter) apply(ctx context.Context, f Form, original []byte) (r Result, err error) {
	switch f.Method {
	case FitImage:
		r.Result, err = fit.Image(ctx, original, f.Target, c.decodeMemory)
		r.Data = bytes.Clone(r.Data) // without the encoder's spare capacity
	case CheckPDF:
		switch r.Pages, err = pdfcheck.Pages(ctx, original, c.decodeMemory); {
		case errors.Is(err, pdfcheck.ErrPassword):
			r.Problem, r.Reasons, err = err.Error(), []fit.Reason{Password}, nil
		case errors.Is(err, pdfcheck.ErrCutShort), errors.Is(err, pdfcheck.ErrNoPages):
			r.Problem, r.Reasons, err = err.Error(), []fit.Reason{Malformed}, nil
		default:
			r.Usable, r.MediaType = true, "application/pdf"
		}
	default:
		r.Result, err = toUTF8(original, f.Charset)
	}
	return r, err
}

func encode(data []byte, f Form) string {
	if f.Encoding == Quoted {
		return dialect.Quote(f.Heading + string(data))
	}
	// EncodeToString would hold the result twice while it copies it.
	var out strings.Builder
	out.Grow(base64.StdEncoding.EncodedLen(len(data)))
	encoder := base64.NewEncoder(base64.StdEncoding, &out)
	_, _ = encoder.Write(data) // a Builder never fails
	_ = encoder.Close()
	return out.String()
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
