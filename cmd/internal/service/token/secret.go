package token

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/pannier/pannier/errcode"
)

const (
	// minSecretBytes is the size of the hash, which RFC 7518 asks of an HS256 key.
	minSecretBytes = 32

	// MaxHeaderBytes is the most that the service takes in a request's headers.
	MaxHeaderBytes = 16 << 10
	// maxTokenBytes leaves room there for the path and the other headers.
	maxTokenBytes = MaxHeaderBytes - 1<<10
)

// Keys are the shared secrets. They sign with the current one, and verify with any.
type Keys struct {
	// Each list has the current secret's key first. Links have keys of their own, so
	// that a link is never accepted as a bearer token, nor a token as a link.
	forTokens, forLinks []jwt.VerificationKey
}

// NewKeys returns the keys of the current secret and, unless it is empty, the
// previous one. Its error is STORE_MISCONFIGURED.
//
// White space around a secret, such as a file's last newline, is not part of
// it. A token that a host signed with the white space left on is accepted too.
func NewKeys(current, previous string) (*Keys, error) {
	k := &Keys{}
	if err := k.accept("PANNIER_SECRET", current); err != nil {
		return nil, err
	}
	if strings.TrimSpace(previous) != "" {
		if err := k.accept("PANNIER_SECRET_PREVIOUS", previous); err != nil {
			return nil, err
		}
	}
	return k, nil
}

func (k *Keys) accept(name, secret string) error {
	trimmed := strings.TrimSpace(secret)
	if len(trimmed) < minSecretBytes {
		return errcode.New(errcode.StoreMisconfigured,
			"%s must be a random secret of at least %d bytes, and has %d; make one with `openssl rand -hex 32`", name, minSecretBytes, len(trimmed))
	}
	for _, key := range slices.Compact([]string{trimmed, secret}) {
		derived := hmac.New(sha256.New, []byte(key))
		derived.Write([]byte("pannier link"))
		k.forTokens, k.forLinks = append(k.forTokens, []byte(key)), append(k.forLinks, derived.Sum(nil))
	}
	return nil
}

// Mint returns a token for a grant. It refuses one that [Keys.Verify] would
// call malformed, or that is too long to be sent.
func (k *Keys) Mint(g Grant) (string, error) {
	c := claims{Tenant: g.Tenant, Session: g.Scope.Session(), Ancestors: g.Scope.Ancestors(), Rights: g.Rights}
	c.ExpiresAt, c.Subject = jwt.NewNumericDate(g.Expires), g.Subject
	if _, err := c.grant(); err != nil {
		return "", err
	}
	text, err := jwt.NewWithClaims(jwt.SigningMethodHS256, &c).SignedString(k.forTokens[0])
	if len(text) > maxTokenBytes {
		return "", fmt.Errorf("the token would be %d bytes, and a request has room for %d; name fewer ancestors", len(text), maxTokenBytes)
	}
	return text, err
}

// Verify returns a token's grant. Its error says what to fix, and quotes
// nothing from the token.
func (k *Keys) Verify(text string) (Grant, error) {
	var c claims
	err := parseHS256(text, &c, k.forTokens)
	return c.judge(err, "the token is not signed with HS256 and this service's secret; the key is the secret's text, not decoded")
}

var hs256 = jwt.NewParser(jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithExpirationRequired(), jwt.WithStrictDecoding())

// parseHS256 reads into c a JWT that any of the keys has signed.
func parseHS256(text string, c jwt.Claims, keys []jwt.VerificationKey) error {
	return parse(hs256, text, c, func(*jwt.Token) ([]jwt.VerificationKey, error) { return keys, nil })
}
