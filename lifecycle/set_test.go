package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/memstore"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
)

const attachments, spills = "v1/attachments/", "v1/spills/"

// A bucket is a store in memory that holds rules.
type bucket struct {
	*memstore.Backend
	own       map[string]int
	others    []store.Rule
	versioned bool
	readErr   error
}

func newBucket(t *testing.T) (*bucket, *lifecycle.Manager) {
	b := &bucket{Backend: &memstore.Backend{}, own: map[string]int{}}
	m, err := lifecycle.New(b, lifecycle.Options{})
	must(t, err)
	return b, m
}

func (b *bucket) Versioned(context.Context) (bool, error) { return b.versioned, b.readErr }

func (b *bucket) Rules(context.Context) ([]store.Rule, error) {
	if b.readErr != nil {
		return nil, b.readErr
	}
	rules := b.others
	for prefix, n := range b.own {
		if n != 0 {
			rules = append(rules, store.Rule{ID: "ours", Prefix: prefix, Days: n, Own: true})
		}
	}
	return rules, nil
}

func (b *bucket) SetRules(ctx context.Context, days map[string]int) error {
	if b.Before != nil {
		if err := b.Before(ctx, "rules", ""); err != nil {
			return err
		}
	}
	maps.Copy(b.own, days)
	return nil
}

func TestSetPolicyStoresTheContractedJSON(t *testing.T) {
	b, m := newBucket(t)
	if _, err := m.Policy(t.Context()); !errors.Is(err, lifecycle.ErrNoPolicy) {
		t.Error(err)
	}
	b.Set(layout.PolicyKey, []byte("junk, which must not stand in the way"))
	_, err := m.SetPolicy(t.Context(), days(30, 0), lifecycle.SetOptions{})
	must(t, err)
	if got := string(b.Data(layout.PolicyKey)); got != `{"attachmentDays":30,"spillDays":0}` {
		t.Error(got)
	}
}

func TestSetPolicyRefusesBeforeItChangesAnything(t *testing.T) {
	f := newFixture(t, days(30, 30))
	for name, c := range map[string]struct {
		policy lifecycle.Policy
		rules  bool
	}{"negative": {days(-1, 30), false}, "too long": {days(30, 36501), false}, "rules in a folder": {days(7, 7), true}} {
		_, err := f.m.SetPolicy(t.Context(), c.policy, lifecycle.SetOptions{BucketRules: c.rules})
		if n := f.TakeCounts(); !errors.Is(err, errcode.StoreMisconfigured) || n.Create+n.Delete != 0 {
			t.Errorf("%s: %v after %+v", name, err, n)
		}
	}
}

func TestShorteningCountsWhatBecomesEligible(t *testing.T) {
	f := newFixture(t, days(30, 30))
	for n := range 4 { // 40, 30, 20 and 10 days old
		f.put(attachmentKey("acme", n), spillKey("default", n), layout.NewMarker(attachmentKey("acme", n)), fmt.Sprint(attachments, n))
		f.pass(10 * day)
	}
	before := len(f.Keys())
	got, err := f.m.SetPolicy(t.Context(), days(15, 60), lifecycle.SetOptions{})
	must(t, err)
	want := lifecycle.Change{Previous: new(days(30, 30)), Shortened: true, Lengthened: true, Eligible: tally(3), NewlyEligible: tally(1)}
	if diff := cmp.Diff(want, got); diff != "" || len(f.Keys()) != before {
		t.Errorf("%d of %d keys are left\n%s", len(f.Keys()), before, diff)
	}

	f.TakeCounts()
	got, err = f.m.SetPolicy(t.Context(), days(0, 60), lifecycle.SetOptions{})
	if n := f.TakeCounts(); err != nil || got.Shortened || n.List != 1 { // the lock's
		t.Errorf("lengthening: %+v, %v after %+v", got, err, n)
	}
}

// Every change between these ages is cut off at each of its requests in turn.
func TestRulesAreNeverShorterThanWhatWritersGoBy(t *testing.T) {
	ages := []int{0, 1, 7, 30, 90}
	for tenants, prefix := range map[string]string{"": attachments, "acme": attachments + "acme/", "free-*": attachments + "free-"} {
		for _, from := range ages {
			for _, to := range ages {
				for _, withRules := range []bool{true, false} {
					for allowed := 0; !cutShort(t, lifecycle.SetOptions{Tenants: tenants, BucketRules: withRules}, prefix, from, to, allowed); {
						allowed++
					}
				}
			}
		}
	}
}

func cutShort(t *testing.T, o lifecycle.SetOptions, prefix string, from, to, allowed int) (finished bool) {
	name := fmt.Sprintf("%d to %d days with %+v, cut after %d requests", from, to, o, allowed)
	b, m := newBucket(t)
	_, err := m.SetPolicy(t.Context(), days(from, 5), lifecycle.SetOptions{Tenants: o.Tenants, BucketRules: true})
	must(t, err)
	b.Before = func(context.Context, string, string) error {
		if allowed--; allowed < 0 {
			return errOutage
		}
		return nil
	}
	_, err = m.SetPolicy(t.Context(), days(to, 5), o)
	finished, b.Before = err == nil, nil
	s, err := m.StatusOf(t.Context(), o.Tenants)
	must(t, err)
	if s.Attachments.State == lifecycle.RuleShorter || s.Spills.State == lifecycle.RuleShorter {
		t.Errorf("%s: the rules are %v under the policy %v", name, b.own, s.Policy)
	}

	b.Age(2 * time.Minute) // the lock of the call that was cut off expires
	_, err = m.SetPolicy(t.Context(), days(to, 5), o)
	must(t, err)
	want := to
	if !o.BucketRules && to != 0 && (from == 0 || from > to) {
		want = from // neither added nor shortened unasked
	}
	if b.own[prefix] != want || b.own[spills+prefix[len(attachments):]] != 5 {
		t.Errorf("%s: the rules end as %v, want %d days", name, b.own, want)
	}
	return finished
}

func TestAgesOfTenants(t *testing.T) {
	b, m := newBucket(t)
	set := func(tenants string, p lifecycle.Policy) error {
		_, err := m.SetPolicy(t.Context(), p, lifecycle.SetOptions{Tenants: tenants, BucketRules: true})
		return err
	}
	must(t, errors.Join(set("", days(90, 90)), set("acme", days(7, 7)), set("free-*", days(30, 14)), set("", days(365, 365))))
	for tenants, p := range map[string]lifecycle.Policy{
		"beta": days(366, 1), "gamma": days(0, 1), "free-x": days(20, 20), "never-set": {}, "Acme": days(1, 1), "a*b": days(1, 1),
	} {
		if err := set(tenants, p); !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("%s, %v: %v", tenants, p, err)
		}
	}
	s, err := m.Status(t.Context())
	must(t, err)
	s.Tenants[""] = s.Retention
	for tenants, want := range map[string]lifecycle.Policy{"": days(365, 365), "acme": days(7, 7), "free-*": days(30, 14)} {
		if r := s.Tenants[tenants]; len(s.Tenants) != 3 || *r.Policy != want || r.Attachments.State != lifecycle.RuleMatches || r.Spills.State != lifecycle.RuleMatches {
			t.Errorf("%q: %+v", tenants, r)
		}
	}

	_, err = m.SetPolicy(t.Context(), lifecycle.Policy{}, lifecycle.SetOptions{Tenants: "acme"})
	must(t, err)
	if s, _ := m.StatusOf(t.Context(), "acme"); *s.Policy != days(365, 365) || b.own[attachments+"acme/"]+b.own[spills+"acme/"] != 0 {
		t.Errorf("once removed: %v with the rules %v", s.Policy, b.own)
	}
}

func TestAnAgeSetWhileAnotherAwaitsConfirmationStays(t *testing.T) {
	_, m := newBucket(t)
	_, err := m.SetPolicy(t.Context(), days(7, 7), lifecycle.SetOptions{Tenants: "acme", Confirm: func(lifecycle.Change, lifecycle.Status) error {
		_, err := m.SetPolicy(t.Context(), days(9, 9), lifecycle.SetOptions{Tenants: "beta"})
		return err
	}})
	must(t, err)
	if s, _ := m.Status(t.Context()); len(s.Tenants) != 2 || *s.Policy != days(0, 0) {
		t.Errorf("%+v", s)
	}
}

func TestRulesThatCannotBeReadOrWritten(t *testing.T) {
	b, m := newBucket(t)
	_, err := m.SetPolicy(t.Context(), days(7, 7), lifecycle.SetOptions{BucketRules: true})
	must(t, err)
	refused := func(why string, withRules bool, want errcode.Code) {
		_, err := m.SetPolicy(t.Context(), days(90, 90), lifecycle.SetOptions{BucketRules: withRules})
		if p, _ := m.Policy(t.Context()); !errors.Is(err, want) || p != days(7, 7) {
			t.Errorf("%s: %v, and the policy is %v", why, err, p)
		}
	}
	b.Before = func(_ context.Context, call, _ string) error {
		if call == "rules" {
			return errDenied
		}
		return nil
	}
	refused("a shorter rule cannot be lengthened", false, errcode.StoreDenied)
	b.readErr = errOutage
	refused("an outage hides the rules", false, errcode.StoreUnavailable)
	b.readErr = errDenied
	refused("rules are asked for and denied", true, errcode.StoreDenied)

	// Credentials for objects alone can still set a policy, and are told what is unknown.
	_, err = m.SetPolicy(t.Context(), days(90, 90), lifecycle.SetOptions{})
	must(t, err)
	if s, err := m.Status(t.Context()); err != nil || s.Spills.State != lifecycle.RuleUnknown || s.Versioned != nil {
		t.Errorf("%+v, %v", s, err)
	}
}

func TestStatusJudgesEveryonesRules(t *testing.T) {
	type rules = []store.Rule
	for name, c := range map[string]struct {
		days       int
		rules      rules
		want       lifecycle.RuleState
		by         string
		policyRule string
	}{
		"none":               {30, nil, lifecycle.RuleMissing, "", ""},
		"none, for ever":     {0, nil, lifecycle.RuleMatches, "", ""},
		"equal":              {30, rules{{ID: "a", Prefix: attachments, Days: 30}}, lifecycle.RuleMatches, "a", ""},
		"longer":             {30, rules{{ID: "a", Prefix: attachments, Days: 31}}, lifecycle.RuleLonger, "a", ""},
		"shorter":            {30, rules{{ID: "a", Prefix: attachments, Days: 29}}, lifecycle.RuleShorter, "a", ""},
		"any, for ever":      {0, rules{{ID: "a", Prefix: attachments, Days: 9000}}, lifecycle.RuleShorter, "a", ""},
		"disabled":           {30, rules{{ID: "a", Days: 1, Disabled: true}}, lifecycle.RuleDisabled, "a", ""},
		"on the other area":  {30, rules{{ID: "a", Prefix: spills, Days: 1}}, lifecycle.RuleMissing, "", ""},
		"on a parent":        {30, rules{{ID: "a", Prefix: attachments, Days: 30}, {ID: "b", Prefix: "v1", Days: 7}}, lifecycle.RuleShorter, "b", "b"},
		"on the bucket":      {30, rules{{ID: "a", Days: 30}}, lifecycle.RuleMatches, "a", "a"},
		"on one tenant":      {30, rules{{ID: "a", Prefix: attachments + "acme/", Days: 30}}, lifecycle.RuleMissing, "", ""},
		"short on a tenant":  {30, rules{{ID: "a", Prefix: attachments + "acme/", Days: 3}}, lifecycle.RuleShorter, "a", ""},
		"by size":            {30, rules{{ID: "a", Prefix: attachments, Days: 30, Partial: true}}, lifecycle.RuleMissing, "", ""},
		"from a date":        {30, rules{{ID: "a", Prefix: attachments, Date: time.Now().AddDate(5, 0, 0)}}, lifecycle.RuleShorter, "a", ""},
		"old versions alone": {30, rules{{ID: "a", OldVersionDays: 1}}, lifecycle.RuleMissing, "", ""},
	} {
		b, m := newBucket(t)
		b.others, b.versioned = c.rules, true
		_, err := m.SetPolicy(t.Context(), days(c.days, 30), lifecycle.SetOptions{})
		must(t, err)
		s, err := m.Status(t.Context())
		must(t, err)
		id := func(r *store.Rule) string {
			if r == nil {
				return ""
			}
			return r.ID
		}
		got := s.Attachments
		if got.State != c.want || id(got.Rule) != c.by || id(s.PolicyRule) != c.policyRule ||
			!*s.Versioned || got.OldVersionsExpire != (name == "old versions alone") {
			t.Errorf("%s: %+v by %q; policy rule %q", name, got, id(got.Rule), id(s.PolicyRule))
		}
	}
}

func TestPreviewForetellsSetPolicyAndWritesNothing(t *testing.T) {
	for _, withRules := range []bool{false, true} {
		for _, p := range []lifecycle.Policy{days(30, 30), days(7, 60), days(0, 1)} {
			b, m := newBucket(t)
			_, err := m.SetPolicy(t.Context(), days(30, 30), lifecycle.SetOptions{BucketRules: true})
			must(t, err)
			b.others = []store.Rule{{ID: "theirs", Prefix: spills + "acme/", Days: 45}}
			b.Set(attachmentKey("default", 1), nil)
			b.Age(10 * day)
			b.Before = func(_ context.Context, call, _ string) error {
				if call != "get" && call != "list" && call != "stat" {
					t.Errorf("the preview made the call %s", call)
				}
				return nil
			}
			o := lifecycle.SetOptions{BucketRules: withRules}
			foretoldChange, foretoldStatus, err := m.PreviewPolicy(t.Context(), p, o)
			must(t, err)

			b.Before = nil
			change, err := m.SetPolicy(t.Context(), p, o)
			must(t, err)
			status, err := m.Status(t.Context())
			must(t, err)
			if diff := cmp.Diff(change, foretoldChange) + cmp.Diff(status, foretoldStatus, cmpopts.IgnoreFields(store.Rule{}, "ID")); diff != "" {
				t.Errorf("%+v, with rules %v: %s", p, withRules, diff)
			}
		}
	}
}

func TestRuleThatCannotBeReadMakesItsAreaUnknown(t *testing.T) {
	for name, c := range map[string]struct {
		rule store.Rule
		want lifecycle.RuleState
	}{
		"on a tenant":           {store.Rule{Prefix: spills + "acme/"}, lifecycle.RuleUnknown},
		"on the other area":     {store.Rule{Prefix: attachments}, lifecycle.RuleMatches},
		"turned off":            {store.Rule{Disabled: true}, lifecycle.RuleMatches},
		"plainly too short":     {store.Rule{Days: 3}, lifecycle.RuleShorter},
		"seemingly long enough": {store.Rule{Days: 30}, lifecycle.RuleUnknown},
	} {
		b, m := newBucket(t)
		c.rule.Unknown = true
		b.own[spills], b.others = 30, []store.Rule{c.rule}
		if s, err := m.Status(t.Context()); err != nil || s.Spills.State != c.want {
			t.Errorf("%s: %s, %v", name, s.Spills.State, err)
		}
	}
}
