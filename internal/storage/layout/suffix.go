package layout

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// This file is about what follows the dot in a key: whose object it is, and
// whether it is a base key, a copy, a renewal or a marker.

const (
	markerTag = "gone-"

	// The tenant's copies and renewals end in this many random hex digits. Only the
	// length tells them apart, so that every release reads both.
	copyDigits    = 32
	renewalDigits = 30

	// A session's attachment ends in sessionMagic, the owner's digits, one digit for
	// the kind of object, and a serial number. That makes as many digits as a renewal
	// has, so a node that knows nothing of owners reads it and rests no promise on it.
	sessionMagic = "5e55"
	ownerDigits  = 16
	serialDigits = renewalDigits - len(sessionMagic) - ownerDigits - 1

	baseKind, copyKind, renewalKind = "0", "1", "2"
)

var baseEnding = baseKind + strings.Repeat("0", serialDigits)

// An Owner is the session that an attachment's object belongs to. The zero value is
// the tenant itself. A spill's objects have none, since their folder names the session.
type Owner string

// SessionOwner returns the owner that stands for a session.
func SessionOwner(ns string) Owner {
	sum := sha256.Sum256([]byte(ns))
	return Owner(hex.EncodeToString(sum[:ownerDigits/2]))
}

// Base returns the owner's base key for the content that any key names.
func (o Owner) Base(key string) string {
	if o == "" {
		return ContentOf(key)
	}
	return ContentOf(key) + "." + sessionMagic + string(o) + baseEnding
}

// ownerOf returns the owner of an object or a marker.
func ownerOf(key string) Owner {
	_, suffix := Split(key)
	digits := strings.TrimPrefix(suffix, markerTag)
	rest, ok := strings.CutPrefix(digits, sessionMagic)
	if !ok || len(digits) != renewalDigits || !isHex(digits) || !strings.HasPrefix(key, Attachments.Prefix()) {
		return ""
	}
	if kind := rest[ownerDigits:][:1]; kind != baseKind && kind != copyKind && kind != renewalKind {
		return ""
	}
	return Owner(rest[:ownerDigits])
}

// Split cuts a key that [Parse] accepts at the dot. What comes before it names the
// content, and is the tenant's base key.
func Split(key string) (content, suffix string) {
	content, suffix, _ = strings.Cut(key, ".")
	return content, suffix
}

// ContentOf returns the part of a key that names its content, whoever owns the object.
func ContentOf(key string) string {
	content, _ := Split(key)
	return content
}

// BaseOf returns the base key with the same content and owner as an object or a marker.
func BaseOf(key string) string { return ownerOf(key).Base(key) }

// SessionPrefixes returns what the keys of one session's objects of one content start
// with, and then what those of its markers do. It returns none for the tenant's base key.
func SessionPrefixes(base string) []string {
	owner := ownerOf(base)
	if owner == "" {
		return nil
	}
	content, digits := ContentOf(base), sessionMagic+string(owner)
	return []string{content + "." + digits, content + "." + markerTag + digits}
}

// NewCopy returns a key for a copy of base that has never been used.
func NewCopy(base string) string { return newKey(base, "", copyKind, copyDigits) }

// NewRenewal is [NewCopy] for a copy that is written because the content was used.
func NewRenewal(base string) string { return newKey(base, "", renewalKind, renewalDigits) }

// NewMarker returns a key for a marker of base that has never been used.
func NewMarker(base string) string { return newKey(base, markerTag, baseKind, copyDigits) }

func newKey(base, tag, sessionKind string, tenantDigits int) string {
	content := ContentOf(base)
	if owner := ownerOf(base); owner != "" {
		return content + "." + tag + sessionMagic + string(owner) + sessionKind + randomHex(serialDigits)
	}
	for {
		if digits := randomHex(tenantDigits); !strings.HasPrefix(digits, sessionMagic) {
			return content + "." + tag + digits
		}
	}
}

func randomHex(digits int) string {
	b := make([]byte, digits)
	rand.Read(b)
	return hex.EncodeToString(b)[:digits]
}

// IsRenewal reports whether the key of a base or a copy came from [NewRenewal].
func IsRenewal(key string) bool {
	_, suffix := Split(key)
	return len(suffix) == renewalDigits && (ownerOf(key) == "" || suffix[len(sessionMagic)+ownerDigits:][:1] == renewalKind)
}

// MarkerFor returns the key of a marker that warns of an object's deletion. A
// copy's marker repeats the copy's digits. A base key's is new each time.
func MarkerFor(key string) string {
	if key == BaseOf(key) {
		return NewMarker(key)
	}
	content, suffix := Split(key)
	return content + "." + markerTag + suffix
}

// HiddenBy returns the key of the copy that has a marker's digits. Readers pass over
// that copy, if it exists. No marker hides a base key.
func HiddenBy(marker string) (key string, ok bool) {
	content, suffix := Split(marker)
	key = content + "." + strings.TrimPrefix(suffix, markerTag)
	return key, key != BaseOf(key)
}
