package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/store"
)

// DefaultDays is the maximum age that writers assume where no policy is stored.
const DefaultDays = policy.DefaultDays

// ErrNoPolicy is the STORE_MISCONFIGURED error of a store that has no policy.
var ErrNoPolicy = errcode.New(errcode.StoreMisconfigured,
	"the store has no retention policy, so nothing may be swept; store one with `pannier retention set --days 30`")

// An Area is one of the two kinds of content.
type Area string

// The areas.
const (
	Attachments = Area(layout.Attachments)
	Spills      = Area(layout.Spills)
)

var areas = [...]Area{Attachments, Spills}

func (a Area) prefix() string { return layout.Area(a).Prefix() }

// A Policy holds each area's maximum age in days, up to 36,500; 0 is for ever.
type Policy struct {
	AttachmentDays int `json:"attachmentDays"`
	SpillDays      int `json:"spillDays"`
}

// assumed is what writers go by where no policy is stored.
var assumed = Policy{AttachmentDays: DefaultDays, SpillDays: DefaultDays}

// Days returns an area's maximum age; 0 is for ever.
func (p Policy) Days(a Area) int {
	if a == Spills {
		return p.SpillDays
	}
	return p.AttachmentDays
}

// maxAge is capped, so that days out of range cannot overflow into a short age.
func (p Policy) maxAge(a Area) time.Duration {
	return time.Duration(min(p.Days(a), policy.MaxDays)) * policy.Day
}

// Expired reports whether an object has reached its area's maximum age. A sweep
// deletes by this test alone. An object of unknown age never expires.
func (p Policy) Expired(a Area, written, now time.Time) bool {
	return p.Days(a) > 0 && !written.IsZero() && now.Sub(written) >= p.maxAge(a)
}

// shorter compares two ages in days, of which 0 is the longest.
func shorter(a, b int) bool { return a != 0 && (b == 0 || a < b) }

func longest(a, b int) int {
	if shorter(a, b) {
		return b
	}
	return a
}

// Policy returns the stored policy, or [ErrNoPolicy].
func (m *Manager) Policy(ctx context.Context) (Policy, error) {
	p, err := policy.Load(ctx, m.backend)
	if errors.Is(err, store.ErrNotFound) {
		err = ErrNoPolicy
	}
	return Policy(p), err
}
