package integration_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/minio"
)

// In these tests a proxy before MinIO behaves as some provider or front end is known to.

// front starts a server with the given handler.
func front(t testing.TB, handler http.Handler) *testserver.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return testserver.At(t, server.URL)
}

func TestProviders(t *testing.T) {
	s := testserver.MinIO(t)
	s.Setenv(t)
	for name, test := range map[string]func(*testing.T, *testserver.Server, string){
		"Accept-Encoding is rewritten":    acceptEncodingIsRewritten,
		"Host is rewritten":               hostIsRewritten,
		"the endpoint names the bucket":   endpointNamesTheBucket,
		"bodies are limited":              bodiesAreLimited,
		"rules have another schema":       rulesHaveAnotherSchema,
		"no rules is a 404 of some kind":  noRulesIsA404,
		"the server asks for a pause":     serverAsksForAPause,
		"role credentials expire":         roleCredentialsExpire,
		"plain HTTP goes beyond loopback": plainHTTPBeyondLoopback,
	} {
		for _, scheme := range schemes {
			t.Run(name+"/"+scheme, func(t *testing.T) { test(t, s, scheme) })
		}
	}
}

// Google's front end and Cloudflare's proxy do this.
func acceptEncodingIsRewritten(t *testing.T, s *testserver.Server, scheme string) {
	proxy := front(t, intercept(t, s, func(_ http.ResponseWriter, r *http.Request) bool {
		if scheme == "s3" && r.Header.Get("Accept-Encoding") != "identity" {
			t.Errorf("the request does not ask for the bytes as stored: %v", r.Header)
		}
		r.Header.Set("Accept-Encoding", r.Header.Get("Accept-Encoding")+",gzip(gfe)")
		return false
	}))
	location := proxy.URL(scheme, wellKeptBucket(t, s))
	b := openURL(t, location)
	wantDiagnosis(t, location, nil, "the bytes come back as written")
	must(t, b.(store.RuleKeeper).SetRules(t.Context(), map[string]int{"v1/spills/": 40}))
}

// Unless it is told otherwise, nginx does this.
func hostIsRewritten(t *testing.T, s *testserver.Server, scheme string) {
	proxy := front(t, intercept(t, s, func(_ http.ResponseWriter, r *http.Request) bool {
		r.Host = strings.TrimPrefix(s.Endpoint, "http://")
		return false
	}))
	location := proxy.URL(scheme, s.Bucket(t)+"/a%20prefix")
	wantDiagnosis(t, location, statusByCheck{"credentials": "fail"}, "pass the Host header on")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	wantDiagnosis(t, location, statusByCheck{"credentials": "fail"}, "AWS_SECRET_ACCESS_KEY")
}

func endpointNamesTheBucket(t *testing.T, s *testserver.Server, scheme string) {
	const advice = "take the bucket's name out of the endpoint"
	bucket := s.Bucket(t)
	if scheme == "minio" {
		_, err := minio.New(minio.Config{Bucket: bucket, Endpoint: s.Endpoint + "/" + bucket})
		if errcode.Of(err) != errcode.StoreMisconfigured || !strings.Contains(err.Error(), advice) {
			t.Errorf("got %v", err)
		}
		return
	}
	wantDiagnosis(t, "s3://"+bucket+"?endpoint="+url.QueryEscape(s.Endpoint+"/"+bucket), statusByCheck{"list": "fail"}, advice)
}

func bodiesAreLimited(t *testing.T, s *testserver.Server, scheme string) {
	proxy := front(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) bool {
		tooLarge := r.ContentLength > 1<<20
		if tooLarge {
			http.Error(w, "<html>413 Request Entity Too Large</html>", http.StatusRequestEntityTooLarge)
		}
		return tooLarge
	}))
	wantDiagnosis(t, proxy.URL(scheme, wellKeptBucket(t, s)), statusByCheck{"large-object": "fail"}, "limit on request bodies")
}

// answeringForRules returns a store whose server has one reply to every read
// of the rules, and fails the test if they are written.
func answeringForRules(t *testing.T, s *testserver.Server, scheme string, status int, body string) (string, *lifecycle.Manager) {
	proxy := front(t, intercept(t, s, func(w http.ResponseWriter, r *http.Request) bool {
		if !r.URL.Query().Has("lifecycle") {
			return false
		}
		if r.Method != http.MethodGet {
			t.Errorf("the rules got a %s", r.Method)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
		return true
	}))
	location := proxy.URL(scheme, s.Bucket(t))
	m, err := lifecycle.New(openURL(t, location), lifecycle.Options{})
	must(t, err)
	return location, m
}

var aMonth = lifecycle.Policy{AttachmentDays: 30, SpillDays: 30}

// This is the schema of Google Cloud Storage.
func rulesHaveAnotherSchema(t *testing.T, s *testserver.Server, scheme string) {
	location, m := answeringForRules(t, s, scheme, http.StatusOK,
		"<LifecycleConfiguration><Rule><Action><Delete/></Action><Condition><Age>3</Age></Condition></Rule></LifecycleConfiguration>")
	_, err := m.SetPolicy(t.Context(), aMonth, lifecycle.SetOptions{})
	must(t, err)
	wantDiagnosis(t, location, statusByCheck{"rules-attachments": "warn", "rules-spills": "warn"}, "unknown")
	_, err = m.SetPolicy(t.Context(), aMonth, lifecycle.SetOptions{BucketRules: true})
	wantCode(t, "adding rules", err, errcode.StoreMisconfigured)
}

func noRulesIsA404(t *testing.T, s *testserver.Server, scheme string) {
	for body, want := range map[string]errcode.Code{
		"": "", // Garage
		"<Error><Code>NoSuchLifecycle</Code></Error>": "", // Alibaba OSS
		// Taking a proxy's page for "no rules" would wipe out everyone's.
		"<html>Not found</html>": errcode.StoreMisconfigured,
	} {
		_, m := answeringForRules(t, s, scheme, http.StatusNotFound, body)
		if _, err := m.SetPolicy(t.Context(), aMonth, lifecycle.SetOptions{}); errcode.Of(err) != want {
			t.Errorf("after a 404 with the body %q: %v", body, err)
		}
	}
}

func serverAsksForAPause(t *testing.T, s *testserver.Server, scheme string) {
	var refused atomic.Pointer[time.Time]
	proxy := front(t, intercept(t, s, func(w http.ResponseWriter, _ *http.Request) bool {
		if refused.CompareAndSwap(nil, new(time.Now())) {
			w.Header().Set("Retry-After", "1")
			replyError(w, http.StatusServiceUnavailable, "SlowDown")
			return true
		}
		if waited := time.Since(*refused.Load()); waited < time.Second {
			t.Errorf("the client came back after %v", waited)
		}
		return false
	}))
	must(t, openURL(t, proxy.URL(scheme, s.Bucket(t))).Delete(t.Context(), "a"))
}

// roleCredentialsExpire needs no real store, as it looks only at session tokens.
func roleCredentialsExpire(t *testing.T, _ *testserver.Server, scheme string) {
	var issued, oldestValid, refused, lifetime atomic.Int64
	fake := front(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
				<AccessKeyId>id</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>
				<SessionToken>%d</SessionToken><Expiration>%s</Expiration>
				</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
				issued.Add(1), time.Now().Add(time.Duration(lifetime.Load())).UTC().Format(time.RFC3339))
			return
		}
		var token int64
		if _, err := fmt.Sscan(r.Header.Get("X-Amz-Security-Token"), &token); err != nil || token < oldestValid.Load() {
			refused.Add(1)
			replyError(w, http.StatusBadRequest, "ExpiredToken")
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	identity := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(identity, []byte("identity"), 0o600))
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_ENDPOINT_URL_STS": fake.Endpoint,
		"AWS_WEB_IDENTITY_TOKEN_FILE": identity, "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/test",
	} {
		t.Setenv(name, value)
	}
	b := openURL(t, fake.URL(scheme, "any-bucket"))
	call := func(when string, want errcode.Code, wantIssued, wantRefused int64) {
		t.Helper()
		if err := b.Delete(t.Context(), "a"); errcode.Of(err) != want || issued.Load() != wantIssued || refused.Load() != wantRefused {
			t.Errorf("%s: %d tokens issued, %d refused: %v", when, issued.Load(), refused.Load(), err)
		}
	}

	lifetime.Store(int64(30 * time.Second))
	call("at first", "", 1, 0)
	lifetime.Store(int64(time.Hour))
	call("just before the token expires", "", 2, 0)
	call("with a new token", "", 2, 0)
	oldestValid.Store(3)
	call("when the server finds it expired", "", 3, 1)
	oldestValid.Store(99)
	call("when it finds the next one expired too", errcode.StoreDenied, 4, 3)
}

// The host's name is never looked up: the test's own server is the proxy for it.
func plainHTTPBeyondLoopback(t *testing.T, s *testserver.Server, scheme string) {
	bucket := wellKeptBucket(t, s)
	node := operator{t, append(s.Env(), "HTTP_PROXY="+s.Endpoint)}
	wantFindings(t, node.doctor(0, "--store", scheme+"://"+bucket+"?endpoint=http://store.invalid:9000"), statusByCheck{"transport": "warn"})
}
