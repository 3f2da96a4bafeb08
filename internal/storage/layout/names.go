package layout

import (
	"encoding/hex"
	"strings"
)

// Users name an attachment by an id and a spill by a locator, which start with these.
const (
	IDPrefix      = "sha256:"
	LocatorPrefix = "spill://"
)

// IsNamespace reports whether ns can name a session.
func IsNamespace(ns string) bool {
	const lettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	return ns != "" && len(ns) <= 128 && strings.Contains(lettersAndDigits, ns[:1]) && strings.TrimLeft(ns, lettersAndDigits+"._-") == ""
}

// ID returns the id of an attachment.
func ID(sum Digest) string { return IDPrefix + hex.EncodeToString(sum[:]) }

// Locator returns the locator of a spill.
func Locator(ns string, id Digest) string {
	return LocatorPrefix + ns + "/" + hex.EncodeToString(id[:])
}

// IsLocator tells a locator from an id, where a user may give either. It looks
// only at the scheme, so that a malformed locator gets a locator's error.
func IsLocator(name string) bool { return strings.HasPrefix(name, "spill:") }
