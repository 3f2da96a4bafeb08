package spill

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
)

const scheme = layout.LocatorPrefix

// Own is the namespace in a locator that names no session. It means the reader's
// own, so a conversation and its forks can share the locator.
const Own = "_"

// A Locator is "spill://<namespace>/<64 hex digits>": the session that saved a
// text, and the text's id. It is case-sensitive, and says nothing of where the
// text is stored.
type Locator string

// ParseLocator checks a locator's form. Its error is SPILL_BAD_LOCATOR.
func ParseLocator(s string) (Locator, error) {
	if _, _, err := Locator(s).split(); err != nil {
		return "", err
	}
	return Locator(s), nil
}

// Namespace returns the session that saved the text, or [Own], or "" if l is malformed.
func (l Locator) Namespace() string {
	ns, _, _ := l.split()
	return ns
}

// FindLocators returns the distinct locators in a text, in order.
func FindLocators(text string) []Locator {
	var found []Locator
	seen := make(map[string]bool)
	for _, match := range locatorPattern.FindAllString(text, -1) {
		if _, err := ParseLocator(match); err == nil && !seen[match] {
			seen[match] = true
			found = append(found, Locator(strings.Clone(match))) // so that the text can be freed
		}
	}
	return found
}

// locatorPattern also matches an id that is too long, so that it is refused and not cut short.
var locatorPattern = regexp.MustCompile(scheme + `[A-Za-z0-9._-]+/[0-9a-f]+`)

func newLocator(ns string, id layout.Digest) Locator {
	return Locator(layout.Locator(ns, id))
}

func (l Locator) split() (ns string, id layout.Digest, err error) {
	rest, hasScheme := strings.CutPrefix(string(l), scheme)
	ns, digits, _ := strings.Cut(rest, "/")
	id, ok := layout.ParseDigest(digits)
	if !hasScheme || !ok || ns != Own && !layout.IsNamespace(ns) {
		return "", id, errcode.New(errcode.SpillBadLocator,
			"a locator is spill://<session>/<64 lower-case hex digits>; copy it exactly as it was given")
	}
	return ns, id, nil
}

func checkNamespace(ns string) error {
	if ns == "" {
		return errcode.New(errcode.SpillBadRequest, "the session is empty; give each conversation an id of its own")
	}
	if !layout.IsNamespace(ns) {
		return errcode.New(errcode.SpillBadRequest,
			`the namespace %.40q must be 1 to 128 letters, digits, ".", "_" and "-", starting with a letter or digit; `+
				`for any other session id, use "%s" and its SHA-256 in hex`, ns, hashedPrefix)
	}
	return nil
}

const hashedPrefix = "sha256-"

// Namespace maps any session id onto a namespace, and no two onto the same. An
// id that is a valid namespace is kept, unless it starts with "sha256-". Any
// other becomes "sha256-" and the hex SHA-256 of its bytes. The empty id stays
// empty, and is refused wherever it is used, so that callers who lack an id never share a session.
func Namespace(sessionID string) string {
	if sessionID == "" || layout.IsNamespace(sessionID) && !strings.HasPrefix(sessionID, hashedPrefix) {
		return sessionID
	}
	sum := sha256.Sum256([]byte(sessionID))
	return hashedPrefix + hex.EncodeToString(sum[:])
}

// A Ref describes a saved text, for programs. A model gets a notice instead.
type Ref struct {
	Locator Locator `json:"locator"`
	Bytes   int64   `json:"bytes"`
	Lines   int64   `json:"lines"` // a last line counts even without its newline
}
