package admin

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

const (
	// writeGrace lets a write finish after cancellation. One that is cut off may
	// still land, after the delete that was meant to remove it.
	writeGrace = 5 * time.Second
	// cleanUpTime bounds the deletes, which cancellation does not end.
	cleanUpTime = 20 * time.Second
)

// A probe is an object that the doctor wrote.
type probe struct {
	key         string
	data        []byte
	sent, acked time.Time
}

// unusedKey returns a base key in the tenant that no content has.
func (d *doctor) unusedKey(area layout.Area) string {
	sum := sha256.Sum256([]byte(rand.Text()))
	if area == layout.Spills {
		return d.tenant.Spill("pannier-doctor", sum)
	}
	return d.tenant.Attachment(sum)
}

// newProbe returns a marker of content that never existed. A marker may hold
// any bytes, no reader looks at it, and sweeps and rules remove it.
func (d *doctor) newProbe(area layout.Area) probe {
	return probe{
		key:  layout.NewMarker(d.unusedKey(area)),
		data: []byte("Written by `pannier doctor`, and safe to delete. " + rand.Text() + "\n"),
	}
}

// newContentProbe returns a valid attachment, lengthened by so many bytes of
// padding. The right to create markers, which a sweeper has, does not cover it.
func (d *doctor) newContentProbe(padding int) probe {
	p := d.newProbe(layout.Attachments)
	p.data = append(p.data, make([]byte, padding)...)
	p.key = d.tenant.Attachment(sha256.Sum256(p.data))
	return p
}

// write runs a request that may store key, and notes the key for cleanUp.
func (d *doctor) write(ctx context.Context, key string, request func(context.Context) (stored bool, err error)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	graceCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(writeGrace, cancel) })()
	stored, err := request(graceCtx)
	if stored || errors.Is(err, errcode.StoreUnavailable) || errors.Is(err, context.Canceled) {
		d.written = append(d.written, key)
	}
	return err
}

func (d *doctor) create(ctx context.Context, p probe) error {
	return d.write(ctx, p.key, func(ctx context.Context) (bool, error) {
		err := d.backend.Create(ctx, p.key, store.BytesBody(p.data))
		return err == nil || errors.Is(err, store.ErrExists), err
	})
}

func (d *doctor) read(ctx context.Context, key string, r store.Range) ([]byte, error) {
	body, _, err := d.backend.Get(ctx, key, r)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(io.LimitReader(body, 2*photoSize))
}

// cleanUp deletes what was written, which is also the check of that permission.
func (d *doctor) cleanUp(ctx context.Context) Finding {
	if len(d.written) == 0 {
		return skipped(noProbe)
	}
	ctx, cancel := context.WithTimeout(ctx, cleanUpTime)
	defer cancel()
	var left []string
	var lastErr error
	slices.Sort(d.written)
	for _, key := range slices.Compact(d.written) {
		if err := d.backend.Delete(ctx, key); err != nil {
			left, lastErr = append(left, key), err
		}
	}
	leftovers := "these probes stay until they expire: " + strings.Join(left, ", ")
	switch {
	case lastErr == nil:
		return passed("allowed, which only sweeping and erasing need; the probes are removed")
	case d.role == Node && errors.Is(lastErr, errcode.StoreDenied):
		return passed("refused, as is right for a node; %s", leftovers)
	default:
		return d.requestFailed("deleting failed, and "+leftovers, "s3:DeleteObject on the content", lastErr)
	}
}
