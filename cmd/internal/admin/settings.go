package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
)

// checkSettings judges the policy, and what the bucket does to objects by itself.
func (d *doctor) checkSettings(ctx context.Context) {
	stored, err := policy.Load(ctx, d.backend)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		d.add(ctx, "policy", d.requestFailed("the retention policy cannot be read", "s3:GetObject on "+layout.PolicyKey+", and "+listingAction, err))
		return
	}
	manager, _ := lifecycle.New(d.backend, lifecycle.Options{}) // fails only for bad options
	s, err := manager.Status(ctx)
	if err != nil {
		// Some servers handle objects well, but fail requests for a bucket's settings.
		d.add(ctx, "rules", warning("the bucket's rules and versioning are unknown, as they cannot be read: "+err.Error(),
			"check with the provider's own tools that versioning is off and that no rule is shorter than the policy"))
		return
	}

	f := judgePolicy(s)
	if own := stored.For(policy.Group(d.tenant)); own != stored.For(policy.Everyone) {
		f.Detail += fmt.Sprintf("; for the tenant %s it is %s and %s", d.tenant, describeDays(own.AttachmentDays), describeDays(own.SpillDays))
	}
	d.add(ctx, "policy", f)
	if !s.Bucket {
		d.add(ctx, "rules", skipped("a folder has none: only `pannier sweep` expires its content"))
		d.add(ctx, "versioning", skipped("a folder keeps no old versions"))
		return
	}
	all := scopes(s, "")
	for _, area := range areas {
		d.add(ctx, "rules-"+string(area), all[0].judgeArea(area))
	}
	if len(all) > 1 {
		d.add(ctx, "rules-tenants", judgeTenants(all[1:]))
	}
	d.add(ctx, "versioning", judgeVersioning(s))
}

// judgeArea is [scope.judgeRules] with the age before it.
func (s scope) judgeArea(area layout.Area) Finding {
	f := s.judgeRules(area)
	age := "no age is stored"
	if s.Policy != nil {
		age = "kept " + forDays(s.ages().Days(area))
	}
	f.Detail = age + "; " + f.Detail
	return f
}

// judgeTenants returns the worst that there is to say of the tenants' own ages,
// which may be hundreds.
func judgeTenants(tenants []scope) Finding {
	worst := passed("bucket rules enforce every age that tenants have of their own")
	for _, s := range tenants {
		for _, area := range areas {
			if f := s.judgeArea(area); f.Status != worst.Status && (f.Status == Fail || worst.Status == OK) {
				f.Detail = fmt.Sprintf("the %s of %s are %s", area, DescribeTenants(s.tenants), f.Detail)
				f.Fix += "; `pannier retention show` has the other tenants"
				worst = f
			}
		}
	}
	return worst
}
