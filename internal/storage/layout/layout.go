// Package layout names the objects of stored format version 1, and their contents.
// It is the only package that builds or parses keys, and of Pannier it imports
// only errcode. docs/format.md lists the keys and defines the terms.
package layout

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/pannier/pannier/errcode"
)

const (
	// Root starts every key.
	Root = "v1/"
	// PolicyKey holds the maximum ages.
	PolicyKey = Root + "policy.json"

	markerTag = "gone-"

	// The random part of a key has this many hex digits. Only its length tells a
	// renewal from another copy, so that every release reads both.
	randomDigits  = 32
	renewalDigits = 30
)

// An Area is one of the two stores.
type Area string

// The areas.
const (
	Attachments Area = "attachments"
	Spills      Area = "spills"
)

// Prefix starts the keys of every tenant in the area.
func (a Area) Prefix() string { return Root + string(a) + "/" }

// A Digest is an attachment's SHA-256 or a spill's id.
type Digest = [sha256.Size]byte

// ParseDigest reads exactly 64 lower-case hex digits.
func ParseDigest(s string) (d Digest, ok bool) {
	if len(s) != hex.EncodedLen(len(d)) || s != strings.ToLower(s) {
		return d, false
	}
	_, err := hex.Decode(d[:], []byte(s))
	return d, err == nil
}

// A Tenant is a checked tenant name.
type Tenant string

func isTenant(name string) bool {
	return name != "" && len(name) <= 63 && name[0] != '_' && name[0] != '-' &&
		strings.TrimLeft(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// ParseTenant checks a tenant's name. The empty name means "default".
func ParseTenant(name string) (Tenant, error) {
	name = cmp.Or(name, "default")
	if !isTenant(name) {
		return "", errcode.New(errcode.StoreMisconfigured,
			"the tenant %.70q must be 1 to 63 lower-case letters, digits, _ and -, starting with a letter or digit", name)
	}
	return Tenant(name), nil
}

// Prefix starts the tenant's keys in an area.
func (t Tenant) Prefix(a Area) string { return a.Prefix() + string(t) + "/" }

// Attachment returns an attachment's base key.
func (t Tenant) Attachment(sum Digest) string {
	name := hex.EncodeToString(sum[:])
	return t.Prefix(Attachments) + name[:2] + "/" + name
}

// Session starts the keys of one session's spills. The namespace is hashed so
// that sessions stay apart on disks that fold case.
func (t Tenant) Session(ns string) string {
	sum := sha256.Sum256([]byte(ns))
	return t.Prefix(Spills) + hex.EncodeToString(sum[:]) + "/"
}

// Spill returns a spill's base key.
func (t Tenant) Spill(ns string, id Digest) string { return t.Session(ns) + hex.EncodeToString(id[:]) }

// NewCopy returns a key for a copy of base that has never been used.
func NewCopy(base string) string { return base + "." + randomHex(randomDigits) }

// NewRenewal is [NewCopy] for a copy that is written because the content was read.
func NewRenewal(base string) string { return base + "." + randomHex(renewalDigits) }

// IsRenewal reports whether the key of a base or a copy came from [NewRenewal].
func IsRenewal(key string) bool {
	_, suffix := Split(key)
	return len(suffix) == renewalDigits
}

// NewMarker returns a key for a marker of base that has never been used.
func NewMarker(base string) string { return base + "." + markerTag + randomHex(randomDigits) }

// MarkerFor returns the key of a marker that warns of an object's deletion. A
// copy's marker repeats the copy's random digits. A base key's is new each time.
func MarkerFor(key string) string {
	base, suffix := Split(key)
	if suffix == "" {
		return NewMarker(base)
	}
	return base + "." + markerTag + suffix
}

// IsHidden reports whether key is a copy whose own marker is among markers. Readers
// pass over such a copy. No marker hides a base key.
func IsHidden(key string, markers map[string]bool) bool {
	_, suffix := Split(key)
	return suffix != "" && markers[MarkerFor(key)]
}

// Split cuts a key that [Parse] accepts into its base key and what follows the dot.
func Split(key string) (base, suffix string) {
	base, suffix, _ = strings.Cut(key, ".")
	return base, suffix
}

func randomHex(digits int) string {
	b := make([]byte, digits/2)
	rand.Read(b)
	return hex.EncodeToString(b)
}

// A Role is what an object is to its content.
type Role int

// The roles.
const (
	Base   Role = iota // the first object written
	Copy               // the same content, written later
	Marker             // warns that a DELETE may be on its way
)

// A Key is a parsed content or marker key.
type Key struct {
	Area   Area
	Tenant Tenant
	Digest Digest
	Base   string // the base key of the same content
	Role   Role
}

// Parse reads a key. It reports false for the policy, and for any key that
// Pannier would not write.
func Parse(key string) (Key, bool) {
	base, suffix, hasSuffix := strings.Cut(key, ".")
	rest, rooted := strings.CutPrefix(base, Root)
	area, rest, _ := strings.Cut(rest, "/")
	tenant, rest, _ := strings.Cut(rest, "/")
	folder, name, _ := strings.Cut(rest, "/")
	digest, named := ParseDigest(name)
	if !rooted || !named || !isTenant(tenant) {
		return Key{}, false
	}
	k := Key{Area: Area(area), Tenant: Tenant(tenant), Digest: digest, Base: base}
	ok := k.Area == Attachments && folder == name[:2] || k.Area == Spills && len(folder) == len(name) && isHex(folder)
	if hasSuffix {
		digits, isMarker := strings.CutPrefix(suffix, markerTag)
		if k.Role = Copy; isMarker {
			k.Role = Marker
		}
		ok = ok && isHex(digits)
	}
	if !ok {
		return Key{}, false
	}
	return k, true
}

func isHex(s string) bool { return s != "" && strings.TrimLeft(s, "0123456789abcdef") == "" }
