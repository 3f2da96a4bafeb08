package integration_test

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/storage/policy"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/store"
)

type statusByCheck = map[string]string

// wantFindings checks that the warnings and failures are exactly those wanted,
// and that each has a fix.
func wantFindings(t *testing.T, findings []finding, want statusByCheck) {
	t.Helper()
	got := statusByCheck{}
	for _, f := range findings {
		if f.Status == "warn" || f.Status == "fail" {
			if got[f.Check] = f.Status; f.Fix == "" {
				t.Errorf("no fix: %+v", f)
			}
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v, in\n%+v", got, want, findings)
	}
}

// wantDiagnosis runs the doctor as a node, in the test's environment, and looks
// for words in what it says.
func wantDiagnosis(t *testing.T, location string, want statusByCheck, words string) {
	t.Helper()
	status := 0
	if slices.Contains(slices.Collect(maps.Values(want)), "fail") {
		status = 1
	}
	findings := operator{t, os.Environ()}.doctor(status, "--store", location)
	wantFindings(t, findings, want)
	if !slices.ContainsFunc(findings, func(f finding) bool { return strings.Contains(f.Detail+f.Fix, words) }) {
		t.Errorf("no finding says %q:\n%+v", words, findings)
	}
}

// wellKeptBucket returns a bucket with a policy of 30 days and rules to match.
func wellKeptBucket(t *testing.T, s *testserver.Server) string {
	bucket := s.Bucket(t)
	b := s.Backend(t, bucket)
	must(t, policy.Save(t.Context(), b, policy.Policy{AttachmentDays: 30, SpillDays: 30}))
	must(t, b.SetRules(t.Context(), map[string]int{layout.Attachments.Prefix(): 30, layout.Spills.Prefix(): 30}))
	return bucket
}

func TestDoctorOnSeaweedFS(t *testing.T) {
	s := testserver.SeaweedFS(t)
	s.Setenv(t)
	bucket := s.Bucket(t)
	fresh := statusByCheck{"policy": "warn"}
	for _, scheme := range schemes {
		wantDiagnosis(t, s.URL(scheme, bucket), fresh, "enforces Content-MD5, which is enough, but not the signed SHA-256")
		// This server would create the bucket for a write.
		wantDiagnosis(t, s.URL(scheme, "misspelt"), statusByCheck{"store": "fail"}, "does not exist")
	}
	if n := countKeys(t, s.Backend(t, bucket)); n != 0 {
		t.Errorf("%d objects were left", n)
	}
}

func TestDoctorOnGarage(t *testing.T) {
	s := testserver.Garage(t)
	s.Setenv(t)
	bucket := wellKeptBucket(t, s)
	for _, scheme := range schemes {
		wantDiagnosis(t, s.URL(scheme, bucket), statusByCheck{"condition": "warn"}, "enforces Content-MD5 and the signed SHA-256")
		wantDiagnosis(t, s.URL(scheme, bucket)+"&region=eu-west-1", statusByCheck{"store": "fail"}, "another region")
		for _, variable := range []string{"AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"} {
			t.Setenv(variable, "wrong")
			wantDiagnosis(t, s.URL(scheme, bucket), statusByCheck{"credentials": "fail"}, variable)
			s.Setenv(t)
		}
	}
}

func TestDoctorOnMinIO(t *testing.T) {
	s := testserver.MinIO(t)
	s.Setenv(t)
	t.Run("quirks", func(t *testing.T) { doctorFindsQuirks(t, s) })
	t.Run("settings", func(t *testing.T) { doctorJudgesSettings(t, s) })

	t.Run("our own rule is shorter", func(t *testing.T) {
		bucket := wellKeptBucket(t, s)
		must(t, policy.Save(t.Context(), s.Backend(t, bucket), policy.Policy{AttachmentDays: 30, SpillDays: 60}))
		wantDiagnosis(t, s.URL("s3", bucket), statusByCheck{"rules-spills": "fail"}, "--days 30 --spill-days 60 --bucket-rules")
	})
	t.Run("outage", func(t *testing.T) {
		testserver.Slow(t, "it waits through every retry")
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			replyError(w, http.StatusServiceUnavailable, "SlowDown")
		}))
		defer front.Close()
		wantDiagnosis(t, testserver.At(t, front.URL).URL("s3", "any-bucket"), statusByCheck{"store": "fail"}, "check that it is up")
	})

	bucket := wellKeptBucket(t, s)
	for _, scheme := range schemes {
		t.Run(scheme+"/credentials", func(t *testing.T) {
			for _, env := range []map[string]string{
				{"AWS_SECRET_ACCESS_KEY": "wrong"},
				{"AWS_ACCESS_KEY_ID": "unknown"},
				{"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""},
			} {
				for name, value := range env {
					t.Setenv(name, value)
				}
				wantDiagnosis(t, s.URL(scheme, bucket), statusByCheck{"credentials": "fail"}, "AWS_ACCESS_KEY_ID")
			}
		})

		// The write is held back until a delete that did not wait would have passed it.
		t.Run(scheme+"/interrupted during a write", func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			forward := forwardTo(t, s)
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPut {
					cancel()
					time.Sleep(200 * time.Millisecond)
				}
				forward.ServeHTTP(w, r.WithContext(t.Context()))
			}))
			doctor := exec.CommandContext(ctx, program(t), "doctor", "--store", testserver.At(t, front.URL).URL(scheme, bucket))
			doctor.Cancel = func() error { return doctor.Process.Signal(os.Interrupt) }
			err := doctor.Run()
			front.Close()
			if n := countKeys(t, s.Backend(t, bucket)); err == nil || n != 1 {
				t.Errorf("the error is %v, and %d objects are there with the policy", err, n)
			}
		})
	}
}

func doctorFindsQuirks(t *testing.T, s *testserver.Server) {
	refuse := func(status int, code string, when func(*http.Request) bool) http.Handler {
		return intercept(t, s, func(w http.ResponseWriter, r *http.Request) bool {
			refused := when(r)
			if refused {
				replyError(w, status, code)
			}
			return refused
		})
	}
	deny := func(when func(*http.Request) bool) http.Handler {
		return refuse(http.StatusForbidden, "AccessDenied", when)
	}
	method := func(method, path string) func(*http.Request) bool {
		return func(r *http.Request) bool { return r.Method == method && strings.Contains(r.URL.Path, path) }
	}
	query := func(name string) func(*http.Request) bool {
		return func(r *http.Request) bool { return r.URL.Query().Has(name) }
	}
	// rewrite changes requests, which are then signed again.
	rewrite := func(change func(*http.Request)) http.Handler {
		signed, forward := without(t, s, ""), forwardTo(t, s)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if query("X-Amz-Signature")(r) { // as minio-go's requests for rules are
				forward.ServeHTTP(w, r)
				return
			}
			change(r)
			signed.ServeHTTP(w, r)
		})
	}
	drop := func(header string) http.Handler { return rewrite(func(r *http.Request) { r.Header.Del(header) }) }
	repair := func(md5Too, sha256Too bool) http.Handler {
		return rewrite(func(r *http.Request) {
			if r.Method != http.MethodPut {
				return
			}
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			if sum := md5.Sum(body); md5Too {
				r.Header.Set("Content-Md5", base64.StdEncoding.EncodeToString(sum[:]))
			}
			if sum := sha256.Sum256(body); sha256Too {
				r.Header.Set("X-Amz-Content-Sha256", hex.EncodeToString(sum[:]))
			}
		})
	}
	skewed := func(by time.Duration) http.Handler {
		return rewrite(func(r *http.Request) {
			if r.Method == http.MethodPut {
				r.Header.Set("X-Minio-Source-Mtime", time.Now().Add(by).UTC().Format(time.RFC3339))
			}
		})
	}
	// reply changes the server's replies.
	reply := func(change func(*http.Request, *httptest.ResponseRecorder)) http.Handler {
		forward := forwardTo(t, s)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			recorded := httptest.NewRecorder()
			forward.ServeHTTP(recorded, r)
			change(r, recorded)
			maps.Copy(w.Header(), recorded.Header())
			if r.Method != http.MethodHead {
				w.Header().Set("Content-Length", strconv.Itoa(recorded.Body.Len()))
			}
			w.WriteHeader(recorded.Code)
			_, _ = w.Write(recorded.Body.Bytes())
		})
	}
	garble := func(status int) http.Handler {
		return reply(func(r *http.Request, w *httptest.ResponseRecorder) {
			if w.Code == status && method(http.MethodGet, "/default/")(r) {
				w.Body.Bytes()[0]++
			}
		})
	}

	var written sync.Map

	for name, c := range map[string]struct {
		handler http.Handler
		want    statusByCheck
		words   string
		left    int
	}{
		"none":           {forwardTo(t, s), nil, "Content-MD5 and the signed SHA-256", 0},
		"not S3":         {http.NotFoundHandler(), statusByCheck{"store": "fail"}, "endpoint", 0},
		"list denied":    {deny(query("list-type")), statusByCheck{"list": "fail"}, "s3:ListBucket", 0},
		"create denied":  {deny(method(http.MethodPut, "/v1/")), statusByCheck{"create": "fail"}, "s3:PutObject", 0},
		"spills denied":  {deny(method(http.MethodPut, "/spills/")), statusByCheck{"create": "fail"}, "v1/spills/default/", 0},
		"read denied":    {deny(method(http.MethodGet, "/spills/")), statusByCheck{"read": "fail"}, "s3:GetObject", 0},
		"policy denied":  {deny(method(http.MethodGet, "policy.json")), statusByCheck{"policy": "fail"}, "s3:GetObject on v1/policy.json", 0},
		"delete denied":  {deny(method(http.MethodDelete, "")), nil, "stay until they expire", 3},
		"rules denied":   {deny(query("lifecycle")), statusByCheck{"rules-attachments": "warn", "rules-spills": "warn"}, "s3:GetLifecycleConfiguration", 0},
		"version denied": {deny(query("versioning")), statusByCheck{"versioning": "warn"}, "s3:GetBucketVersioning", 0},
		"rules broken":   {refuse(http.StatusBadRequest, "InvalidRequest", query("lifecycle")), statusByCheck{"rules": "warn"}, "provider's own tools", 0},
		"403 for a missing key": {reply(func(_ *http.Request, w *httptest.ResponseRecorder) {
			if w.Code == http.StatusNotFound {
				*w = *httptest.NewRecorder()
				replyError(w, http.StatusForbidden, "AccessDenied")
			}
		}), statusByCheck{"missing-key": "fail"}, "s3:ListBucket", 0},
		"listing lags": {rewrite(func(r *http.Request) {
			r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "prefix=v1", "prefix=v0", 1)
		}), statusByCheck{"list-after-write": "fail"}, "consistent", 0},
		"condition ignored": {drop("If-None-Match"), statusByCheck{"condition": "warn"}, "ignores If-None-Match", 0},
		"condition rejected": {refuse(http.StatusNotImplemented, "NotImplemented", func(r *http.Request) bool {
			return r.Header.Get("If-None-Match") != ""
		}), statusByCheck{"condition": "warn"}, "rejects If-None-Match", 0},
		"second write denied": {deny(func(r *http.Request) bool {
			if r.Method != http.MethodPut {
				return false
			}
			_, again := written.LoadOrStore(r.URL.Path, true)
			return again
		}), statusByCheck{"condition": "fail"}, "two nodes race", 0},
		"markers denied": {deny(func(r *http.Request) bool {
			return method(http.MethodPut, "/attachments/")(r) && strings.Contains(r.URL.Path, ".gone-")
		}), statusByCheck{"checksums": "warn"}, "another reason", 0},
		"reading lags": {refuse(http.StatusNotFound, "NoSuchKey", method(http.MethodGet, "/default/")),
			statusByCheck{"read": "fail"}, "just after it was written", 0},
		"only MD5":         {repair(false, true), nil, "not the signed SHA-256", 0},
		"only SHA-256":     {repair(true, false), nil, "not Content-MD5", 0},
		"no checksums":     {repair(true, true), statusByCheck{"checksums": "warn"}, "pannier verify", 0},
		"ranges ignored":   {drop("Range"), statusByCheck{"ranges": "warn"}, "whole object", 0},
		"ranges garbled":   {garble(http.StatusPartialContent), statusByCheck{"ranges": "fail"}, "wrong bytes", 0},
		"bytes garbled":    {garble(http.StatusOK), statusByCheck{"read": "fail"}, "other bytes", 0},
		"clock ahead":      {skewed(-5 * time.Minute), statusByCheck{"clock": "warn"}, "ahead of", 0},
		"clock far behind": {skewed(time.Hour), statusByCheck{"clock": "fail"}, "behind", 0},
		"path style refused": {refuse(http.StatusForbidden, "PathStyleDomainForbidden", func(*http.Request) bool { return true }),
			statusByCheck{"store": "fail"}, "path-style=false", 0},
		"clock refused": {refuse(http.StatusForbidden, "RequestTimeTooSkewed", func(*http.Request) bool { return true }),
			statusByCheck{"clock": "fail"}, "clock", 0},
	} {
		for _, scheme := range schemes {
			t.Run(scheme+"/"+name, func(t *testing.T) {
				if name != "none" {
					testserver.Slow(t, "each of the many cases runs the whole doctor")
				}
				bucket := wellKeptBucket(t, s)
				front := httptest.NewServer(c.handler)
				defer front.Close()
				wantDiagnosis(t, testserver.At(t, front.URL).URL(scheme, bucket), c.want, c.words)
				if left := countKeys(t, s.Backend(t, bucket)) - 1; left != c.left {
					t.Errorf("%d objects were left, want %d", left, c.left)
				}
			})
		}
	}
}

func doctorJudgesSettings(t *testing.T, s *testserver.Server) {
	rule := func(prefix string, days int32) types.LifecycleRule {
		return types.LifecycleRule{
			ID: aws.String("theirs-" + prefix), Status: types.ExpirationStatusEnabled,
			Filter: &types.LifecycleRuleFilter{Prefix: &prefix}, Expiration: &types.LifecycleExpiration{Days: &days},
		}
	}
	attachments, spills := rule("v1/attachments/", 30), rule("v1/spills/", 30)
	disabled := spills
	disabled.Status = types.ExpirationStatusDisabled
	oldVersions := rule("v1/", 0)
	oldVersions.Expiration, oldVersions.NoncurrentVersionExpiration = nil, &types.NoncurrentVersionExpiration{NoncurrentDays: aws.Int32(1)}
	dated := spills
	dated.Expiration = &types.LifecycleExpiration{Date: aws.Time(time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC))}
	type rules = []types.LifecycleRule
	const withAcme = `{"attachmentDays":30,"spillDays":30,"tenants":{"acme":{"attachmentDays":7,"spillDays":7}}}`
	const month, forEver = `{"attachmentDays":30,"spillDays":30}`, `{"attachmentDays":0,"spillDays":0}`

	for name, c := range map[string]struct {
		policy    string
		rules     rules
		versioned bool
		want      statusByCheck
		words     string
	}{
		"fresh":         {"", nil, false, statusByCheck{"policy": "warn"}, "no age is stored; nothing expires"},
		"only a rule":   {"", rules{rule("v1/spills/", 31)}, false, statusByCheck{"policy": "warn"}, "no age is stored; expired by"},
		"broken policy": {"{", nil, false, statusByCheck{"policy": "fail"}, "pannier retention set"},
		"for ever":      {forEver, nil, false, nil, "nothing expires"},
		"one missing":   {month, rules{attachments}, false, statusByCheck{"rules-spills": "warn"}, "--days 30 --spill-days 30 --bucket-rules"},
		"disabled":      {month, rules{attachments, disabled}, false, statusByCheck{"rules-spills": "warn"}, "disabled"},
		"longer":        {month, rules{attachments, rule("v1/spills/", 31)}, false, statusByCheck{"rules-spills": "warn"}, "longer"},
		"shorter":       {month, rules{attachments, rule("v1/spills/", 29)}, false, statusByCheck{"rules-spills": "fail"}, "theirs-v1/spills/"},
		"dated":         {month, rules{attachments, dated}, false, statusByCheck{"rules-spills": "fail"}, "from 2100-01-01"},
		"shorter for one tenant": {month, rules{attachments, spills, rule("v1/attachments/acme/", 7)}, false,
			statusByCheck{"rules-attachments": "fail"}, "remove that rule"},
		"a tenant's age with its rules": {withAcme, rules{attachments, spills, rule("v1/attachments/acme/", 7), rule("v1/spills/acme/", 7)}, false,
			nil, "enforce every age"},
		"a tenant's age without": {withAcme, rules{attachments, spills}, false, statusByCheck{"rules-tenants": "warn"}, "--days 7 --spill-days 7 --tenant acme --bucket-rules"},
		"a tenant's rule on a prefix": {withAcme, rules{attachments, spills, rule("v1/spills/acme", 7)}, false,
			statusByCheck{"rules-spills": "fail", "rules-tenants": "warn"}, "remove that rule"},
		"a rule on what is for ever": {forEver, rules{spills}, false, statusByCheck{"rules-spills": "fail"}, "for ever"},
		"a rule on the policy":       {month, rules{rule("", 30)}, false, statusByCheck{"policy": "warn"}, "the stored policy itself"},
		"versioned":                  {month, rules{attachments, spills}, true, statusByCheck{"versioning": "warn"}, "NoncurrentVersionExpiration"},
		"old versions expire":        {month, rules{attachments, spills, oldVersions}, true, statusByCheck{"versioning": "warn"}, "until the bucket's rules"},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "shorter" {
				testserver.Slow(t, "each of the many cases runs the whole doctor")
			}
			bucket := s.Bucket(t)
			b := s.Backend(t, bucket)
			if c.policy != "" {
				must(t, b.Create(t.Context(), layout.PolicyKey, store.BytesBody([]byte(c.policy))))
			}
			if c.versioned {
				_, err := s.Client().PutBucketVersioning(t.Context(), &awss3.PutBucketVersioningInput{
					Bucket: &bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
				})
				must(t, err)
			}
			if c.rules != nil {
				_, err := s.Client().PutBucketLifecycleConfiguration(t.Context(), &awss3.PutBucketLifecycleConfigurationInput{
					Bucket: &bucket, LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: c.rules},
				}, awss3.WithAPIOptions(smithyhttp.AddContentChecksumMiddleware))
				must(t, err)
			}
			wantDiagnosis(t, s.URL("s3", bucket), c.want, c.words)
		})
	}
}
