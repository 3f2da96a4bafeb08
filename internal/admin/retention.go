package admin

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
)

// This file puts a store's policy, bucket rules and versioning into words, for
// both `pannier doctor` and `pannier retention`.

var retentionAreas = []lifecycle.Area{lifecycle.Attachments, lifecycle.Spills}

// A judgement is what there is to say about one setting.
type judgement struct {
	status      Status
	detail, fix string
	// urgent is set if the setting may lose content or fill the bucket whether or
	// not anyone sweeps. `pannier retention` warns of these only.
	urgent bool
}

// DescribeRetention returns lines that give each area's maximum age, and say
// what enforces it.
func DescribeRetention(s lifecycle.Status) string {
	var b strings.Builder
	if s.Policy == nil {
		fmt.Fprintf(&b, "No policy is stored: writers assume %d days, and nothing sweeps. Store one with `pannier retention set`.\n", lifecycle.DefaultDays)
	} else {
		b.WriteString("For all tenants:\n")
	}
	for _, area := range retentionAreas {
		if s.Policy != nil {
			fmt.Fprintf(&b, "  %-12s %s; %s\n", area+":", describeDays(s.Policy.Days(area)), judgeRules(s, area).detail)
		} else if c := s.Coverage(area); c.Rule != nil && !c.Rule.Disabled && c.State != lifecycle.RuleUnknown {
			fmt.Fprintf(&b, "  %-12s expired by %s\n", area+":", describeRule(c.Rule))
		}
	}
	return b.String()
}

// RetentionWarnings returns a sentence, with its fix, for each setting that may
// lose content or fill the bucket. The result is never nil.
func RetentionWarnings(s lifecycle.Status) []string {
	warnings := []string{}
	for _, j := range []judgement{judgeRules(s, lifecycle.Attachments), judgeRules(s, lifecycle.Spills), judgePolicy(s), judgeVersioning(s)} {
		if j.urgent {
			warnings = append(warnings, j.detail+"; "+j.fix)
		}
	}
	return slices.Compact(warnings) // one cause can concern both areas
}

// policyInForce returns the stored policy, or else the one that writers assume.
func policyInForce(s lifecycle.Status) lifecycle.Policy {
	if s.Policy != nil {
		return *s.Policy
	}
	return lifecycle.Policy{AttachmentDays: lifecycle.DefaultDays, SpillDays: lifecycle.DefaultDays}
}

// setAdvice tells the user to store the policy in force, with rules to match.
func setAdvice(s lifecycle.Status) string {
	p, rules := policyInForce(s), ""
	if s.Bucket {
		rules = " --bucket-rules"
	}
	return fmt.Sprintf("run `pannier retention set --days %d --spill-days %d%s`", p.AttachmentDays, p.SpillDays, rules)
}

func judgePolicy(s lifecycle.Status) judgement {
	without := fmt.Sprintf("nothing may be swept, and writers assume %d days", lifecycle.DefaultDays)
	switch {
	case s.PolicyRule != nil:
		return judgement{
			status: Warn, urgent: true,
			detail: fmt.Sprintf("%s will expire the stored policy itself, %s; after that %s", describeRule(s.PolicyRule), layout.PolicyKey, without),
			fix:    "narrow that rule to v1/attachments/ and v1/spills/, or remove it",
		}
	case s.Policy == nil:
		return judgement{status: Warn, detail: "none is stored, so " + without, fix: setAdvice(s)}
	}
	return judgement{status: OK, detail: fmt.Sprintf("attachments are kept %s, and spills %s",
		forDays(s.Policy.AttachmentDays), forDays(s.Policy.SpillDays))}
}

// judgeRules says what enforces an area's maximum age. Its detail is worded to
// follow that age, as in "30 days; enforced by ...".
func judgeRules(s lifecycle.Status, area lifecycle.Area) judgement {
	const bySweep = "only `pannier sweep` enforces it"
	needsSweep := func(reason string) judgement {
		return judgement{status: Warn, detail: bySweep + ", as " + reason, fix: setAdvice(s) + ", or run `pannier sweep` on a schedule"}
	}
	switch c := s.Coverage(area); {
	case c.State == lifecycle.RuleMatches && c.Rule == nil:
		return judgement{status: OK, detail: "nothing expires"}
	case c.State == lifecycle.RuleMatches:
		return judgement{status: OK, detail: "enforced by " + describeRule(c.Rule)}
	case c.State == lifecycle.RuleShorter:
		fix := "remove that rule, lengthen it or keep it off the store, or shorten the policy to match"
		if c.Rule.Own {
			fix = setAdvice(s)
		}
		return judgement{
			status: Fail, urgent: true, fix: fix,
			detail: fmt.Sprintf("%s is shorter than the policy, so %s may vanish while in use", describeRule(c.Rule), area),
		}
	case c.State == lifecycle.RuleUnknown && c.Rule == nil:
		return judgement{
			status: Warn, urgent: true, detail: "the bucket's rules are unknown, as these credentials may not read them",
			fix: "make sure that none is shorter than the policy, with credentials that have s3:GetLifecycleConfiguration",
		}
	case c.State == lifecycle.RuleUnknown:
		return judgement{
			status: Warn, urgent: true, detail: "the effect of " + describeRule(c.Rule) + " is unknown, as Pannier cannot read all of it",
			fix: "check with the provider's own tools that it is not shorter than the policy",
		}
	case c.State == lifecycle.RuleLonger:
		return needsSweep(describeRule(c.Rule) + " is longer")
	case c.State == lifecycle.RuleDisabled:
		return needsSweep(describeRule(c.Rule) + " is disabled")
	case s.Bucket:
		return needsSweep("no bucket rule covers it")
	}
	return judgement{status: OK, detail: bySweep}
}

func judgeVersioning(s lifecycle.Status) judgement {
	const move = "move the store to a bucket that never had versioning"
	switch {
	case s.Versioned == nil:
		return judgement{
			status: Warn, detail: "the bucket's versioning is unknown, as these credentials may not read it",
			fix: "run doctor once with credentials that have s3:GetBucketVersioning",
		}
	case !*s.Versioned:
		return judgement{status: OK, detail: "it is off, so a delete leaves no old version"}
	case s.Attachments.OldVersionsExpire && s.Spills.OldVersionsExpire:
		return judgement{
			status: Warn, detail: "the bucket is versioned, so erased content stays as old versions until the bucket's rules expire those",
			fix: "where erasure must be immediate, " + move,
		}
	}
	return judgement{
		status: Warn, urgent: true, detail: "the bucket is versioned, so expired and erased content stays for ever as old versions",
		fix: "add a rule with NoncurrentVersionExpiration for the store, or " + move,
	}
}

func describeDays(days int) string {
	if days == 0 {
		return "for ever"
	}
	return english.Plural(days, "day", "")
}

// forDays returns "for 30 days" or "for ever".
func forDays(days int) string {
	return "for " + strings.TrimPrefix(describeDays(days), "for ")
}

func describeRule(r *store.Rule) string {
	name := "a bucket rule"
	if r.ID != "" {
		name = fmt.Sprintf("the bucket rule %q", r.ID)
	}
	switch {
	case !r.Date.IsZero():
		return name + " (from " + r.Date.Format(time.DateOnly) + ")"
	case r.Days != 0:
		return name + " (" + describeDays(r.Days) + ")"
	}
	return name
}
