package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// resetAttemptsAfter is the number of bytes after which a download gets all its
// attempts back. A long one then survives occasional resets, while one that
// makes no headway still ends.
const resetAttemptsAfter = 256 << 10

// Get implements [store.Backend]. A transfer that breaks is resumed where it stopped.
func (b *Backend) Get(ctx context.Context, key string, want store.Range) (io.ReadCloser, store.Info, error) {
	if err := store.CheckKey(key); err != nil {
		return nil, store.Info{}, err
	}
	r := &reader{ctx: ctx, driver: b.driver, key: b.prefix + key, failures: attempts{Retry: b.retry}}
	info, etag, err := r.connect(want)
	if err != nil {
		return nil, store.Info{}, err
	}
	r.etag = etag
	r.offset, r.left = want.Within(info.Size)
	info.Key = key
	return r, info, nil
}

// A reader is the body of a download. When its connection breaks, it asks for
// the rest on a new one.
type reader struct {
	ctx       context.Context
	driver    Driver
	key, etag string
	failures  attempts

	body         io.ReadCloser
	watchdog     *watchdog
	offset, left int64
	progress     int // bytes since the last failure
	err          error
}

// connect leaves r.body at the start of want.
func (r *reader) connect(want store.Range) (info store.Info, etag string, err error) {
	r.watchdog, err = r.failures.start(r.ctx, func(w *watchdog) (err error) {
		if info, etag, err = r.request(w.ctx, want); err != nil {
			r.closeBody()
		}
		return err
	})
	return info, etag, err
}

func (r *reader) request(ctx context.Context, want store.Range) (store.Info, string, error) {
	d, err := r.driver.Get(ctx, r.key, rangeHeader(want))
	if refusal(err).Status == http.StatusRequestedRangeNotSatisfiable {
		if want.Offset >= 0 {
			info, err := r.driver.Head(ctx, r.key)
			if err == nil && info.Size <= want.Offset {
				return info, "", nil
			}
		}
		// The object is empty, or shorter than the suffix asked for.
		d, err = r.driver.Get(ctx, r.key, "")
	}
	if err != nil {
		return store.Info{}, "", err
	}
	r.body = d.Body
	start, info, err := d.extent()
	if err != nil {
		return info, "", err
	}
	offset, _ := want.Within(info.Size)
	if start > offset {
		return info, "", ErrNotS3
	}
	// A server may ignore the range and send everything.
	_, err = io.CopyN(io.Discard, d.Body, offset-start)
	return info, d.ETag, err
}

func rangeHeader(r store.Range) string {
	switch {
	case r.Offset < 0:
		return fmt.Sprintf("bytes=%d", r.Offset)
	case r.Length > 0 && r.Offset+r.Length > 0:
		return fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1)
	case r.Offset > 0:
		return fmt.Sprintf("bytes=%d-", r.Offset)
	}
	return ""
}

// extent returns where d's body starts in the object, and the object's Info.
func (d Download) extent() (start int64, info store.Info, err error) {
	info = store.Info{Size: d.Length, Modified: d.Modified}
	if d.ContentRange != "" && d.Length != 0 {
		var end int64
		_, err = fmt.Sscanf(d.ContentRange, "bytes %d-%d/%d", &start, &end, &info.Size)
	}
	if err != nil || start < 0 || info.Size < 0 || d.Modified.IsZero() {
		return 0, info, ErrNotS3
	}
	return start, info, nil
}

func (r *reader) Read(p []byte) (int, error) {
	for r.err == nil {
		if r.left == 0 {
			return 0, io.EOF
		}
		// The watchdog runs only while we wait: a slow consumer is no stall.
		r.watchdog.wait(0)
		n, err := r.body.Read(p[:min(int64(len(p)), r.left)])
		r.watchdog.rest()
		r.offset += int64(n)
		r.left -= int64(n)
		r.progress += n
		if n > 0 || err == nil {
			r.watchdog.health.sawLife()
			return n, nil // an error comes again at the next call
		}
		r.err = r.resume(r.watchdog.outcome(err))
	}
	return 0, r.err
}

func (r *reader) resume(cause error) error {
	r.disconnect()
	if r.progress >= resetAttemptsAfter {
		r.failures = attempts{Retry: r.failures.Retry}
	}
	r.progress = 0
	if err := r.failures.pause(r.ctx, cause); err != nil {
		return err
	}
	_, etag, err := r.connect(store.Range{Offset: r.offset, Length: r.left})
	if err == nil && (etag != r.etag || r.body == nil) {
		return errcode.Wrap(errcode.StoreUnavailable, cause, "the object was replaced while it was being read; try again")
	}
	return err
}

func (r *reader) closeBody() {
	if r.body != nil {
		r.body.Close()
		r.body = nil
	}
}

func (r *reader) disconnect() {
	r.closeBody()
	if r.watchdog != nil { // it is nil after a resumption has failed
		r.watchdog.release()
	}
}

var errClosed = errors.New("read after close")

func (r *reader) Close() error {
	r.disconnect()
	r.err = errClosed
	return nil
}
