// Package policy reads and writes the maximum ages, which are stored beside
// the content so that nodes cannot disagree on them. Of Pannier it imports
// only errcode, bom, flight, layout and store.
package policy

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
)

const (
	// Day is the unit of a policy, and so the shortest maximum age.
	Day = 24 * time.Hour
	// DefaultDays is what writers assume where no policy is stored.
	DefaultDays = 30
	// MaxDays is the longest maximum age short of for ever.
	MaxDays = 36500
	// MaxGroups bounds the groups that have ages of their own. Each takes two of a
	// bucket's 1,000 rules, and older releases read only 64 KiB of a policy.
	MaxGroups = 400
)

// Ages are each area's maximum age in days; 0 is for ever.
type Ages struct {
	AttachmentDays int `json:"attachmentDays"`
	SpillDays      int `json:"spillDays"`
}

// Days returns an area's maximum age; 0 is for ever.
func (a Ages) Days(area layout.Area) int {
	if area == layout.Spills {
		return a.SpillDays
	}
	return a.AttachmentDays
}

// Check refuses ages that are out of range.
func (a Ages) Check() error {
	if min(a.AttachmentDays, a.SpillDays) < 0 || max(a.AttachmentDays, a.SpillDays) > MaxDays {
		return errcode.New(errcode.StoreMisconfigured, "a maximum age must be 1 to %d days, or 0 for ever", MaxDays)
	}
	return nil
}

// shorterThan reports whether either area's age is shorter than in b.
func (a Ages) shorterThan(b Ages) bool {
	return Shorter(a.AttachmentDays, b.AttachmentDays) || Shorter(a.SpillDays, b.SpillDays)
}

// Shorter compares two ages in days, of which 0 is the longest.
func Shorter(a, b int) bool { return a != 0 && (b == 0 || a < b) }

func shortest(a, b int) int {
	if Shorter(a, b) {
		return a
	}
	return b
}

// A Group is one tenant, such as "acme", or all the tenants whose names start
// with a prefix, such as "free-*".
type Group string

// Everyone is the group of all tenants.
const Everyone Group = "*"

// GroupUnder returns the narrowest group that holds every key of an area under a prefix.
func GroupUnder(area layout.Area, keyPrefix string) Group {
	rest, inside := strings.CutPrefix(keyPrefix, area.Prefix())
	if !inside {
		return Everyone
	}
	if tenant, _, whole := strings.Cut(rest, "/"); whole {
		return Group(tenant)
	}
	return Group(rest + "*")
}

// Check refuses a group that no tenant can be in.
func (g Group) Check() error {
	name := strings.TrimSuffix(string(g), "*")
	if _, err := layout.ParseTenant(name); g != Everyone && err != nil {
		return errcode.New(errcode.StoreMisconfigured,
			"%.70q is neither a tenant's name nor the start of one, which has up to 63 lower-case letters, digits, _ and -, the first a letter or digit", name)
	}
	return nil
}

// Prefix starts the group's keys in an area.
func (g Group) Prefix(area layout.Area) string {
	if start, ok := strings.CutSuffix(string(g), "*"); ok {
		return area.Prefix() + start
	}
	return layout.Tenant(g).Prefix(area)
}

// Holds reports whether every tenant of other is in g.
func (g Group) Holds(other Group) bool {
	start, ok := strings.CutSuffix(string(g), "*")
	return g == other || ok && strings.HasPrefix(string(other), start)
}

// A Policy holds the store's maximum ages, and those of some groups of tenants.
// Of the ages that reach a tenant the shortest counts, as it does among a bucket's
// rules. A release that knows only the store's ages therefore sweeps too little,
// never too much.
type Policy struct {
	AttachmentDays int            `json:"attachmentDays"`
	SpillDays      int            `json:"spillDays"`
	Tenants        map[Group]Ages `json:"tenants,omitempty"`
}

// Assumed is what writers go by where no policy is stored.
var Assumed = Policy{AttachmentDays: DefaultDays, SpillDays: DefaultDays}

// For returns the ages in force for a group. Some of its tenants may have shorter ones.
func (p Policy) For(g Group) Ages {
	ages := Ages{p.AttachmentDays, p.SpillDays}
	if len(p.Tenants) == 0 {
		return ages
	}
	limitBy := func(g Group) {
		own := p.Tenants[g]
		ages = Ages{shortest(ages.AttachmentDays, own.AttachmentDays), shortest(ages.SpillDays, own.SpillDays)}
	}
	limitBy(g)
	for end := range len(g) {
		limitBy(g[:end+1] + "*")
	}
	return ages
}

// MaxAge returns how long the content under a key may stay; 0 is for ever.
func (p Policy) MaxAge(key layout.Key) time.Duration {
	return time.Duration(p.For(Group(key.Tenant)).Days(key.Area)) * Day
}

// With returns a policy in which a group has these ages. Ages of for ever limit
// nothing, so they take the group out.
func (p Policy) With(g Group, ages Ages) Policy {
	if g == Everyone {
		return Policy{ages.AttachmentDays, ages.SpillDays, p.Tenants}
	}
	tenants := map[Group]Ages{}
	maps.Copy(tenants, p.Tenants)
	if tenants[g] = ages; ages == (Ages{}) {
		delete(tenants, g)
	}
	return Policy{p.AttachmentDays, p.SpillDays, tenants}
}

// Equal reports whether two policies say the same.
func (p Policy) Equal(q Policy) bool {
	return p.For(Everyone) == q.For(Everyone) && maps.Equal(p.Tenants, q.Tenants)
}

// LongerThan reports whether any tenant's content lives longer than under old.
func (p Policy) LongerThan(old Policy) bool {
	for g := range old.Tenants {
		if old.For(g).shorterThan(p.For(g)) {
			return true
		}
	}
	return old.For(Everyone).shorterThan(p.For(Everyone))
}

// Check refuses a policy that cannot be stored.
func (p Policy) Check() error {
	if len(p.Tenants) > MaxGroups {
		return errcode.New(errcode.StoreMisconfigured,
			"at most %d tenants and prefixes can have ages of their own; give the tenants of each plan a common prefix", MaxGroups)
	}
	for g, ages := range p.Tenants {
		if g == Everyone {
			return errcode.New(errcode.StoreMisconfigured, "a prefix of tenants must not be empty")
		}
		if err := cmp.Or(g.Check(), ages.Check()); err != nil {
			return err
		}
	}
	return Ages{p.AttachmentDays, p.SpillDays}.Check()
}
