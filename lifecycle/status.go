package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/store"
)

// A RuleState says how a bucket's rules compare with an area's maximum age.
type RuleState string

// The states. Only a sweep enforces the policy unless the state is RuleMatches.
const (
	RuleMatches  RuleState = "matches"  // a rule has the same age, or the age is for ever and there is none
	RuleMissing  RuleState = "missing"  // no rule covers the whole area, as in any folder
	RuleDisabled RuleState = "disabled" // one would, but it is turned off
	RuleLonger   RuleState = "longer"   // objects outlive the policy
	RuleShorter  RuleState = "shorter"  // objects may vanish while in use
	RuleUnknown  RuleState = "unknown"  // the credentials may not read the rules, or Pannier cannot read one of them
)

// Coverage is what a bucket's rules do to one area.
type Coverage struct {
	State RuleState `json:"state"`
	// Rule is the one that decides the state, if any does. It may be someone
	// else's, on a parent prefix or on a part of the area.
	Rule *store.Rule `json:"rule,omitempty"`
	// OldVersionsExpire is set if a rule also removes the area's old versions.
	OldVersionsExpire bool `json:"oldVersionsExpire"`
}

// Status is the policy in force, and what enforces it.
type Status struct {
	// Policy is nil if none is stored. Rules are then compared with [DefaultDays].
	Policy *Policy `json:"policy"`
	Bucket bool    `json:"bucket"` // the backend can have rules and versions

	Attachments Coverage `json:"attachments"`
	Spills      Coverage `json:"spills"`
	// PolicyRule is a rule that will expire the stored policy itself.
	PolicyRule *store.Rule `json:"policyRule,omitempty"`
	// Versioned is nil if the credentials may not ask.
	Versioned *bool `json:"versioned"`
}

// Coverage returns an area's coverage.
func (s Status) Coverage(a Area) Coverage {
	if a == Spills {
		return s.Spills
	}
	return s.Attachments
}

// Status reads the policy and the bucket's settings; it lists nothing. Neither a
// missing policy nor a missing right to read those settings is an error.
func (m *Manager) Status(ctx context.Context) (Status, error) {
	var stored *Policy
	if p, err := m.Policy(ctx); err == nil {
		stored = &p
	} else if !errors.Is(err, ErrNoPolicy) {
		return Status{}, err
	}
	return m.status(ctx, stored, nil)
}

// status judges the bucket's settings against a policy, which may be nil. Rules
// in planned are taken to have replaced the store's own.
func (m *Manager) status(ctx context.Context, stored *Policy, planned ruleDays) (s Status, err error) {
	s = Status{Policy: stored, Bucket: m.bucket != nil, Versioned: new(false)}
	var rules []store.Rule
	if s.Bucket {
		if *s.Versioned, err = m.bucket.Versioned(ctx); errors.Is(err, errcode.StoreDenied) {
			s.Versioned = nil
		} else if err != nil {
			return Status{}, err
		}
		if rules, err = m.bucket.Rules(ctx); errors.Is(err, errcode.StoreDenied) {
			s.Attachments.State, s.Spills.State = RuleUnknown, RuleUnknown
			return s, nil
		} else if err != nil {
			return Status{}, err
		}
	}
	rules = planned.applyTo(rules)
	p := *cmp.Or(stored, &assumed)
	s.Attachments, s.Spills = cover(rules, Attachments, p), cover(rules, Spills, p)
	for _, r := range rules {
		if !r.Disabled && reaches(r, layout.PolicyKey) {
			s.PolicyRule = sooner(s.PolicyRule, &r)
		}
	}
	return s, nil
}

func reaches(r store.Rule, key string) bool { return strings.HasPrefix(key, r.Prefix) }

// life returns the days that a rule lets a new object live. A rule with a date
// gives 0, since from that date on it expires even new objects.
func life(r *store.Rule) int {
	switch {
	case r == nil || r.Days == 0 && r.Date.IsZero():
		return math.MaxInt
	case !r.Date.IsZero():
		return 0
	}
	return r.Days
}

// sooner returns the rule that expires objects first; a if b does not expire any.
func sooner(a, b *store.Rule) *store.Rule {
	if life(b) < life(a) {
		return b
	}
	return a
}

// cover judges the rules for one area. Where rules overlap, the soonest acts.
func cover(rules []store.Rule, a Area, p Policy) (c Coverage) {
	// These are the soonest rules on any of the area's objects and on all of them,
	// the soonest that is turned off, and one that cannot be read.
	var onAny, onAll, disabled, unknown *store.Rule
	for _, r := range rules {
		all := reaches(r, a.prefix())
		if !all && !strings.HasPrefix(r.Prefix, a.prefix()) {
			continue
		}
		if r.Unknown && !r.Disabled {
			unknown = &r
		}
		switch all = all && !r.Partial; {
		case r.Disabled && all:
			disabled = sooner(disabled, &r)
		case all:
			onAll = sooner(onAll, &r)
			c.OldVersionsExpire = c.OldVersionsExpire || r.OldVersionDays > 0
			fallthrough
		case !r.Disabled:
			onAny = sooner(onAny, &r)
		}
	}
	switch days := p.Days(a); {
	case onAny != nil && (days == 0 || life(onAny) < days):
		c.State, c.Rule = RuleShorter, onAny
	case unknown != nil:
		c.State, c.Rule = RuleUnknown, unknown
	case days == 0 || life(onAll) == days:
		c.State, c.Rule = RuleMatches, onAll
	case onAll != nil:
		c.State, c.Rule = RuleLonger, onAll
	case disabled != nil:
		c.State, c.Rule = RuleDisabled, disabled
	default:
		c.State = RuleMissing
	}
	return c
}
