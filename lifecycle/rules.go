package lifecycle

import (
	"context"
	"maps"
	"slices"

	"github.com/pannier/pannier/store"
)

// ruleDays holds the days of the store's own rules, by prefix; 0 is no rule.
type ruleDays map[string]int

// ownRules returns the store's own rules that are in force.
func (m *Manager) ownRules(ctx context.Context) (ruleDays, error) {
	days := ruleDays{Attachments.prefix(): 0, Spills.prefix(): 0}
	if m.bucket == nil {
		return days, nil
	}
	rules, err := m.bucket.Rules(ctx)
	for _, r := range rules {
		if _, area := days[r.Prefix]; area && r.Own && !r.Disabled {
			days[r.Prefix] = r.Days
		}
	}
	return days, err
}

// planRules returns the rules to have while the policy is replaced, and after.
// If match is set, the latter equal the policy; otherwise they are only lengthened.
//
// The rules during the change are no shorter than the old rules, the new policy
// or the default. Writers assume that default if the backend must delete the old
// policy before it stores the new one, and a crash can stop it in between.
func planRules(before ruleDays, p Policy, match bool) (during, after ruleDays) {
	during, after = ruleDays{}, ruleDays{}
	for _, a := range areas {
		safe := longest(before[a.prefix()], p.Days(a))
		during[a.prefix()], after[a.prefix()] = longest(safe, DefaultDays), safe
		if match {
			after[a.prefix()] = p.Days(a)
		}
	}
	return during, after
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
