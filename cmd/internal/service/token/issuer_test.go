package token_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
)

// The integration tests use a real issuer. This one's tokens can be of any shape.
func TestAnIssuersBadTokensAreRefusedWithTheCause(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	_, stranger, _ := ed25519.GenerateKey(nil)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/jwks" {
			fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":"1","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public))
		}
	}))
	defer site.Close()
	config := token.IssuerConfig{JWKSURL: site.URL, Issuer: "i", Audience: "a", TenantClaim: "org"}
	if _, err := token.NewIssuer(t.Context(), config, slog.Default()); !errors.Is(err, errcode.StoreMisconfigured) {
		t.Error("an address with no keys gave", err)
	}
	config.JWKSURL += "/jwks"
	issuer, err := token.NewIssuer(t.Context(), config, slog.Default())
	if err != nil {
		t.Fatal(err)
	}

	right := jwt.MapClaims{"iss": "i", "aud": []string{"b", "a"}, "org": "Org 1", "sub": "ada"}
	issued := func(changes jwt.MapClaims) string {
		claims := maps.Clone(right)
		maps.Copy(claims, changes)
		return sign(t, jwt.SigningMethodEdDSA, private, claims)
	}
	if g, err := issuer.Verify(t.Context(), issued(nil)); err != nil || g.Tenant != pannier.Tenant("Org 1") || g.Subject != "ada" || g.Issuer != "i" {
		t.Errorf("got %+v, %v", g, err)
	}
	for name, c := range map[string]struct{ text, cause string }{
		"another key":              {sign(t, jwt.SigningMethodEdDSA, stranger, right), "not signed"},
		"the public key as secret": {sign(t, jwt.SigningMethodHS256, []byte(public), right), "not signed"},
		"alg none":                 {sign(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, right), "not signed"},
		"no issuer":                {issued(jwt.MapClaims{"iss": nil}), "--issuer"},
		"no audience":              {issued(jwt.MapClaims{"aud": nil}), "--audience"},
		"no expiry":                {issued(jwt.MapClaims{"exp": nil}), `no "exp"`},
		"expired":                  {issued(jwt.MapClaims{"exp": 1}), "expired"},
		"no id":                    {issued(jwt.MapClaims{"org": nil}), `"org"`},
		"an empty id":              {issued(jwt.MapClaims{"org": ""}), `"org"`},
		"no rights":                {issued(jwt.MapClaims{"rights": nil}), "rights"},
	} {
		if _, err := issuer.Verify(t.Context(), c.text); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v, want a refusal about %q", name, err, c.cause)
		}
	}
}

func TestOnlyKeysForSignaturesCount(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	sound, soundPrivate, _ := ed25519.GenerateKey(nil)
	key := func(public ed25519.PublicKey, more string) string {
		return fmt.Sprintf(`{"kty":"OKP","crv":"Ed25519","kid":"1","x":%q,%s}`, base64.RawURLEncoding.EncodeToString(public), more)
	}
	publishing := func(document string) (*token.Issuer, error) {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, document) }))
		t.Cleanup(site.Close)
		return token.NewIssuer(t.Context(), token.IssuerConfig{JWKSURL: site.URL, Issuer: "i", Audience: "a"}, slog.Default())
	}
	useless := []string{`{"keys":[]}`, `{"jwks_uri":"/jwks"}`, `{"keys":[{"kty":"oct","k":"c2VjcmV0"}]}`}
	for _, purpose := range []string{`"use":"enc"`, `"key_ops":["encrypt"]`} {
		useless = append(useless, `{"keys":[`+key(public, purpose)+`]}`)
		issuer, err := publishing(`{"keys":[` + key(public, purpose) + "," + key(sound, `"use":"sig","key_ops":["verify"]`) + `]}`)
		if err != nil {
			t.Fatal(err)
		}
		claims := jwt.MapClaims{"iss": "i", "aud": "a"}
		_, refusal := issuer.Verify(t.Context(), sign(t, jwt.SigningMethodEdDSA, private, claims))
		if _, err := issuer.Verify(t.Context(), sign(t, jwt.SigningMethodEdDSA, soundPrivate, claims)); err != nil || refusal == nil {
			t.Errorf("the key with %s gave %v, and the one for signatures %v", purpose, refusal, err)
		}
	}
	for _, document := range useless {
		if _, err := publishing(document); !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("%s gave %v", document, err)
		}
	}
}

func TestRequestsThatNameAnUnknownKeyShareItsRefusal(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	var fetches atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":"1","x":%q}]}`, base64.RawURLEncoding.EncodeToString(public))
	}))
	defer site.Close()
	issuer, err := token.NewIssuer(t.Context(), token.IssuerConfig{JWKSURL: site.URL, Issuer: "i", Audience: "a"}, slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	withdrawn := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.MapClaims{})
	withdrawn.Header["kid"] = "withdrawn"
	text, _ := withdrawn.SignedString(private)

	const clients = 10
	var all sync.WaitGroup
	for range clients {
		all.Go(func() {
			if _, err := issuer.Verify(t.Context(), text); err == nil || !strings.Contains(err.Error(), "not signed") {
				t.Error("got", err)
			}
		})
	}
	all.Wait()
	if n := fetches.Load(); n > clients/2 {
		t.Errorf("%d clients had the keys fetched %d times", clients, n)
	}
}

func TestALinkLastsAsLongAsItsSecretIsAccepted(t *testing.T) {
	link := token.Link{Tenant: "acme", ID: "sha256:00", MaxSide: 7, Expires: time.Now().Add(time.Hour).Truncate(time.Second)}
	text, _ := keys(t, secret, "").SignLink(link)
	if got, err := keys(t, other, secret).VerifyLink(text); err != nil || got != link {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, k := range []*token.Keys{keys(t, other, ""), nil} {
		if _, err := k.VerifyLink(text); err == nil {
			t.Error("a link was accepted without its secret")
		}
	}
}
