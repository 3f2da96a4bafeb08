package token

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/MicahParks/jwkset"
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
	keys        jwkset.Storage
	lookups     flight.Group[struct{}]
}

// NewIssuer fetches the issuer's keys, and keeps them fresh until ctx ends. If a
// later fetch fails, it logs that and goes on with the keys that it has. Its
// error is STORE_MISCONFIGURED.
func NewIssuer(ctx context.Context, c IssuerConfig, log *slog.Logger) (*Issuer, error) {
	if c.Issuer == "" || c.Audience == "" || !isProtected(c.JWKSURL) {
		return nil, errcode.New(errcode.StoreMisconfigured, "an issuer needs --issuer, --audience, and a --jwks-url that is https or on loopback")
	}
	const advice = "--jwks-url is the jwks_uri of the issuer's discovery document"
	keys, err := jwkset.NewStorageFromHTTP(c.JWKSURL, jwkset.HTTPClientStorageOptions{
		Ctx: ctx, HTTPTimeout: fetchTimeout, RefreshInterval: refreshEvery,
		RefreshErrorHandler: func(_ context.Context, err error) { log.Warn("the issuer's keys could not be fetched", "error", err) },
	})
	if err == nil {
		keys, err = jwkset.NewHTTPClient(jwkset.HTTPClientOptions{
			HTTPURLs:          map[string]jwkset.Storage{c.JWKSURL: keys},
			RefreshUnknownKID: rate.NewLimiter(rate.Every(refetchAfter), 1), RateLimitWaitMax: fetchTimeout,
		})
	}
	if err != nil {
		return nil, errcode.Wrap(errcode.StoreMisconfigured, err, "the issuer's keys could not be fetched; %s", advice)
	}
	if all, err := keys.KeyReadAll(ctx); err != nil || !slices.ContainsFunc(all, isForSignatures) {
		return nil, errcode.Wrap(errcode.StoreMisconfigured, err, "the issuer publishes no public key for signatures; %s", advice)
	}
	return &Issuer{tenantClaim: c.TenantClaim, keys: keys, parser: jwt.NewParser(
		jwt.WithValidMethods(asymmetric), jwt.WithIssuer(c.Issuer), jwt.WithAudience(c.Audience), jwt.WithExpirationRequired(), jwt.WithStrictDecoding(),
	)}, nil
}

// isForSignatures reports whether a key may verify tokens. Any of three optional
// fields can say that it is meant for something else, such as encryption.
func isForSignatures(key jwkset.JWK) bool {
	k := key.Marshal()
	return k.KTY != jwkset.KtyOct && (k.USE == "" || k.USE == jwkset.UseSig) &&
		(len(k.KEYOPS) == 0 || slices.Contains(k.KEYOPS, jwkset.KeyOpsVerify)) &&
		(k.ALG == "" || slices.Contains(asymmetric, k.ALG.String()))
}

// keysFor returns the keys that may have signed a token.
func (i *Issuer) keysFor(ctx context.Context, t *jwt.Token) (keys []jwt.VerificationKey, err error) {
	id, hasID := t.Header["kid"].(string)
	if hasID {
		// Asking for an unknown key has the keys fetched again. Requests that name one
		// key share that fetch even if it finds nothing, or each would wait for its own.
		if _, err := i.lookups.Do(ctx, id, func() (struct{}, error) {
			_, _ = i.keys.KeyRead(ctx, id)
			return struct{}{}, ctx.Err()
		}); err != nil {
			return nil, err
		}
	}
	all, err := i.keys.KeyReadAll(ctx)
	for _, key := range all {
		if k := key.Marshal(); isForSignatures(key) && (!hasID || k.KID == id) && (k.ALG == "" || k.ALG.String() == t.Method.Alg()) {
			keys = append(keys, key.Key())
		}
	}
	return keys, err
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
	var c claims
	err := parse(i.parser, text, &c, func(t *jwt.Token) ([]jwt.VerificationKey, error) { return i.keysFor(ctx, t) })
	if err == nil && i.tenantClaim != "" {
		var id string
		if json.Unmarshal(c.all[i.tenantClaim], &id) != nil || id == "" {
			return Grant{}, fmt.Errorf("the token has no string %q, from which this service takes the tenant", i.tenantClaim)
		}
		c.Tenant = pannier.Tenant(id)
	}
	return c.judge(err, "the token is not signed with a key that this service's issuer publishes for signatures")
}
