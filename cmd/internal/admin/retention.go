package admin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
)

// This file puts a store's policy, bucket rules and versioning into words, for
// both `pannier doctor` and `pannier retention`.

// A scope is the retention of the whole store, or of some of its tenants.
type scope struct {
	lifecycle.Retention
	tenants string // a name, a prefix followed by "*", or empty for all
	bucket  bool
}

// scopes returns the scope that a status is about, and then those within it.
func scopes(s lifecycle.Status, tenants string) []scope {
	all := []scope{{s.Retention, tenants, s.Bucket}}
	for _, name := range slices.Sorted(maps.Keys(s.Tenants)) {
		all = append(all, scope{s.Tenants[name], name, s.Bucket})
	}
	return all
}

// ages returns the stored ages, or else those that writers assume.
func (s scope) ages() policy.Ages {
	if s.Policy == nil {
		return policy.Assumed.For(policy.Everyone)
	}
	return policy.Ages(*s.Policy)
}

func (s scope) coverage(area layout.Area) lifecycle.Coverage {
	if area == layout.Spills {
		return s.Spills
	}
	return s.Attachments
}

// setAdvice tells the user to store the ages in force, with rules to match.
func (s scope) setAdvice() string {
	flags := fmt.Sprintf("--days %d --spill-days %d", s.ages().AttachmentDays, s.ages().SpillDays)
	if prefix, ok := strings.CutSuffix(s.tenants, "*"); ok {
		flags += " --tenant-prefix " + prefix
	} else if s.tenants != "" {
		flags += " --tenant " + s.tenants
	}
	if s.bucket {
		flags += " --bucket-rules"
	}
	return "run `pannier retention set " + flags + "`"
}

// DescribeTenants puts a tenant's name, or a prefix followed by "*", into words.
func DescribeTenants(tenants string) string {
	if prefix, ok := strings.CutSuffix(tenants, "*"); ok {
		return "the tenants that start with " + prefix
	}
	if tenants == "" {
		return "all tenants"
	}
	return "the tenant " + tenants
}

// DescribeRetention returns lines that give each maximum age in the status of some
// tenants, and say what enforces it.
func DescribeRetention(status lifecycle.Status, tenants string) string {
	var b strings.Builder
	for i, s := range scopes(status, tenants) {
		switch {
		case s.Policy == nil:
			fmt.Fprintf(&b, "No policy is stored: writers assume %d days, and a sweep takes no content. Store one with `pannier retention set`.\n", policy.DefaultDays)
		case i == 0 && len(status.Tenants) > 0:
			fmt.Fprintf(&b, "For %s but those below:\n", DescribeTenants(s.tenants))
		default:
			fmt.Fprintf(&b, "For %s:\n", DescribeTenants(s.tenants))
		}
		for _, area := range areas {
			if s.Policy != nil {
				fmt.Fprintf(&b, "  %-12s %s; %s\n", area+":", describeDays(s.ages().Days(area)), s.judgeRules(area).Detail)
			} else if c := s.coverage(area); c.Rule != nil && !c.Rule.Disabled && c.State != lifecycle.RuleUnknown {
				fmt.Fprintf(&b, "  %-12s expired by %s\n", area+":", describeRule(c.Rule))
			}
		}
	}
	return b.String()
}

// RetentionWarnings returns a sentence, with its fix, for each setting that may
// lose content or fill the bucket. The result is never nil.
func RetentionWarnings(status lifecycle.Status, tenants string) []string {
	warnings := []string{}
	for _, f := range append(judgeAllRules(status, tenants), judgePolicy(status), judgeVersioning(status)) {
		// One cause can concern many areas and tenants.
		if text := f.Detail + "; " + f.Fix; f.urgent && !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	return warnings
}

// RuleAtRisk says how a bucket rule may delete content before its maximum age. It
// is empty if none can.
func RuleAtRisk(status lifecycle.Status) string {
	for _, f := range judgeAllRules(status, "") {
		if f.urgent {
			return f.Detail
		}
	}
	return ""
}

func judgeAllRules(status lifecycle.Status, tenants string) (all []Finding) {
	for _, s := range scopes(status, tenants) {
		for _, area := range areas {
			all = append(all, s.judgeRules(area))
		}
	}
	return all
}

func judgePolicy(s lifecycle.Status) Finding {
	without := fmt.Sprintf("a sweep takes no content, and writers assume %d days", policy.DefaultDays)
	switch {
	case s.PolicyRule != nil:
		return urgentWarning(fmt.Sprintf("%s will expire the stored policy itself, %s; after that %s", describeRule(s.PolicyRule), layout.PolicyKey, without),
			"narrow that rule to v1/attachments/ and v1/spills/, or remove it")
	case s.Policy == nil:
		return warning("none is stored, so "+without, scope{bucket: s.Bucket}.setAdvice())
	}
	return passed("attachments are kept %s, and spills %s", forDays(s.Policy.AttachmentDays), forDays(s.Policy.SpillDays))
}

// judgeRules says what enforces an area's maximum age. Its detail is worded to
// follow that age, as in "30 days; enforced by ...".
func (s scope) judgeRules(area layout.Area) Finding {
	const bySweep = "only `pannier sweep` enforces it"
	needsSweep := func(reason string) Finding {
		return warning(bySweep+", as "+reason, s.setAdvice()+", or run `pannier sweep` on a schedule")
	}
	switch c := s.coverage(area); {
	case c.State == lifecycle.RuleMatches && c.Rule == nil:
		return passed("nothing expires")
	case c.State == lifecycle.RuleMatches:
		return passed("enforced by %s", describeRule(c.Rule))
	case c.State == lifecycle.RuleShorter:
		fix := "remove that rule, lengthen it or keep it off the store, or shorten the policy to match"
		if c.Rule.Own {
			fix = s.setAdvice()
		}
		return misconfigured(fmt.Sprintf("%s is shorter than the policy, so %s may vanish while in use", describeRule(c.Rule), area), fix)
	case c.State == lifecycle.RuleUnknown && c.Rule == nil:
		return urgentWarning("the bucket's rules are unknown, as these credentials may not read them",
			"make sure that none is shorter than the policy, with credentials that have s3:GetLifecycleConfiguration")
	case c.State == lifecycle.RuleUnknown:
		return urgentWarning("the effect of "+describeRule(c.Rule)+" is unknown, as Pannier cannot read all of it",
			"check with the provider's own tools that it is not shorter than the policy")
	case s.Policy == nil && c.State == lifecycle.RuleLonger:
		return passed("expired by %s", describeRule(c.Rule))
	case s.Policy == nil:
		return passed("nothing expires")
	case c.State == lifecycle.RuleLonger:
		return needsSweep(describeRule(c.Rule) + " is longer")
	case c.State == lifecycle.RuleDisabled:
		return needsSweep(describeRule(c.Rule) + " is disabled")
	case s.bucket:
		return needsSweep("no bucket rule covers it")
	}
	return passed(bySweep)
}

func judgeVersioning(s lifecycle.Status) Finding {
	const move = "move the store to a bucket that never had versioning"
	switch {
	case s.Versioned == nil:
		return warning("the bucket's versioning is unknown, as these credentials may not read it",
			"run doctor once with credentials that have s3:GetBucketVersioning")
	case !*s.Versioned:
		return passed("it is off, so a delete leaves no old version")
	case s.Attachments.OldVersionsExpire && s.Spills.OldVersionsExpire:
		return warning("the bucket is versioned, so erased content stays as old versions until the bucket's rules expire those",
			"where erasure must be immediate, "+move)
	}
	return urgentWarning("the bucket is versioned, so expired and erased content stays for ever as old versions",
		"add a rule with NoncurrentVersionExpiration for the store, or "+move)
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
