package token_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/pannier/pannier/cmd/internal/service/token"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/spill"
)

const (
	secret = "0123456789abcdef0123456789abcdef"
	other  = "fedcba9876543210fedcba9876543210"
)

func keys(t testing.TB, current, previous string) *token.Keys {
	t.Helper()
	k, err := token.NewKeys(current, previous)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

// sign mints as a host would. A nil change removes that claim.
func sign(t testing.TB, method jwt.SigningMethod, key any, changes jwt.MapClaims) string {
	t.Helper()
	claims := jwt.MapClaims{"tenant": "acme", "session": "s", "rights": []string{"read"}, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, v any) bool { return v == nil })
	text, err := jwt.NewWithClaims(method, claims).SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestAGrantSurvivesItsToken(t *testing.T) {
	scope, _ := spill.NewScope("child", "parent", "root")
	want := token.Grant{Tenant: "acme", Scope: scope, Rights: []token.Right{token.Read, token.Erase}, Expires: time.Now().Add(time.Hour).Truncate(time.Second)}
	k := keys(t, secret, "")
	text, err := k.Mint(want)
	if err != nil {
		t.Fatal(err)
	}
	got, err := k.Verify(text)
	if err != nil || got.Tenant != "acme" || got.Scope.Session() != "child" || !slices.Equal(got.Scope.Ancestors(), []string{"parent", "root"}) ||
		!got.Expires.Equal(want.Expires) || !got.May(token.Read) || got.May(token.Write) || !got.May(token.Erase) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadTokensAreRefusedWithTheCause(t *testing.T) {
	hs256 := func(changes jwt.MapClaims) string { return sign(t, jwt.SigningMethodHS256, []byte(secret), changes) }
	good, richer := strings.Split(hs256(nil), "."), strings.Split(hs256(jwt.MapClaims{"tenant": "b"}), ".")
	extended, _, _ := jwt.NewParser().ParseUnverified(hs256(nil), jwt.MapClaims{})
	extended.Header["crit"] = []string{"b64"}
	critical, _ := extended.SignedString([]byte(secret))
	for name, c := range map[string]struct{ text, cause string }{
		"empty":             {"", "not a JWT"},
		"padded":            {hs256(nil) + "=", "base64url"},
		"alg none":          {sign(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil), "HS256"},
		"HS512":             {sign(t, jwt.SigningMethodHS512, []byte(secret), nil), "HS256"},
		"another secret":    {sign(t, jwt.SigningMethodHS256, []byte(other), nil), "secret"},
		"the empty secret":  {sign(t, jwt.SigningMethodHS256, []byte{}, nil), "secret"},
		"changed claims":    {good[0] + "." + richer[1] + "." + good[2], "secret"},
		"no expiry":         {hs256(jwt.MapClaims{"exp": nil}), `no "exp"`},
		"expiry of zero":    {hs256(jwt.MapClaims{"exp": 0}), "exp"},
		"expired":           {hs256(jwt.MapClaims{"exp": time.Now().Unix() - 1}), "expired"},
		"milliseconds":      {hs256(jwt.MapClaims{"exp": time.Now().UnixMilli()}), "seconds"},
		"not yet":           {hs256(jwt.MapClaims{"nbf": time.Now().Unix() + 600}), "nbf"},
		"no tenant":         {hs256(jwt.MapClaims{"tenant": nil}), "tenant"},
		"a path for tenant": {hs256(jwt.MapClaims{"tenant": "../b"}), "tenant"},
		"no session":        {hs256(jwt.MapClaims{"session": nil}), "session"},
		"a bad ancestor":    {hs256(jwt.MapClaims{"ancestors": []string{"*"}}), "ancestors"},
		"no rights":         {hs256(jwt.MapClaims{"rights": nil}), "rights"},
		"an unknown right":  {hs256(jwt.MapClaims{"rights": []string{"read", "admin"}}), "rights"},
		"a capital Tenant":  {hs256(jwt.MapClaims{"tenant": nil, "Tenant": "acme"}), "tenant"},
		"a capital EXP":     {hs256(jwt.MapClaims{"exp": nil, "EXP": time.Now().Unix() + 600}), `no "exp"`},
		"an empty tenant":   {hs256(jwt.MapClaims{"tenant": ""}), "tenant"},
		"an empty session":  {hs256(jwt.MapClaims{"session": ""}), "session"},
		"an empty ancestor": {hs256(jwt.MapClaims{"ancestors": []any{nil}}), "ancestors"},
		"an extension":      {critical, `"crit"`},
		"rights as a word":  {hs256(jwt.MapClaims{"rights": "read"}), "lists"},
	} {
		if _, err := keys(t, secret, "").Verify(c.text); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v, want a refusal about %q", name, err, c.cause)
		}
	}
}

func TestClaimsThatDifferInCaseAreIgnored(t *testing.T) {
	// The long s folds to "s", and sorts after it, so these come last in the token too.
	text := sign(t, jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{
		"Tenant": "victim", "ſession": "other", "Ancestors": []string{"other"}, "rightſ": []string{"erase-tenant"}, "SUB": 7,
	})
	g, err := keys(t, secret, "").Verify(text)
	if err != nil || g.Tenant != "acme" || g.Scope.Session() != "s" || len(g.Scope.Ancestors()) > 0 || g.May(token.EraseTenant) {
		t.Errorf("got %+v, %v", g, err)
	}
}

func TestAnIssuersClockMayBeALittleAhead(t *testing.T) {
	if _, err := keys(t, secret, "").Verify(sign(t, jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"nbf": time.Now().Unix() + 20})); err != nil {
		t.Error(err)
	}
}

func TestTwoSecretsOverlap(t *testing.T) {
	scope, _ := spill.NewScope("s")
	rotating := keys(t, other, secret)
	if _, err := rotating.Verify(sign(t, jwt.SigningMethodHS256, []byte(secret), nil)); err != nil {
		t.Error("the previous secret:", err)
	}
	text, _ := rotating.Mint(token.Grant{Tenant: "a", Scope: scope, Rights: []token.Right{token.Read}, Expires: time.Now().Add(time.Hour)})
	if _, err := keys(t, other, "").Verify(text); err != nil {
		t.Error("new tokens are not signed with the current secret:", err)
	}
}

func TestASecretFromAFileWorksTrimmedOrNot(t *testing.T) {
	for _, key := range []string{secret, secret + " \r\n"} {
		if _, err := keys(t, secret+" \r\n", "\n").Verify(sign(t, jwt.SigningMethodHS256, []byte(key), nil)); err != nil {
			t.Errorf("signed with %q: %v", key, err)
		}
	}
}

func TestWeakSecretsAreRefused(t *testing.T) {
	for _, pair := range [][2]string{{"", ""}, {secret[1:], ""}, {secret[1:] + "\n", ""}, {secret, "hunter2"}, {"", secret}} {
		_, err := token.NewKeys(pair[0], pair[1])
		if !errors.Is(err, errcode.StoreMisconfigured) || strings.Contains(err.Error(), secret[1:]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", pair, err)
		}
	}
}

func FuzzVerify(f *testing.F) {
	f.Add(sign(f, jwt.SigningMethodHS256, []byte(other), nil))
	f.Add(sign(f, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil))
	k := keys(f, secret, "")
	f.Fuzz(func(t *testing.T, text string) {
		if grant, err := k.Verify(text); err == nil {
			t.Errorf("a token that the secret never signed gave %+v", grant)
		}
	})
}
