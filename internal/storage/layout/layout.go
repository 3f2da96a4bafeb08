// Package layout names the objects of stored format version 1, and their contents.
// It is the only package that builds or parses keys, and of Pannier it imports
// only errcode. docs/format.md lists the keys and defines the terms.
package layout

import (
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
	// DefaultTenant is the tenant of a caller that names none.
	DefaultTenant = "default"
)

// PolicyLock is the base key of a spill that cannot exist. Its markers are the lock on
// the policy, so every release sweeps away those that are left behind.
var PolicyLock = Tenant(DefaultTenant).Prefix(Spills) + strings.Repeat("0", 64) + "/" + strings.Repeat("0", 64)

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

// ParseTenant checks a tenant's name. The empty name is an error, or else all users
// who lack an id would share a tenant.
func ParseTenant(name string) (Tenant, error) {
	if name == "" {
		return "", errcode.New(errcode.StoreMisconfigured, "the tenant is empty; give each user's own, or %q to share one", DefaultTenant)
	}
	if !isTenant(name) {
		return "", errcode.New(errcode.StoreMisconfigured,
			"the tenant %.70q must be 1 to 63 lower-case letters, digits, _ and -, starting with a letter or digit", name)
	}
	return Tenant(name), nil
}

// Prefix starts the tenant's keys in an area.
func (t Tenant) Prefix(a Area) string { return a.Prefix() + string(t) + "/" }

// Attachment returns the tenant's own base key for an attachment. It starts the keys
// of every owner's objects with that content.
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

// A Role is what an object is to its content.
type Role int

// The roles.
const (
	Base   Role = iota // the first object that an owner wrote
	Copy               // the same content, written later
	Marker             // warns that a DELETE may be on its way
)

// A Key is a parsed content or marker key.
type Key struct {
	Area   Area
	Tenant Tenant
	Digest Digest
	Owner  Owner
	Base   string // the base key of the same content and owner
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
	k := Key{Area: Area(area), Tenant: Tenant(tenant), Digest: digest, Owner: ownerOf(key), Base: BaseOf(key)}
	ok := k.Area == Attachments && folder == name[:2] || k.Area == Spills && len(folder) == len(name) && isHex(folder)
	if hasSuffix && key != k.Base {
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
