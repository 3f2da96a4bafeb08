package lifecycle

import (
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
	// BucketRules also has the bucket expire objects by itself. It is an error
	// unless the backend is a [store.RuleKeeper].
	BucketRules bool
	// Progress gets the number of objects looked at so far, while a shorter
	// policy's effect is counted.
	Progress func(scanned int64)
}

// A Change is what [Manager.SetPolicy] did.
type Change struct {
	// Previous is nil if there was no policy, or none that could be understood.
	Previous *Policy `json:"previous"`
	// Shortened is set if some content may now expire sooner than it could
	// before, as with any first policy short of for ever. Promises already made
	// are cut short, and so are those of the next 5 minutes, for which writers
	// cache the policy.
	Shortened bool `json:"shortened"`
	// Eligible is the content that has expired in the areas that were shortened,
	// and NewlyEligible the part of it that the previous policy would have kept.
	Eligible      store.Tally `json:"eligible"`
	NewlyEligible store.Tally `json:"newlyEligible"`
	// RulesChanged is set if the store's own bucket rules are not as they were.
	RulesChanged bool `json:"rulesChanged"`
}

// SetPolicy stores the policy for all tenants. It deletes nothing, and lists only
// the areas whose age it shortens.
//
// Even without BucketRules, rules of the store's own that would be shorter than
// the policy are lengthened or removed, provided that the credentials may read
// them. Other rules are never touched; [Manager.Status] reports those that do
// harm. Wherever the call fails or is killed, the store's rules are no shorter
// than what writers go by, and it is safe to call again.
func (m *Manager) SetPolicy(ctx context.Context, p Policy, o SetOptions) (Change, error) {
	plan, err := m.planChange(ctx, p, o)
	if err != nil {
		return Change{}, err
	}
	if err := m.moveRules(ctx, plan.before, plan.during); err != nil {
		return Change{}, err
	}
	if err := policy.Save(ctx, m.backend, policy.Policy(p)); err != nil {
		return Change{}, err
	}
	if err := m.moveRules(ctx, plan.during, plan.after); err != nil {
		if code := errcode.Of(err); code != "" {
			err = errcode.Wrap(code, err, "the policy is stored, but the bucket rules do not match it; remove the cause and set it again")
		}
		plan.RulesChanged = false
		return plan.Change, err
	}
	return plan.Change, nil
}

// PreviewPolicy returns what [Manager.SetPolicy] would do, and the status that it
// would leave. It writes nothing, so it cannot tell whether the writes would be
// allowed. In the status, a rule that would be written has no ID.
func (m *Manager) PreviewPolicy(ctx context.Context, p Policy, o SetOptions) (Change, Status, error) {
	plan, err := m.planChange(ctx, p, o)
	if err != nil {
		return Change{}, Status{}, err
	}
	status, err := m.status(ctx, &p, plan.before.changesTo(plan.after))
	return plan.Change, status, err
}

// A changePlan is a change of policy that has yet to be made, with the store's
// own bucket rules at each of its stages.
type changePlan struct {
	Change
	before, during, after ruleDays
}

// planChange checks a new policy and works out its effect. It only reads.
func (m *Manager) planChange(ctx context.Context, p Policy, o SetOptions) (plan changePlan, err error) {
	if err := policy.Policy(p).Check(); err != nil {
		return plan, err
	}
	if o.BucketRules && m.bucket == nil {
		return plan, errcode.New(errcode.StoreMisconfigured,
			"this store is not a bucket, so it can have no bucket rules; set the policy without them, and run `pannier sweep` on a schedule")
	}
	var old Policy // with no policy nothing is swept, which is the same as for ever
	switch stored, err := m.Policy(ctx); {
	case err == nil:
		old, plan.Previous = stored, &stored
	case !errors.Is(err, ErrNoPolicy) && !errors.Is(err, policy.ErrMalformed):
		return plan, err
	}
	// Count before any rule changes, as some servers at once hide what a rule expires.
	if err := m.countEligible(ctx, old, p, &plan.Change, o.Progress); err != nil {
		return plan, err
	}

	plan.before, err = m.ownRules(ctx)
	if err != nil && (o.BucketRules || !errors.Is(err, errcode.StoreDenied)) {
		return plan, err
	}
	plan.during, plan.after = planRules(plan.before, p, o.BucketRules)
	if plan.Previous != nil && old == p {
		plan.during = plan.before // the stored policy will not be touched
	}
	plan.RulesChanged = !maps.Equal(plan.before, plan.after)
	return plan, nil
}

// countEligible fills in what c says of the areas whose age is shortened.
func (m *Manager) countEligible(ctx context.Context, old, p Policy, c *Change, progress func(int64)) error {
	var scanned int64
	now := m.now()
	for _, a := range areas {
		if !shorter(p.Days(a), old.Days(a)) {
			continue
		}
		c.Shortened = true
		for info, err := range m.backend.List(ctx, a.prefix()) {
			if _, partial := errors.AsType[store.UnreadableFolders](err); partial {
				break // a sweep cannot reach those folders either, and reports them
			}
			if err != nil {
				return err
			}
			if scanned++; progress != nil {
				progress(scanned)
			}
			if key, ours := layout.Parse(info.Key); !ours || key.Role == layout.Marker || !p.Expired(a, info.Modified, now) {
				continue
			}
			count(&c.Eligible, info)
			if !old.Expired(a, info.Modified, now) {
				count(&c.NewlyEligible, info)
			}
		}
	}
	return nil
}
