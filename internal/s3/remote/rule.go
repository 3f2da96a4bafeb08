package remote

import (
	"cmp"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"slices"
	"time"

	"github.com/pannier/pannier/store"
)

// An xmlRule is one Rule element of a lifecycle configuration.
type xmlRule struct {
	ID, Status string
	Prefix     *string // the form that came before Filter
	Filter     struct {
		xmlFilter
		And xmlFilter
	}
	Expiration                  xmlWhen
	Transition                  []xmlWhen
	NoncurrentVersionExpiration struct{ NoncurrentDays int }
	// MinIO's own way to expire objects.
	AllVersionsExpiration xmlWhen
	Others                []xmlElement `xml:",any"`

	from, to  int64 // in the document's text
	malformed bool  // a value could not be parsed, and the fields after it are unset
}

type xmlFilter struct {
	Prefix                                    string
	Tag                                       []struct{ Key string }
	ObjectSizeGreaterThan, ObjectSizeLessThan int64
	Others                                    []xmlElement `xml:",any"`
}

type xmlWhen struct {
	Days         int
	Date         time.Time
	StorageClass string
	Others       []xmlElement `xml:",any"`
}

// An xmlElement is an element for which its parent has no field.
type xmlElement struct{ XMLName xml.Name }

// harmlessElements have no field because they do not change when a current
// object becomes unreadable.
var harmlessElements = []string{
	"AbortIncompleteMultipartUpload", "AbortMultipartUpload", "NoncurrentVersionTransition",
	"DelMarkerExpiration", "ExpiredObjectDeleteMarker", "ExpiredObjectAllVersions",
}

// ruleID names the rule for a full key prefix, so that stores which share a
// bucket keep out of each other's way. It is a hash because an id may have only
// 255 bytes.
func ruleID(prefix string) string {
	sum := sha256.Sum256([]byte(prefix))
	return fmt.Sprintf("pannier-%x", sum[:8])
}

func (r xmlRule) prefix() string {
	return cmp.Or(r.Filter.Prefix, r.Filter.And.Prefix, *cmp.Or(r.Prefix, new("")))
}

func (r xmlRule) own() bool { return r.ID == ruleID(r.prefix()) }

func (r xmlRule) byTag() bool {
	return slices.ContainsFunc(slices.Concat(r.Filter.Tag, r.Filter.And.Tag), func(t struct{ Key string }) bool { return t.Key != "" })
}

func (r xmlRule) bySize() bool {
	f := r.Filter
	return cmp.Or(f.ObjectSizeGreaterThan, f.ObjectSizeLessThan, f.And.ObjectSizeGreaterThan, f.And.ObjectSizeLessThan) != 0
}

// is reports whether the rule expires everything under prefix after so many days.
func (r xmlRule) is(prefix string, days int) bool {
	return days != 0 && r.prefix() == prefix && r.Expiration.Days == days && r.Status == "Enabled" && !r.byTag() && !r.bySize()
}

// understood reports whether every part of the rule is known to this package.
func (r xmlRule) understood() bool {
	others := slices.Concat(r.Others, r.Filter.Others, r.Filter.And.Others, r.Expiration.Others)
	return !r.malformed && r.Status != "" &&
		!slices.ContainsFunc(others, func(e xmlElement) bool { return !slices.Contains(harmlessElements, e.XMLName.Local) })
}

// effects returns an entry for the rule's expiry, and one for each move to an
// archive. It leaves their Prefix empty.
func (r xmlRule) effects() []store.Rule {
	var effects []store.Rule
	expiry := store.Rule{
		ID: r.ID, Own: r.own(), Disabled: r.Status != "" && r.Status != "Enabled", Partial: r.bySize(),
		Days: cmp.Or(r.Expiration.Days, r.AllVersionsExpiration.Days), Date: r.Expiration.Date,
		OldVersionDays: r.NoncurrentVersionExpiration.NoncurrentDays,
		// A server may add elements to a rule of ours, but we know what we asked for.
		Unknown: !r.own() && !r.understood(),
	}
	if expiry.Days != 0 || !expiry.Date.IsZero() || expiry.OldVersionDays != 0 || expiry.Unknown {
		effects = append(effects, expiry)
	}
	for _, t := range r.Transition {
		if t.StorageClass == "GLACIER" || t.StorageClass == "DEEP_ARCHIVE" {
			effects = append(effects, store.Rule{ID: r.ID, Disabled: expiry.Disabled, Partial: true, Days: max(t.Days, 1), Date: t.Date})
		}
	}
	return effects
}
