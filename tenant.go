package pannier

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/pannier/pannier/internal/storage/layout"
)

// Tenant maps any id, such as a user's or an organisation's, onto a tenant's
// name, and no two ids onto the same. The tenant is the unit of erasure, so give
// one to each user whose content may have to be erased.
//
// An id of 1 to 63 lower-case letters, digits, "_" and "-" that starts with a
// letter or digit is kept, unless it starts with "sha256-". Any other becomes
// "sha256-" and the first 56 hex digits of the SHA-256 of its bytes.
//
// An empty id gives a name that is refused wherever it is used, or else all users
// who lack an id would share a tenant.
func Tenant(id string) string {
	const hashedPrefix = "sha256-"
	if id == "" {
		return "(an empty id)" // not "", which in Options means the default
	}
	if _, err := layout.ParseTenant(id); err == nil && !strings.HasPrefix(id, hashedPrefix) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return hashedPrefix + hex.EncodeToString(sum[:28])
}
