//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/storeurl"
)

// The tests here play replies that AWS documents and no local server gives.

// againstFake runs test on both S3 backends, with a handler for their server.
// The variables are pairs of name and value, in which "URL" means that server.
func againstFake(t *testing.T, name string, handler http.HandlerFunc, test func(*testing.T, store.Backend), variables ...string) {
	for _, scheme := range []string{"s3", "minio"} {
		t.Run(name+"/"+scheme, func(t *testing.T) {
			fake := httptest.NewServer(handler)
			defer fake.Close()
			s := testserver.At(t, fake.URL)
			s.Setenv(t)
			for i := 0; i < len(variables); i += 2 {
				t.Setenv(variables[i], strings.ReplaceAll(variables[i+1], "URL", fake.URL))
			}
			b, err := storeurl.Open(t.Context(), s.URL(scheme, "any-bucket"))
			must(t, err)
			test(t, b)
		})
	}
}

func failsWith(code errcode.Code, advice string) func(*testing.T, store.Backend) {
	return func(t *testing.T, b store.Backend) {
		err := b.Create(t.Context(), "a", store.BytesBody([]byte("x")))
		if e, ok := errors.AsType[*errcode.Error](err); !ok || e.Code != code || !strings.Contains(e.Message, advice) {
			t.Errorf("got %v, want %s and the words %q", err, string(code), advice)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		status int
		s3Code string
		want   errcode.Code
		advice string
	}{
		{301, "PermanentRedirect", errcode.StoreMisconfigured, "another region"},
		{307, "TemporaryRedirect", errcode.StoreMisconfigured, "another region"},
		{400, "AuthorizationHeaderMalformed", errcode.StoreMisconfigured, "another region"},
		{400, "IllegalLocationConstraintException", errcode.StoreMisconfigured, "another region"},
		{400, "ExpiredToken", errcode.StoreDenied, "credentials"},
		{400, "TokenRefreshRequired", errcode.StoreDenied, "credentials"},
		{400, "KMS.DisabledException", errcode.StoreMisconfigured, "KMS key"},
		{400, "KMS.NotFoundException", errcode.StoreMisconfigured, "KMS key"},
		{400, "EntityTooLarge", errcode.StoreMisconfigured, "this large"},
		{413, "", errcode.StoreMisconfigured, "this large"},
		{403, "InvalidObjectState", errcode.StoreMisconfigured, "archived"},
		{403, "SecondLevelDomainForbidden", errcode.StoreMisconfigured, "path-style=false"},
		{403, "PathStyleDomainForbidden", errcode.StoreMisconfigured, "path-style=false"},
		{403, "QuotaExceeded", errcode.StoreUnavailable, "full"},
		{400, "XMinioAdminBucketQuotaExceeded", errcode.StoreUnavailable, "full"},
		{507, "XMinioStorageFull", errcode.StoreUnavailable, "full"},
	} {
		againstFake(t, fmt.Sprint(c.status, c.s3Code), func(w http.ResponseWriter, _ *http.Request) {
			refuse(w, c.status, c.s3Code)
		}, failsWith(c.want, c.advice))
	}
}

func TestRedirectNamesTheRightRegion(t *testing.T) {
	for header, advice := range map[string]string{"eu-west-1": "region=eu-west-1", "<b>no region</b>": "correct the store URL's region"} {
		againstFake(t, advice, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", header)
			refuse(w, http.StatusMovedPermanently, "PermanentRedirect")
		}, failsWith(errcode.StoreMisconfigured, advice))
	}
}

func TestThrottlingWithStatus400IsRetried(t *testing.T) {
	var requests atomic.Int64
	againstFake(t, "KMS", func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%2 == 1 {
			refuse(w, http.StatusBadRequest, "KMS.ThrottlingException")
		} else {
			w.Header().Set("ETag", `"1"`)
		}
	}, func(t *testing.T, b store.Backend) { must(t, b.Create(t.Context(), "a", store.Body{})) })
}

// Left to itself the AWS SDK takes up the server's time after one refusal, and
// the node would go on judging ages by its wrong clock.
func TestWrongClockKeepsFailing(t *testing.T) {
	againstFake(t, "ten days slow", func(w http.ResponseWriter, r *http.Request) {
		now := time.Now().Add(240 * time.Hour).UTC()
		w.Header().Set("Date", now.Format(http.TimeFormat))
		w.Header().Set("ETag", `"1"`)
		if signed, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")); now.Sub(signed) > 15*time.Minute {
			refuse(w, http.StatusForbidden, "RequestTimeTooSkewed")
		}
	}, func(t *testing.T, b store.Backend) {
		for range 2 {
			failsWith(errcode.StoreMisconfigured, "clock")(t, b)
		}
	})
}

func TestCredentialServiceIsNotTakenForTheStore(t *testing.T) {
	token := filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(token, []byte("token"), 0o600))
	for _, c := range []struct {
		status  int
		stsCode string
		want    errcode.Code
	}{
		{400, "ExpiredTokenException", errcode.StoreDenied},
		{400, "Throttling", errcode.StoreUnavailable},
		{503, "ServiceUnavailable", errcode.StoreUnavailable},
	} {
		againstFake(t, c.stsCode, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprintf(w, "<ErrorResponse><Error><Code>%s</Code></Error></ErrorResponse>", c.stsCode)
		}, failsWith(c.want, "credentials"),
			"AWS_ACCESS_KEY_ID", "", "AWS_SECRET_ACCESS_KEY", "", "AWS_MAX_ATTEMPTS", "1", "AWS_ENDPOINT_URL_STS", "URL",
			"AWS_WEB_IDENTITY_TOKEN_FILE", token, "AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/test")
	}
}

func TestKeyThatXMLCannotCarryIsListed(t *testing.T) {
	againstFake(t, "control character", func(w http.ResponseWriter, r *http.Request) {
		entry := "<Contents><Key>a&#1; +b</Key></Contents>"
		if r.URL.Query().Get("encoding-type") == "url" {
			entry = "<EncodingType>url</EncodingType><Contents><Key>a%01+%2Bb</Key></Contents>"
		}
		fmt.Fprintf(w, "<ListBucketResult><IsTruncated>false</IsTruncated>%s</ListBucketResult>", entry)
	}, func(t *testing.T, b store.Backend) {
		var keys []string
		for info, err := range b.List(t.Context(), "") {
			must(t, err)
			keys = append(keys, info.Key)
		}
		if len(keys) != 1 || keys[0] != "a\x01 +b" {
			t.Errorf("listed %q", keys)
		}
	})
}

func TestUnusableBucketsAreRefusedAtOnce(t *testing.T) {
	fake := httptest.NewServer(http.NotFoundHandler())
	defer fake.Close()
	s := testserver.At(t, fake.URL)
	s.Setenv(t)
	for _, url := range []string{s.URL("s3", "b--use1-az4--x-s3"), s.URL("minio", "b--use1-az4--x-s3"), s.URL("minio", "two..dots")} {
		if _, err := storeurl.Open(t.Context(), url); !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("%s: %v", url, err)
		}
	}
}
