package admin

import (
	"context"
	"errors"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/lifecycle"
)

// checkSettings judges the policy, and what the bucket does to objects by itself.
func (d *doctor) checkSettings(ctx context.Context) {
	manager, err := lifecycle.New(d.backend, lifecycle.Options{})
	if err == nil {
		_, err = manager.Policy(ctx)
	}
	if err != nil && !errors.Is(err, lifecycle.ErrNoPolicy) {
		d.requestFailed("policy", "the retention policy cannot be read", "s3:GetObject on "+layout.PolicyKey+", and "+listingAction, err)
		return
	}
	s, err := manager.Status(ctx)
	if err != nil {
		// Some servers handle objects well, but fail requests for a bucket's settings.
		d.warn("rules", "the bucket's rules and versioning are unknown, as they cannot be read: "+err.Error(),
			"check with the provider's own tools that versioning is off and that no rule is shorter than the policy")
		return
	}

	d.recordJudgement("policy", judgePolicy(s))
	if !s.Bucket {
		d.skip("rules", "a folder has none: only `pannier sweep` expires its content")
		d.skip("versioning", "a folder keeps no old versions")
		return
	}
	for _, area := range retentionAreas {
		j := judgeRules(s, area)
		j.detail = "kept " + forDays(policyInForce(s).Days(area)) + "; " + j.detail
		d.recordJudgement("rules-"+string(area), j)
	}
	d.recordJudgement("versioning", judgeVersioning(s))
}

func (d *doctor) recordJudgement(check string, j judgement) {
	if j.status == Fail {
		d.fail(check, j.detail, j.fix)
		return
	}
	d.findings = append(d.findings, Finding{check, j.status, j.detail, j.fix})
}
