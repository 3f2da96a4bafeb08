// Package token decides who a caller of the service is. It verifies bearer
// tokens, which are JWTs signed with a shared secret or by a company's own
// issuer, and it signs and verifies links to attachments.
//
// Of Pannier's packages it imports those that define tenants, scopes and ids.
package token

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/spill"
)

// A Right is something that a token's holder may do. None implies another.
type Right string

// The rights.
const (
	Read         Right = "read"
	Write        Right = "write"
	Erase        Right = "erase"
	EraseTenant  Right = "erase-tenant"
	ExportTenant Right = "export-tenant"
)

var knownRights = []Right{Read, Write, Erase, EraseTenant, ExportTenant}

// A Grant is what a token says.
type Grant struct {
	Tenant  string
	Scope   spill.Scope
	Rights  []Right
	Expires time.Time

	// Subject and Issuer say, for the log, who holds the token and who gave it
	// out. Either may be empty.
	Subject, Issuer string
}

// May reports whether the grant includes a right.
func (g Grant) May(r Right) bool { return slices.Contains(g.Rights, r) }

type claims struct {
	Tenant    string   `json:"tenant"`
	Session   string   `json:"session"`
	Ancestors []string `json:"ancestors,omitempty"`
	Rights    []Right  `json:"rights"`
	jwt.RegisteredClaims

	all map[string]json.RawMessage // every claim of a token that was read, by name
}

// UnmarshalJSON matches the claims' names exactly. Package json ignores case, so a
// claim "Tenant", which an issuer may let its users set, would override "tenant".
func (c *claims) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &c.all); err != nil {
		return err
	}
	for name, field := range map[string]any{
		"tenant": &c.Tenant, "session": &c.Session, "ancestors": &c.Ancestors, "rights": &c.Rights,
		"iss": &c.Issuer, "sub": &c.Subject, "aud": &c.Audience, "exp": &c.ExpiresAt, "nbf": &c.NotBefore,
	} {
		if value, ok := c.all[name]; ok {
			if err := json.Unmarshal(value, field); err != nil {
				return err
			}
		}
	}
	return nil
}

// clockLeeway is how far an issuer's clock may be ahead of the service's.
const clockLeeway = time.Minute

// GetNotBefore allows for the leeway. The parser's own option would also lengthen
// every token's life.
func (c *claims) GetNotBefore() (*jwt.NumericDate, error) {
	if c.NotBefore == nil {
		return nil, nil
	}
	return jwt.NewNumericDate(c.NotBefore.Add(-clockLeeway)), nil
}

var errCritical = errors.New(`the token's header has "crit", and this service understands no extension of JWT; leave it out`)

// parse reads a token into c, and verifies it with any of the keys that find returns.
func parse(p *jwt.Parser, text string, c jwt.Claims, find func(*jwt.Token) ([]jwt.VerificationKey, error)) error {
	_, err := p.ParseWithClaims(text, c, func(t *jwt.Token) (any, error) {
		if _, ok := t.Header["crit"]; ok {
			return nil, errCritical
		}
		keys, err := find(t)
		return jwt.VerificationKeySet{Keys: keys}, err
	})
	return err
}

// latestExpiry is in the year 5138. Any recent time in milliseconds is later,
// and would otherwise make a token that never expires.
const latestExpiry = 100_000_000_000

func (c *claims) grant() (Grant, error) {
	_, badTenant := layout.ParseTenant(c.Tenant)
	scope, badScope := spill.NewScope(c.Session, c.Ancestors...)
	unknown := func(r Right) bool { return !slices.Contains(knownRights, r) }
	switch {
	case c.Tenant == "" || badTenant != nil:
		return Grant{}, errors.New(`the "tenant" must be 1 to 63 lower-case letters, digits, "_" and "-", starting with a letter or digit; ` +
			`for any other id, use "sha256-" and the first 56 hex digits of its SHA-256, as "pannier tenant ID" prints`)
	case badScope != nil:
		return Grant{}, errors.New(`the "session" and its "ancestors" must each be 1 to 128 letters, digits, ".", "_" and "-", ` +
			`starting with a letter or digit; for any other id, use "sha256-" and its SHA-256 in hex`)
	case len(c.Rights) == 0 || slices.ContainsFunc(c.Rights, unknown):
		return Grant{}, errors.New(`the "rights" must list one or more of read, write, erase, erase-tenant and export-tenant`)
	case c.ExpiresAt.Unix() > latestExpiry:
		return Grant{}, errors.New(`the "exp" must count seconds, not milliseconds`)
	}
	return Grant{Tenant: c.Tenant, Scope: scope, Rights: c.Rights, Expires: c.ExpiresAt.Time, Subject: c.Subject, Issuer: c.Issuer}, nil
}

// judge returns the grant of a token that a parser has read into c, or says what
// to fix. Its error quotes nothing from the token. badSignature is the message
// for a token that the keys did not sign.
func (c *claims) judge(parseErr error, badSignature string) (Grant, error) {
	switch {
	case parseErr == nil:
		g, err := c.grant()
		if err != nil {
			return Grant{}, fmt.Errorf("in the token, %w", err)
		}
		return g, nil
	case errors.Is(parseErr, jwt.ErrTokenMalformed):
		return Grant{}, errors.New(`the token is not a JWT in unpadded base64url whose "tenant" and "session" are strings, ` +
			`"ancestors" and "rights" lists, and "exp" a number`)
	case errors.Is(parseErr, errCritical):
		return Grant{}, errCritical
	case !errors.Is(parseErr, jwt.ErrTokenInvalidClaims):
		return Grant{}, errors.New(badSignature)
	case c.ExpiresAt == nil:
		return Grant{}, errors.New(`the token has no "exp"; give it an expiry`)
	case errors.Is(parseErr, jwt.ErrTokenExpired):
		return Grant{}, errors.New("the token has expired; mint a new one")
	case errors.Is(parseErr, jwt.ErrTokenNotValidYet):
		return Grant{}, errors.New(`the token's "nbf" has not come yet; check the clocks`)
	}
	return Grant{}, errors.New(`the token's "iss" and "aud" must be this service's --issuer and --audience`)
}
