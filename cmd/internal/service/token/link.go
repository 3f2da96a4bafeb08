package token

import (
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/spill"
)

// A Link lets whoever has it fetch one attachment, for a while.
type Link struct {
	Tenant   string        `json:"tenant"`
	Session  string        `json:"session,omitempty"` // that asked for the link, whose object is tried first
	ID       attachment.ID `json:"id"`
	MaxSide  int           `json:"maxSide,omitempty"`  // of a thumbnail; 0 for the full size
	Original bool          `json:"original,omitempty"` // with any location that it holds
	Name     string        `json:"name,omitempty"`     // to save it under
	Expires  time.Time     `json:"-"`
}

// Grant returns whom a link's visitor acts as. It has no rights.
func (l Link) Grant() Grant {
	scope, _ := spill.NewScope(l.Session) // a link without a session has the empty scope
	return Grant{Tenant: l.Tenant, Scope: scope, Expires: l.Expires}
}

type linkClaims struct {
	Link
	jwt.RegisteredClaims
}

// SignLink returns a link as text that is safe in a URL's path.
func (k *Keys) SignLink(l Link) (string, error) {
	c := linkClaims{l, jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(l.Expires)}}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString(k.forLinks[0])
}

// VerifyLink returns the link that [Keys.SignLink] made text from. Nil keys
// accept none.
func (k *Keys) VerifyLink(text string) (Link, error) {
	var c linkClaims
	if k == nil || parseHS256(text, &c, k.forLinks) != nil {
		return Link{}, errors.New("the link has expired, or is not one that this service made; ask for a new one")
	}
	c.Expires = c.ExpiresAt.Time
	return c.Link, nil
}
