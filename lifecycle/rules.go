package lifecycle

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/store"
)

// ruleDays holds the days of the store's own rules, by key prefix; 0 is no rule.
type ruleDays map[string]int

// ownRules returns the store's own rules that are in force.
func (m *Manager) ownRules(ctx context.Context) (ruleDays, error) {
	days := ruleDays{}
	if m.bucket == nil {
		return days, nil
	}
	rules, err := m.bucket.Rules(ctx)
	for _, r := range rules {
		for _, area := range areas {
			if r.Own && !r.Disabled && strings.HasPrefix(r.Prefix, area.Prefix()) {
				days[r.Prefix] = r.Days
			}
		}
	}
	return days, err
}

// rulesFor returns the rules that enforce the ages which a policy gives to the
// groups within one.
func rulesFor(p policy.Policy, within policy.Group) ruleDays {
	groups := map[policy.Group]policy.Ages{policy.Everyone: p.For(policy.Everyone)}
	maps.Copy(groups, p.Tenants)
	rules := ruleDays{}
	for g, ages := range groups {
		for _, area := range areas {
			if within.Holds(g) {
				rules[g.Prefix(area)] = ages.Days(area)
			}
		}
	}
	return rules
}

// lengthenedTo returns these rules, none of them shorter than a policy's. The rule
// of a group that the policy no longer has is removed.
func (d ruleDays) lengthenedTo(p policy.Policy) ruleDays {
	wanted, rules := rulesFor(p, policy.Everyone), maps.Clone(d)
	for prefix, days := range d {
		if policy.Shorter(days, wanted[prefix]) {
			rules[prefix] = wanted[prefix]
		}
	}
	return rules
}

// changesTo returns the rules of to that differ from these.
func (d ruleDays) changesTo(to ruleDays) ruleDays {
	changed := maps.Clone(to)
	maps.DeleteFunc(changed, func(prefix string, days int) bool { return d[prefix] == days })
	return changed
}

// moveRules sets the rules that differ.
func (m *Manager) moveRules(ctx context.Context, from, to ruleDays) error {
	if changed := from.changesTo(to); len(changed) > 0 {
		return m.bucket.SetRules(ctx, changed)
	}
	return nil
}

// applyTo returns what a bucket's rules would be after these were set. The new
// rules have no ID, which only the backend can give.
func (d ruleDays) applyTo(rules []store.Rule) []store.Rule {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r store.Rule) bool {
		_, replaced := d[r.Prefix]
		return replaced && r.Own
	})
	for prefix, days := range d {
		if days != 0 {
			rules = append(rules, store.Rule{Prefix: prefix, Days: days, Own: true})
		}
	}
	return rules
}
