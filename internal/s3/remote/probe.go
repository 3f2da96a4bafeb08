package remote

import (
	"context"
	"errors"
	"net/http"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// A Probe shows the server's quirks that a [Backend] hides from its callers.
type Probe struct{ b *Backend }

// ProbeOf returns the probe of a backend in a bucket, and nil for any other.
func ProbeOf(b store.Backend) *Probe {
	if inBucket, ok := b.(*Backend); ok {
		return &Probe{inBucket}
	}
	return nil
}

// Endpoint returns the server's URL, or "" for AWS's own.
func (p *Probe) Endpoint() string { return p.b.driver.Endpoint() }

// RejectedCondition reports whether the server has refused to take If-None-Match,
// after which writes go without it.
func (p *Probe) RejectedCondition() bool { return p.b.unconditional.Load() }

// RefusesChecksums uploads body under a new key with checksums that are not its
// own, and reports whether the server noticed. If not, the object is stored.
func (p *Probe) RefusesChecksums(ctx context.Context, key string, body store.Body, sums store.Checksums) (refused bool, err error) {
	err = p.b.retry.do(ctx, func(w *watchdog) error {
		err := p.b.put(w, p.b.prefix+key, body, Upload{Size: body.Size(), Checksums: sums, IfAbsent: !p.RejectedCondition()})
		r := refusal(err)
		refused = r.checksumMismatch() || r.badSignature()
		// A taken key means that an attempt whose reply was lost stored it.
		if refused || r.Status == http.StatusPreconditionFailed {
			return nil
		}
		return err
	})
	return refused, err
}

// HonoursRange reports whether the server sends only the part that r selects.
func (p *Probe) HonoursRange(ctx context.Context, key string, r store.Range) (honoured bool, err error) {
	err = p.b.retry.do(ctx, func(w *watchdog) error {
		d, err := p.b.driver.Get(w.ctx, p.b.prefix+key, rangeHeader(r))
		if refusal(err).Status == http.StatusRequestedRangeNotSatisfiable {
			return nil
		}
		if err != nil {
			return err
		}
		honoured = d.ContentRange != ""
		return d.Body.Close()
	})
	return honoured, err
}

// BadCredentials reports whether err is a denial of the credentials themselves,
// or their absence, and not of one permission.
func BadCredentials(err error) bool {
	r, replied := errors.AsType[*Refusal](err)
	if !replied {
		return errors.Is(err, errcode.StoreDenied)
	}
	return r.badCredentials()
}

// ClockRefused reports whether the server refused a request for its time stamp.
func ClockRefused(err error) bool { return refusal(err).is("RequestTimeTooSkewed") }
