package token

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/base/flight"
)

const (
	// refreshEvery bounds how long a key that the issuer has withdrawn is trusted.
	refreshEvery = 5 * time.Minute
	// A token that names an unknown key has the keys fetched at once, but no more
	// often than this, since anyone can send such a token.
	refetchAfter = 2 * time.Second
	fetchTimeout = 10 * time.Second
)

// asymmetric are the algorithms that an issuer may use. HS256 is not among them:
// anyone could sign with a public key as the secret.
var asymmetric = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// IssuerConfig names a company's own issuer of tokens.
type IssuerConfig struct {
	JWKSURL          string // where it publishes its keys
	Issuer, Audience string // what a token's "iss" and "aud" must be

	// TenantClaim, unless it is empty, is the claim that holds an id of the
	// issuer's own, which [pannier.Tenant] turns into the tenant.
	TenantClaim string
}

// An Issuer verifies tokens with the public keys that their issuer publishes.
type Issuer struct {
	tenantClaim string
	parser      *jwt.Parser
	keys        keyfunc.Keyfunc
	lookups     flight.Group[lookup]
}

// A lookup is the key that a token names, or the reason why there is none.
type lookup struct {
	key any
	err error
}

// NewIssuer fetches the issuer's keys, and keeps them fresh until ctx ends. If a
// later fetch fails, it logs that and goes on with the keys that it has. Its
// error is STORE_MISCONFIGURED.
func NewIssuer(ctx context.Context, c IssuerConfig, log *slog.Logger) (*Issuer, error) {
	if c.Issuer == "" || c.Audience == "" || !isProtected(c.JWKSURL) {
		return nil, errcode.New(errcode.StoreMisconfigured, "an issuer needs --issuer, --audience, and a --jwks-url that is https or on loopback")
	}
	keys, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{c.JWKSURL}, keyfunc.Override{
		RefreshInterval: refreshEvery, RefreshUnknownKID: rate.NewLimiter(rate.Every(refetchAfter), 1),
		HTTPTimeout: fetchTimeout, RateLimitWaitMax: fetchTimeout, NoErrorReturnFirstHTTPReq: new(false),
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(_ context.Context, err error) { log.Warn("the issuer's keys could not be fetched", "error", err) }
		},
	})
	if err != nil {
		return nil, errcode.Wrap(errcode.StoreMisconfigured, err, "the issuer's keys could not be fetched; --jwks-url is the jwks_uri of its discovery document")
	}
	return &Issuer{tenantClaim: c.TenantClaim, keys: keys, parser: jwt.NewParser(
		jwt.WithValidMethods(asymmetric), jwt.WithIssuer(c.Issuer), jwt.WithAudience(c.Audience), jwt.WithExpirationRequired(), jwt.WithStrictDecoding(),
	)}, nil
}

// isProtected reports whether keys from a URL cannot be replaced on their way.
func isProtected(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()))
}

// UsesSecret reports whether a token says that it is signed with a shared secret,
// and so is for [Keys.Verify]. It verifies nothing.
func UsesSecret(text string) bool {
	t, _, err := hs256.ParseUnverified(text, jwt.MapClaims{})
	return err == nil && t.Method == jwt.SigningMethodHS256
}

// Verify is like [Keys.Verify]. It may wait for the issuer's keys.
func (i *Issuer) Verify(ctx context.Context, text string) (Grant, error) {
	var c issuedClaims
	_, err := i.parser.ParseWithClaims(text, &c, func(t *jwt.Token) (any, error) {
		// After a rotation, all the requests that name one key share one fetch. They
		// share a refusal too, or each would wait its turn to fetch the keys again.
		found, err := i.lookups.Do(ctx, fmt.Sprintf("%s %#v", t.Method.Alg(), t.Header["kid"]), func() (lookup, error) {
			key, err := i.keys.KeyfuncCtx(ctx)(t)
			return lookup{key, err}, ctx.Err()
		})
		return found.key, cmp.Or(err, found.err)
	})
	if err == nil && i.tenantClaim != "" {
		var id string
		if json.Unmarshal(c.all[i.tenantClaim], &id) != nil || id == "" {
			return Grant{}, fmt.Errorf("the token has no string %q, from which this service takes the tenant", i.tenantClaim)
		}
		c.Tenant = pannier.Tenant(id)
	}
	return c.judge(err, "the token is not signed with a key that this service's issuer publishes")
}

// issuedClaims also keeps every claim by name, since any may hold the tenant.
type issuedClaims struct {
	claims
	all map[string]json.RawMessage
}

func (c *issuedClaims) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &c.all); err != nil {
		return err
	}
	return json.Unmarshal(data, &c.claims)
}
