// Package policy reads and writes the maximum ages, which are stored beside
// the content so that nodes cannot disagree on them. Of Pannier it imports
// only errcode, flight, layout and store.
package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

const (
	// Day is the unit of a policy, and so the shortest maximum age.
	Day = 24 * time.Hour
	// DefaultDays is what writers assume where no policy is stored.
	DefaultDays = 30
	// MaxDays is the longest maximum age short of for ever.
	MaxDays = 36500

	maxSize = 64 << 10
)

// ErrMalformed is among the causes of the error for a policy that was read but
// cannot be understood.
var ErrMalformed = errors.New("malformed policy")

// A Policy holds each area's maximum age in days; 0 is for ever.
type Policy struct {
	AttachmentDays int `json:"attachmentDays"`
	SpillDays      int `json:"spillDays"`
}

// MaxAge returns an area's maximum age; 0 is for ever.
func (p Policy) MaxAge(a layout.Area) time.Duration {
	if a == layout.Spills {
		return time.Duration(p.SpillDays) * Day
	}
	return time.Duration(p.AttachmentDays) * Day
}

// Check refuses ages that are out of range.
func (p Policy) Check() error {
	if min(p.AttachmentDays, p.SpillDays) < 0 || max(p.AttachmentDays, p.SpillDays) > MaxDays {
		return errcode.New(errcode.StoreMisconfigured, "a maximum age must be 1 to %d days, or 0 for ever", MaxDays)
	}
	return nil
}

// Load returns the stored policy, or [store.ErrNotFound] if there is none.
func Load(ctx context.Context, b store.Backend) (Policy, error) {
	p, _, err := readTwice(ctx, b)
	return p, err
}

// readTwice is the read that comes before a delete or a promise. No checksum
// covers the policy, and one flipped bit turns 30 days into 10.
func readTwice(ctx context.Context, b store.Backend) (Policy, time.Time, error) {
	first, _, err := read(ctx, b)
	if err != nil {
		return Policy{}, time.Time{}, err
	}
	second, written, err := read(ctx, b)
	if err == nil && first != second {
		err = errcode.New(errcode.StoreUnavailable, "the retention policy changed while it was read; try again")
	}
	return second, written, err
}

// read returns the stored policy and when it was written, with one request.
func read(ctx context.Context, b store.Backend) (Policy, time.Time, error) {
	r, info, err := b.Get(ctx, layout.PolicyKey, store.Range{})
	if err != nil {
		return Policy{}, time.Time{}, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, maxSize))
	if err != nil {
		return Policy{}, time.Time{}, err
	}
	p, err := parse(data)
	if err != nil {
		err = errcode.Wrap(errcode.StoreMisconfigured, fmt.Errorf("%w: %w", ErrMalformed, err),
			"the stored retention policy cannot be understood; store it again with `pannier retention set`")
	}
	return p, info.Modified, err
}

func parse(data []byte) (Policy, error) {
	// Operators may write this file in an editor that adds a byte-order mark.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return Policy{}, err
	}
	// A misspelt field must not read as "for ever".
	p := Policy{AttachmentDays: -1, SpillDays: -1}
	if err := json.Unmarshal(data, &p); err != nil {
		return Policy{}, err
	}
	if p.Check() != nil {
		return Policy{}, errors.New("attachmentDays or spillDays is missing or out of range")
	}
	return p, nil
}

// Save stores a policy, unless it is stored already. It changes nothing if the
// present one cannot be read.
//
// A backend that is not a [store.Replacer] has no policy for a moment, during which
// nothing sweeps. There, of several racing calls one wins and the others may fail.
func Save(ctx context.Context, b store.Backend, p Policy) error {
	if err := p.Check(); err != nil {
		return err
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	for range 3 {
		switch stored, _, readErr := read(ctx, b); {
		case readErr == nil && stored == p:
			return nil
		case readErr == nil || errors.Is(readErr, ErrMalformed):
			err = replace(ctx, b, store.BytesBody(data))
		case errors.Is(readErr, store.ErrNotFound):
			err = b.Create(ctx, layout.PolicyKey, store.BytesBody(data))
		default:
			return readErr
		}
		if !errors.Is(err, store.ErrExists) {
			return err
		}
	}
	return errcode.New(errcode.StoreUnavailable, "someone else is changing the retention policy; try again")
}

func replace(ctx context.Context, b store.Backend, body store.Body) error {
	if b, ok := b.(store.Replacer); ok {
		return b.Replace(ctx, layout.PolicyKey, body)
	}
	if err := b.Delete(ctx, layout.PolicyKey); err != nil {
		return err
	}
	// Being cancelled here would leave the store with no policy at all.
	err := b.Create(context.WithoutCancel(ctx), layout.PolicyKey, body)
	if code := errcode.Of(err); code != "" {
		return errcode.Wrap(code, err, "the old retention policy was removed, and the new one could not be stored; set it again")
	}
	return err
}
