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
		d.requestFailed("policy", "the retention policy cannot be read", "s3:GetObject on "+layout.PolicyKey+", and "+listingAction, err)
		return
	}
	manager, _ := lifecycle.New(d.backend, lifecycle.Options{}) // fails only for bad options
	s, err := manager.Status(ctx)
	if err != nil {
		// Some servers handle objects well, but fail requests for a bucket's settings.
		d.warn("rules", "the bucket's rules and versioning are unknown, as they cannot be read: "+err.Error(),
			"check with the provider's own tools that versioning is off and that no rule is shorter than the policy")
		return
	}

	j := judgePolicy(s)
	if own := stored.For(policy.Group(d.tenant)); own != stored.For(policy.Everyone) {
		j.detail += fmt.Sprintf("; for the tenant %s it is %s and %s", d.tenant, describeDays(own.AttachmentDays), describeDays(own.SpillDays))
	}
	d.recordJudgement("policy", j)
	if !s.Bucket {
		d.skip("rules", "a folder has none: only `pannier sweep` expires its content")
		d.skip("versioning", "a folder keeps no old versions")
		return
	}
	all := scopes(s, "")
	for _, area := range areas {
		d.recordJudgement("rules-"+string(area), all[0].judgeArea(area))
	}
	if len(all) > 1 {
		d.recordJudgement("rules-tenants", judgeTenants(all[1:]))
	}
	d.recordJudgement("versioning", judgeVersioning(s))
}

// judgeArea is [scope.judgeRules] with the age before it.
func (s scope) judgeArea(area layout.Area) judgement {
	j := s.judgeRules(area)
	j.detail = "kept " + forDays(s.ages().Days(area)) + "; " + j.detail
	return j
}

// judgeTenants returns the worst that there is to say of the tenants' own ages,
// which may be hundreds.
func judgeTenants(tenants []scope) judgement {
	worst := judgement{status: OK, detail: "bucket rules enforce every age that tenants have of their own"}
	for _, s := range tenants {
		for _, area := range areas {
			if j := s.judgeArea(area); j.status != worst.status && (j.status == Fail || worst.status == OK) {
				j.detail = fmt.Sprintf("the %s of %s are %s", area, DescribeTenants(s.tenants), j.detail)
				j.fix += "; `pannier retention show` has the other tenants"
				worst = j
			}
		}
	}
	return worst
}

func (d *doctor) recordJudgement(check string, j judgement) {
	if j.status == Fail {
		d.fail(check, j.detail, j.fix)
		return
	}
	d.findings = append(d.findings, Finding{check, j.status, j.detail, j.fix})
}
