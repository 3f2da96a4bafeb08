package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/store"
)

// SetOptions adjust [Manager.SetPolicy].
type SetOptions struct {
	// Tenants is whose ages to set: a tenant's name, or a prefix followed by "*".
	// They cannot be longer than the store's, and the zero Policy removes them. If
	// it is empty the store's ages are set, and those of tenants stay.
	Tenants string
	// BucketRules also has the bucket expire objects by itself. It is an error
	// unless the backend is a [store.RuleKeeper].
	BucketRules bool
	// Progress gets the number of objects looked at so far, while a shorter
	// policy's effect is counted.
	Progress func(scanned int64)
	// Confirm gets what [Manager.PreviewPolicy] would return, before anything is
	// written. Its error ends the call.
	Confirm func(Change, Status) error
}

// A Change is what [Manager.SetPolicy] did.
type Change struct {
	// Previous holds the ages that were in force. It is nil if there was no policy,
	// or none that could be understood.
	Previous *Policy `json:"previous"`
	// Shortened is set if some content may now expire sooner than it could
	// before, as with any first policy short of for ever. Promises already made
	// are cut short, and so are those of the next 5 minutes, for which writers
	// cache the policy.
	Shortened bool `json:"shortened"`
	// Lengthened is set if writers will renew some content less often than before.
	Lengthened bool `json:"lengthened"`
	// Eligible is the content that has expired in the areas that were shortened,
	// and NewlyEligible the part of it that the previous policy would have kept.
	Eligible      store.Tally `json:"eligible"`
	NewlyEligible store.Tally `json:"newlyEligible"`
	// RulesChanged is set if the store's own bucket rules are not as they were.
	RulesChanged bool `json:"rulesChanged"`
}

// SetPolicy stores the ages of the store, or of some tenants. It deletes nothing,
// and lists only the content whose age it shortens. If a store with no policy gets
// an age for some tenants, the others keep their content for ever.
//
// Even without BucketRules, rules of the store's own that would be shorter than
// the policy are lengthened or removed, provided that the credentials may read
// them. Other rules are never touched; [Manager.Status] reports those that do
// harm. Wherever the call fails or is killed, the store's rules are no shorter
// than what writers go by, and it is safe to call again.
//
// Calls on one store take turns, on any node, so none undoes another's change. After
// one was killed or cut off, the next may wait two minutes. Stores that share a bucket
// also share its rules, and must not have them changed at the same time.
func (m *Manager) SetPolicy(ctx context.Context, p Policy, o SetOptions) (Change, error) {
	change, status, err := m.PreviewPolicy(ctx, p, o)
	if err == nil && o.Confirm != nil {
		err = o.Confirm(change, status)
	}
	if err != nil {
		return Change{}, err
	}
	if err := m.withLock(ctx, func(ctx context.Context) error { return m.apply(ctx, p, o) }); err != nil {
		return Change{}, err
	}
	return change, nil
}

// apply writes a change. It plans it anew, because others may have set ages since the preview.
func (m *Manager) apply(ctx context.Context, p Policy, o SetOptions) error {
	plan, err := m.planChange(ctx, p, o)
	if err != nil {
		return err
	}
	if err := m.moveRules(ctx, plan.before, plan.during); err != nil {
		return err
	}
	if err := policy.Save(ctx, m.backend, plan.next); err != nil {
		return err
	}
	err = m.moveRules(ctx, plan.during, plan.after)
	if code := errcode.Of(err); code != "" {
		return errcode.Wrap(code, err, "the policy is stored, but the bucket rules may not match it; remove the cause and set it again")
	}
	return err
}

// PreviewPolicy returns what [Manager.SetPolicy] would do, and the status that it
// would leave. It writes nothing, so it cannot tell whether the writes would be
// allowed. In the status, a rule that would be written has no ID.
func (m *Manager) PreviewPolicy(ctx context.Context, p Policy, o SetOptions) (Change, Status, error) {
	plan, err := m.planChange(ctx, p, o)
	if err != nil {
		return Change{}, Status{}, err
	}
	changedRules := plan.before.changesTo(plan.after)
	change := Change{Lengthened: plan.next.LongerThan(policy.Assumed), RulesChanged: len(changedRules) > 0}
	if plan.stored {
		change.Previous, change.Lengthened = new(Policy(plan.old.For(plan.group))), plan.next.LongerThan(plan.old)
	}
	if err := m.countEligible(ctx, plan, &change, o.Progress); err != nil {
		return Change{}, Status{}, err
	}
	status, err := m.status(ctx, &plan.next, plan.group, changedRules)
	return change, status, err
}

// A changePlan is a change of policy that has yet to be made.
type changePlan struct {
	group     policy.Group
	old, next policy.Policy
	stored    bool // old was found, and understood

	// The store's own bucket rules at each stage. They are lengthened before the
	// policy is stored, and shortened after.
	before, during, after ruleDays
}

// planChange checks new ages, and works out what to write. It only reads.
func (m *Manager) planChange(ctx context.Context, p Policy, o SetOptions) (plan changePlan, err error) {
	plan.group, err = parseGroup(o.Tenants)
	if err := cmp.Or(err, policy.Ages(p).Check()); err != nil {
		return plan, err
	}
	if o.BucketRules && m.bucket == nil {
		return plan, errcode.New(errcode.StoreMisconfigured,
			"this store is not a bucket, so it can have no bucket rules; set the policy without them, and run `pannier sweep` on a schedule")
	}
	plan.old, plan.stored, err = m.load(ctx)
	// Only setting the store's own ages mends a malformed policy.
	if err != nil && (plan.group != policy.Everyone || !errors.Is(err, policy.ErrMalformed)) {
		return plan, err
	}
	plan.next = plan.old.With(plan.group, policy.Ages(p))
	if err := cmp.Or(plan.next.Check(), plan.checkEffect(policy.Ages(p))); err != nil {
		return plan, err
	}

	plan.before, err = m.ownRules(ctx)
	if err != nil && (o.BucketRules || !errors.Is(err, errcode.StoreDenied)) {
		return plan, err
	}
	plan.during = plan.before.lengthenedTo(plan.next)
	plan.after = maps.Clone(plan.during)
	if o.BucketRules {
		maps.Copy(plan.after, rulesFor(plan.next, plan.group))
	}
	return plan, nil
}

// checkEffect refuses to give tenants ages that would not be the ones in force, or
// to remove ages that they do not have.
func (plan changePlan) checkEffect(wanted policy.Ages) error {
	if plan.group == policy.Everyone {
		return nil
	}
	if wanted == (policy.Ages{}) {
		if plan.next.Equal(plan.old) {
			return errcode.New(errcode.StoreMisconfigured, "%q has no ages of its own to remove", plan.group)
		}
		return nil
	}
	for _, area := range areas {
		if limit := plan.next.For(plan.group).Days(area); limit != wanted.Days(area) {
			return errcode.New(errcode.StoreMisconfigured,
				"the store's age, or a prefix's, limits the %s of %q to %d days, and a tenant's can only be shorter; give no more than that, or lengthen that age first",
				area, plan.group, limit)
		}
	}
	return nil
}

// countEligible fills in what c says of the areas whose age is shortened.
func (m *Manager) countEligible(ctx context.Context, plan changePlan, c *Change, progress func(int64)) error {
	var scanned int64
	now := m.now()
	for _, area := range areas {
		if !policy.Shorter(plan.next.For(plan.group).Days(area), plan.old.For(plan.group).Days(area)) {
			continue
		}
		c.Shortened = true
		for info, err := range m.backend.List(ctx, plan.group.Prefix(area)) {
			if _, partial := errors.AsType[store.UnreadableFolders](err); partial {
				break // a sweep cannot reach those folders either, and reports them
			}
			if err != nil {
				return err
			}
			if scanned++; progress != nil {
				progress(scanned)
			}
			key, ours := layout.Parse(info.Key)
			if !ours || key.Role == layout.Marker || !expired(plan.next, key, info.Modified, now) {
				continue
			}
			count(&c.Eligible, info)
			if !expired(plan.old, key, info.Modified, now) {
				count(&c.NewlyEligible, info)
			}
		}
	}
	return nil
}
