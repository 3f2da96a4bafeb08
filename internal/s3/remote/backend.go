// Package remote turns single S3 requests into a [store.Backend]. Everything
// that must not differ between the two S3 clients lives here: retries, stall
// detection, resumed downloads, error codes and servers' quirks. It imports store
// and errcode, and neither client.
package remote

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// Backend implements [store.Backend] and [store.RuleKeeper] over a [Driver].
type Backend struct {
	driver Driver
	prefix string
	retry  Retry

	// unconditional is set once the server has rejected If-None-Match.
	unconditional atomic.Bool
}

// pingKey is asked for to see whether the store is up. Any answer will do, but
// every role may read this key, so no denial gets into the bucket's logs.
const pingKey = "v1/policy.json"

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]+[A-Za-z0-9]$`)

// New returns a backend that keeps its keys under prefix.
func New(driver Driver, bucket, prefix string, retry Retry) (*Backend, error) {
	if len(bucket) > 255 || !bucketName.MatchString(bucket) {
		return nil, errcode.Wrap(errcode.StoreMisconfigured, fmt.Errorf("%.100q", bucket),
			"the bucket's name must be 3 or more letters, digits, dots and hyphens")
	}
	if strings.HasSuffix(bucket, "--x-s3") || strings.HasSuffix(bucket, "--xa-s3") {
		return nil, errcode.New(errcode.StoreMisconfigured,
			"a directory bucket cannot list by part of a name, which every write needs; use a general purpose bucket")
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		for name := range strings.SplitSeq(prefix, "/") {
			// Some servers normalise these away, and then list keys that were never written.
			if name == "" || name == "." || name == ".." {
				return nil, errcode.Wrap(errcode.StoreMisconfigured, fmt.Errorf("%.100q", prefix),
					`the prefix must not hold "//", "." or ".." as a folder`)
			}
		}
		prefix += "/"
	}
	if retry.Attempts < 0 || retry.Stall < 0 {
		return nil, errcode.New(errcode.StoreMisconfigured, "MaxAttempts and StallTimeout must not be negative; leave them at 0 for the defaults")
	}
	retry.forgetCredentials = driver.ForgetCredentials
	retry.health = &health{ping: func(ctx context.Context) error {
		_, err := driver.Head(ctx, prefix+pingKey)
		return err
	}}
	return &Backend{driver: driver, prefix: prefix, retry: retry}, nil
}

// Create implements [store.Backend].
func (b *Backend) Create(ctx context.Context, key string, body store.Body) error {
	sums, err := prepareUpload(key, body)
	if err != nil {
		return err
	}
	key = b.prefix + key
	unanswered := false
	return b.retry.do(ctx, func(w *watchdog) error {
		// An attempt that got no reply may have stored the object, or the server
		// may have hung up because the key is taken. A HEAD can save a second upload.
		if unanswered {
			if _, err := b.driver.Head(w.ctx, key); err == nil {
				return store.ErrExists
			}
		}
		u := Upload{Size: body.Size(), Checksums: sums, IfAbsent: !b.unconditional.Load()}
		err := b.put(w, key, body, u)
		if r := refusal(err); u.IfAbsent && r.notImplemented() {
			u.IfAbsent = false
			if err = b.put(w, key, body, u); err == nil {
				b.unconditional.Store(true)
			}
		}
		status := refusal(err).Status
		if status == http.StatusPreconditionFailed {
			return store.ErrExists
		}
		unanswered = status == 0
		return err
	})
}

// Replace implements [store.Backend].
func (b *Backend) Replace(ctx context.Context, key string, body store.Body) error {
	sums, err := prepareUpload(key, body)
	if err != nil {
		return err
	}
	return b.retry.do(ctx, func(w *watchdog) error {
		return b.put(w, b.prefix+key, body, Upload{Size: body.Size(), Checksums: sums})
	})
}

// prepareUpload checks the key, and returns the body's checksums.
func prepareUpload(key string, body store.Body) (store.Checksums, error) {
	if err := store.CheckKey(key); err != nil {
		return store.Checksums{}, err
	}
	sums, err := body.Checksums()
	if err != nil {
		return sums, errcode.Wrap(errcode.StoreUnavailable, err, "the content to store could not be read")
	}
	return sums, nil
}

func (b *Backend) put(w *watchdog, key string, body store.Body, u Upload) error {
	src := &upload{src: body.Reader(), watchdog: w}
	defer src.finish()
	u.Body = src
	etag, err := b.driver.Put(w.ctx, key, u)
	if err == nil && etag == "" {
		// Every S3 server returns an ETag, so this 200 came from some other web server.
		return ErrNotS3
	}
	return err
}

// Stat implements [store.Backend].
func (b *Backend) Stat(ctx context.Context, key string) (store.Info, error) {
	if err := store.CheckKey(key); err != nil {
		return store.Info{}, err
	}
	var info store.Info
	err := b.retry.do(ctx, func(w *watchdog) (err error) {
		info, err = b.driver.Head(w.ctx, b.prefix+key)
		if r := refusal(err); r.Status == 0 || r.transient() {
			return err
		}
		// A HEAD reply has no body, so it cannot tell a missing key from a missing bucket.
		d, err := b.driver.Get(w.ctx, b.prefix+key, "bytes=0-0")
		if refusal(err).Status == http.StatusRequestedRangeNotSatisfiable {
			d, err = b.driver.Get(w.ctx, b.prefix+key, "") // an empty object was created after the HEAD
		}
		if err != nil {
			return err
		}
		defer d.Body.Close()
		_, info, err = d.extent()
		return err
	})
	info.Key = key
	return info, err
}

// List implements [store.Backend].
func (b *Backend) List(ctx context.Context, prefix string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		err := store.CheckPrefix(prefix)
		outsidePrefix := func(info store.Info) bool { return !strings.HasPrefix(info.Key, b.prefix+prefix) }
		for cursor := ""; err == nil; {
			var page []store.Info
			var next string
			err = b.retry.do(ctx, func(w *watchdog) (err error) {
				page, next, err = b.driver.ListPage(w.ctx, b.prefix+prefix, cursor)
				if refusal(err).is(noSuchKey) {
					return ErrBucketInEndpoint // the server took the bucket's name for a key
				}
				stuck := next != "" && next == cursor
				if err == nil && (stuck || slices.ContainsFunc(page, outsidePrefix)) {
					return ErrNotS3
				}
				return err
			})
			if err != nil {
				break
			}
			for _, info := range page {
				if info.Key = info.Key[len(b.prefix):]; !yield(info, nil) {
					return
				}
			}
			if cursor = next; cursor == "" {
				return
			}
		}
		yield(store.Info{}, err)
	}
}

// Delete implements [store.Backend].
func (b *Backend) Delete(ctx context.Context, key string) error {
	if err := store.CheckKey(key); err != nil {
		return err
	}
	err := b.retry.do(ctx, func(w *watchdog) error { return b.driver.Delete(w.ctx, b.prefix+key) })
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
