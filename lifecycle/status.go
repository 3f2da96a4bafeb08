package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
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

// Retention is the ages in force for some tenants, and what enforces them.
type Retention struct {
	// Policy is nil if none is stored. Rules are then compared with the 30 days
	// that writers assume.
	Policy      *Policy  `json:"policy"`
	Attachments Coverage `json:"attachments"`
	Spills      Coverage `json:"spills"`
}

// Status is the retention of a store, or of some of its tenants.
type Status struct {
	Retention
	// Tenants holds those among them that have ages of their own, by name or by
	// prefix followed by "*".
	Tenants map[string]Retention `json:"tenants,omitempty"`

	Bucket bool `json:"bucket"` // the backend can have rules and versions
	// PolicyRule is a rule that will expire the stored policy itself.
	PolicyRule *store.Rule `json:"policyRule,omitempty"`
	// Versioned is nil if the credentials may not ask.
	Versioned *bool `json:"versioned"`
}

// Status reads the policy and the bucket's settings; it lists nothing. Neither a
// missing policy nor a missing right to read those settings is an error.
func (m *Manager) Status(ctx context.Context) (Status, error) { return m.StatusOf(ctx, "") }

// StatusOf is [Manager.Status] for one tenant, or for a prefix followed by "*".
func (m *Manager) StatusOf(ctx context.Context, tenants string) (Status, error) {
	group, err := parseGroup(tenants)
	if err != nil {
		return Status{}, err
	}
	switch p, stored, err := m.load(ctx); {
	case err != nil:
		return Status{}, err
	case stored:
		return m.status(ctx, &p, group, nil)
	}
	return m.status(ctx, nil, group, nil)
}

// status judges the bucket's settings against a policy, which may be nil. Rules
// in planned are taken to have replaced the store's own.
func (m *Manager) status(ctx context.Context, stored *policy.Policy, group policy.Group, planned ruleDays) (s Status, err error) {
	s = Status{Bucket: m.bucket != nil, Versioned: new(false)}
	var rules []store.Rule
	if s.Bucket {
		if *s.Versioned, err = m.bucket.Versioned(ctx); errors.Is(err, errcode.StoreDenied) {
			s.Versioned = nil
		} else if err != nil {
			return Status{}, err
		}
		if rules, err = m.bucket.Rules(ctx); err != nil && !errors.Is(err, errcode.StoreDenied) {
			return Status{}, err
		}
	}
	rulesDenied, p := err != nil, *cmp.Or(stored, &policy.Assumed)
	rules = planned.applyTo(rules)
	retentionOf := func(g policy.Group) Retention {
		r := Retention{Attachments: cover(rules, p, g, layout.Attachments), Spills: cover(rules, p, g, layout.Spills)}
		if rulesDenied {
			r.Attachments, r.Spills = Coverage{State: RuleUnknown}, Coverage{State: RuleUnknown}
		}
		if stored != nil {
			r.Policy = new(Policy(p.For(g)))
		}
		return r
	}
	s.Retention, s.Tenants = retentionOf(group), map[string]Retention{}
	for g := range p.Tenants {
		if g != group && group.Holds(g) {
			s.Tenants[string(g)] = retentionOf(g)
		}
	}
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

// cover judges the rules for a group's content in one area. Where rules overlap,
// the soonest acts.
func cover(rules []store.Rule, p policy.Policy, group policy.Group, area layout.Area) (c Coverage) {
	// These are the soonest rule that cuts some content's life short, the soonest on
	// all of the content, the soonest that is turned off, and one that cannot be read.
	var tooShort, onAll, disabled, unknown *store.Rule
	prefix, days := group.Prefix(area), p.For(group).Days(area)
	for _, r := range rules {
		all := reaches(r, prefix)
		switch {
		case !all && !strings.HasPrefix(r.Prefix, prefix):
			continue
		case r.Disabled:
			if all && !r.Partial {
				disabled = sooner(disabled, &r)
			}
			continue
		case all && !r.Partial:
			onAll = sooner(onAll, &r)
			c.OldVersionsExpire = c.OldVersionsExpire || r.OldVersionDays > 0
		}
		if r.Unknown {
			unknown = &r
		}
		// A rule on some of the tenants is judged by their age, which may be shorter.
		allowed := days
		if !all {
			allowed = p.For(policy.GroupUnder(area, r.Prefix)).Days(area)
		}
		if allowed == 0 || life(&r) < allowed {
			tooShort = sooner(tooShort, &r)
		}
	}
	switch {
	case tooShort != nil:
		c.State, c.Rule = RuleShorter, tooShort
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
