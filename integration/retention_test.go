package integration_test

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/admission"
	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

// A retentionStore is a store in a bucket, with no caches, whose reads renew nothing.
type retentionStore struct {
	t              *testing.T
	server         *testserver.Server
	bucket, prefix string

	backend store.Backend
	*lifecycle.Manager
	*pannier.Pannier
}

func openRetentionStore(t *testing.T, s *testserver.Server, scheme, bucket, prefix string) retentionStore {
	r := retentionStore{t: t, server: s, bucket: bucket, prefix: prefix + "/", backend: openURL(t, s.URL(scheme, bucket+"/"+prefix))}
	var err error
	r.Manager, err = lifecycle.New(r.backend, lifecycle.Options{})
	must(t, err)
	r.Pannier, err = pannier.New(r.backend, pannier.Options{CacheBytes: -1, NoRenew: true})
	must(t, err)
	return r
}

func (r retentionStore) set(attachmentDays, spillDays int, rules bool) (lifecycle.Change, error) {
	p := lifecycle.Policy{AttachmentDays: attachmentDays, SpillDays: spillDays}
	return r.SetPolicy(r.t.Context(), p, lifecycle.SetOptions{BucketRules: rules})
}

// setAndCheck sets a policy, after which both areas must be in the given state.
func (r retentionStore) setAndCheck(attachmentDays, spillDays int, rules bool, want lifecycle.RuleState) lifecycle.Change {
	r.t.Helper()
	change, err := r.set(attachmentDays, spillDays, rules)
	must(r.t, err)
	r.check(want)
	return change
}

func (r retentionStore) check(want lifecycle.RuleState) {
	r.t.Helper()
	s, err := r.Status(r.t.Context())
	must(r.t, err)
	if s.Attachments.State != want || s.Spills.State != want {
		r.t.Errorf("under %v the rules are %s and %s, want %s", s.Policy, s.Attachments.State, s.Spills.State, want)
	}
}

func (r retentionStore) attach(seed uint64) attachment.Ref {
	r.t.Helper()
	refs, err := r.Attachments().Admit(r.t.Context(), []admission.Input{{Data: testimage.PNG(8, 8, seed)}})
	must(r.t, err)
	return refs[0]
}

func (r retentionStore) open(ref attachment.Ref) error {
	_, err := r.Attachments().Open(r.t.Context(), ref)
	return err
}

// age has MinIO backdate every object but the policy.
func (r retentionStore) age(days int) {
	r.t.Helper()
	ctx := r.t.Context()
	for info, err := range r.backend.List(ctx, "") {
		if must(r.t, err); info.Key == layout.PolicyKey {
			continue
		}
		data, err := readObject(r.t, r.backend, info.Key)
		must(r.t, err)
		must(r.t, r.backend.Delete(ctx, info.Key))
		written := info.Modified.UTC().AddDate(0, 0, -days).Format(time.RFC3339)
		_, err = r.server.Client().PutObject(ctx, &awss3.PutObjectInput{Bucket: &r.bucket, Key: new(r.prefix + info.Key), Body: bytes.NewReader(data)},
			awss3.WithAPIOptions(smithyhttp.SetHeaderValue("X-Minio-Source-Mtime", written)))
		must(r.t, err)
	}
}

func TestRetentionOnMinIO(t *testing.T) {
	s := startMinIO(t)
	s.Setenv(t)
	for _, scheme := range schemes {
		t.Run(scheme+"/Rules", func(t *testing.T) { retentionRulesShareABucket(t, s, scheme, logsRule, tagRule) })
		t.Run(scheme+"/RuleExpires", func(t *testing.T) { retentionOutlivesTheOriginal(t, s, scheme, true) })
		t.Run(scheme+"/SweepExpires", func(t *testing.T) { retentionOutlivesTheOriginal(t, s, scheme, false) })
		t.Run(scheme+"/Shortening", func(t *testing.T) {
			r := openRetentionStore(t, s, scheme, s.Bucket(t), "app")
			r.setAndCheck(30, 30, true, lifecycle.RuleMatches)
			ref := r.attach(1)
			r.age(10)
			r.attach(2)
			if c := r.setAndCheck(7, 7, true, lifecycle.RuleMatches); c.NewlyEligible != (store.Tally{Objects: 1, Bytes: ref.Bytes}) {
				t.Errorf("%+v", c)
			}
		})
		t.Run(scheme+"/TenantsAge", func(t *testing.T) {
			r := openRetentionStore(t, s, scheme, s.Bucket(t), "app")
			r.setAndCheck(365, 365, true, lifecycle.RuleMatches)
			_, err := r.SetPolicy(t.Context(), lifecycle.Policy{AttachmentDays: 7, SpillDays: 7}, lifecycle.SetOptions{Tenants: "default", BucketRules: true})
			must(t, err)
			r.check(lifecycle.RuleMatches)
			neighbour := r
			neighbour.Pannier, err = r.ForTenant("default2")
			must(t, err)
			unused, used, theirs := r.attach(1), r.attach(2), neighbour.attach(1)
			r.age(5)
			user, err := pannier.New(r.backend, pannier.Options{})
			must(t, err)
			_, err = user.Attachments().Open(t.Context(), used)
			must(t, errors.Join(err, user.FinishRenewals(t.Context())))
			r.age(4)
			wantCode(t, "unused for 9 days", r.open(unused), errcode.AttachmentNotFound)
			must(t, errors.Join(r.open(used), neighbour.open(theirs)))
		})
		t.Run(scheme+"/Versioned", func(t *testing.T) {
			r := openRetentionStore(t, s, scheme, s.Bucket(t), "app")
			for _, state := range []types.BucketVersioningStatus{"", "Enabled", "Suspended"} {
				if state != "" {
					_, err := s.Client().PutBucketVersioning(t.Context(), &awss3.PutBucketVersioningInput{
						Bucket: &r.bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: state},
					})
					must(t, err)
				}
				status, err := r.Status(t.Context())
				if must(t, err); *status.Versioned != (state != "") {
					t.Errorf("versioning %q is reported as %v", state, *status.Versioned)
				}
			}
		})
		t.Run(scheme+"/MissingBucket", func(t *testing.T) {
			b := openURL(t, s.URL(scheme, "no-such-bucket")).(store.RuleKeeper)
			_, err := b.Rules(t.Context())
			wantCode(t, "Rules", err, errcode.StoreMisconfigured)
			_, err = b.Versioned(t.Context())
			wantCode(t, "Versioned", err, errcode.StoreMisconfigured)
		})
	}
}

func TestRetentionOnSeaweedFS(t *testing.T) {
	retentionWithoutBackdating(t, testserver.SeaweedFS(t), logsRule, tagRule)
}

func TestRetentionOnGarage(t *testing.T) {
	s := testserver.Garage(t)
	retentionWithoutBackdating(t, s, logsRule)

	// Garage accepts a rule for tagged objects, but stores it without the tag.
	r := openRetentionStore(t, s, "s3", s.Bucket(t), "app")
	putRules(t, s, r.bucket, tagRule)
	r.check(lifecycle.RuleShorter)
}

// retentionWithoutBackdating tries what it can on a server whose objects cannot be made older.
func retentionWithoutBackdating(t *testing.T, s *testserver.Server, others ...types.LifecycleRule) {
	s.Setenv(t)
	for _, scheme := range schemes {
		t.Run(scheme+"/Rules", func(t *testing.T) { retentionRulesShareABucket(t, s, scheme, others...) })
		t.Run(scheme+"/FastClock", func(t *testing.T) {
			r := openRetentionStore(t, s, scheme, s.Bucket(t), "app")
			r.setAndCheck(1, 1, false, lifecycle.RuleMissing)
			ref := r.attach(1)
			m, err := lifecycle.New(r.backend, lifecycle.Options{Now: func() time.Time { return time.Now().AddDate(1, 0, 0) }})
			must(t, err)
			summary, err := m.Sweep(t.Context(), lifecycle.SweepOptions{})
			if must(t, err); summary.Spared != 1 || countKeys(t, r.backend) != 2 {
				t.Errorf("%+v", summary)
			}
			must(t, r.open(ref))
		})
	}
}

// Content that nobody touches expires, and content used on day 29 does not.
func retentionOutlivesTheOriginal(t *testing.T, s *testserver.Server, scheme string, byRule bool) {
	ctx, r := t.Context(), openRetentionStore(t, s, scheme, s.Bucket(t), "app")
	_, err := r.set(30, 30, byRule)
	must(t, err)
	untouched, again, kept := r.attach(1), r.attach(2), r.attach(3)
	scope, err := spill.NewScope("session")
	must(t, err)
	saved, err := r.Spills().Save(ctx, "session", strings.NewReader("output\n"))
	must(t, err)
	var originals []string
	for info, err := range r.backend.List(ctx, "") {
		if must(t, err); info.Key != layout.PolicyKey {
			originals = append(originals, info.Key)
		}
	}
	pass := func(days int) {
		if r.age(days); !byRule {
			_, err := r.Sweep(ctx, lifecycle.SweepOptions{})
			must(t, err)
		}
	}

	pass(29)
	must(t, r.open(untouched))
	r.attach(2)
	must(t, r.Attachments().Keep(ctx, kept))
	must(t, r.Spills().Keep(ctx, scope, saved.Locator))

	pass(22)
	for _, key := range originals {
		if _, err := readObject(t, r.backend, key); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s is 51 days old: %v", key, err)
		}
	}
	wantCode(t, "untouched", r.open(untouched), errcode.AttachmentNotFound)
	must(t, r.open(again))
	must(t, r.open(kept))
	text, err := r.Spills().Read(ctx, scope, saved.Locator)
	must(t, err)
	defer text.Close()
	if got, err := io.ReadAll(text); string(got) != "output\n" || err != nil {
		t.Errorf("the spill reads %q, %v", got, err)
	}

	pass(10) // a rule acts at the midnight after
	wantCode(t, "no longer used", r.open(again), errcode.AttachmentNotFound)
	_, err = r.Policy(ctx)
	must(t, err)
}

// These are rules of other owners, which reach nothing of Pannier's.
var (
	logsRule = types.LifecycleRule{
		ID: new("logs"), Status: "Enabled", Filter: &types.LifecycleRuleFilter{Prefix: new("logs/")},
		Expiration: &types.LifecycleExpiration{Days: new(int32(3))},
	}
	tagRule = types.LifecycleRule{
		ID: new("scratch"), Status: "Enabled", Filter: &types.LifecycleRuleFilter{Tag: &types.Tag{Key: new("k"), Value: new("v")}},
		Expiration: &types.LifecycleExpiration{Days: new(int32(1))},
	}
)

func putRules(t *testing.T, s *testserver.Server, bucket string, rules ...types.LifecycleRule) {
	t.Helper()
	_, err := s.Client().PutBucketLifecycleConfiguration(t.Context(), &awss3.PutBucketLifecycleConfigurationInput{
		Bucket: &bucket, LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: rules},
	})
	must(t, err)
}

func retentionRulesShareABucket(t *testing.T, s *testserver.Server, scheme string, others ...types.LifecycleRule) {
	ctx, bucket := t.Context(), s.Bucket(t)
	one, two := openRetentionStore(t, s, scheme, bucket, "app"), openRetentionStore(t, s, scheme, bucket, "app/nested")
	// With no other rule, removing ours removes the whole configuration.
	one.setAndCheck(30, 7, true, lifecycle.RuleMatches)
	one.setAndCheck(0, 0, true, lifecycle.RuleMatches)

	putRules(t, s, bucket, others...)
	rules := func() []types.LifecycleRule {
		out, err := s.Client().GetBucketLifecycleConfiguration(ctx, &awss3.GetBucketLifecycleConfigurationInput{Bucket: &bucket})
		must(t, err)
		return out.Rules
	}
	theirs := rules()

	one.setAndCheck(30, 7, true, lifecycle.RuleMatches)
	two.setAndCheck(5, 90, true, lifecycle.RuleMatches)
	one.check(lifecycle.RuleMatches)
	if n := len(rules()); n != len(others)+4 {
		t.Errorf("%d rules, want two more for each store", n)
	}
	one.setAndCheck(60, 14, false, lifecycle.RuleMatches)
	one.setAndCheck(10, 10, false, lifecycle.RuleLonger)
	one.setAndCheck(0, 0, false, lifecycle.RuleMatches)
	two.check(lifecycle.RuleMatches)
	two.setAndCheck(0, 0, true, lifecycle.RuleMatches)
	ignore := cmpopts.IgnoreUnexported(types.LifecycleRule{}, types.LifecycleRuleFilter{}, types.LifecycleExpiration{}, types.Tag{})
	if diff := cmp.Diff(theirs, rules(), ignore); diff != "" {
		t.Error(diff)
	}
}

// A retentionRuleServer holds a lifecycle configuration as it was sent. Neither
// real server keeps what it does not know, or AWS's minimum size.
type retentionRuleServer struct {
	mu                sync.Mutex
	text, minimumSize string
	status            int // of a refusal
	code              string
}

const retentionSizeHeader = "X-Amz-Transition-Default-Minimum-Object-Size"

func (s *retentionRuleServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	switch sum := md5.Sum(body); {
	case s.status != 0:
		replyError(w, s.status, s.code)
	case r.Method == http.MethodGet:
		w.Header().Set(retentionSizeHeader, s.minimumSize)
		_, _ = io.WriteString(w, s.text)
	case r.Header.Get("Content-MD5") != base64.StdEncoding.EncodeToString(sum[:]):
		replyError(w, http.StatusBadRequest, "InvalidDigest")
	default:
		s.text, s.minimumSize = string(body), r.Header.Get(retentionSizeHeader)
	}
}

func retentionKeeperAt(t *testing.T, scheme string, h http.Handler) store.RuleKeeper {
	s := front(t, h)
	s.Setenv(t)
	return openURL(t, s.URL(scheme, "any-bucket/app")).(store.RuleKeeper)
}

func TestRetentionKeepsOtherRulesByteForByte(t *testing.T) {
	const head = `<?xml version="1.0" encoding="UTF-8"?>
<LifecycleConfiguration xmlns="http://s3.amazonaws.com/doc/2006-03-01/">
  <Rule><ID>R&amp;D</ID><Filter><Prefix>lab/</Prefix><NewFilter>x</NewFilter></Filter><Status>Enabled</Status>
    <Transition><Days>0</Days><StorageClass>FUTURE</StorageClass></Transition><NewAction when='later'><Days>2</Days></NewAction></Rule>
  <NewSetting>on</NewSetting>
`
	const theirs = head + "</LifecycleConfiguration>"
	for _, scheme := range schemes {
		s := &retentionRuleServer{text: theirs, minimumSize: "varies_by_storage_class"}
		b := retentionKeeperAt(t, scheme, s)
		must(t, b.SetRules(t.Context(), map[string]int{"v1/spills/": 7}))
		if !strings.HasPrefix(s.text, head+"<Rule><ID>pannier-") {
			t.Errorf("%s added:\n%s", scheme, s.text)
		}
		must(t, b.SetRules(t.Context(), map[string]int{"v1/spills/": 0}))
		if s.text != theirs || s.minimumSize != "varies_by_storage_class" {
			t.Errorf("%s left %q and:\n%s", scheme, s.minimumSize, s.text)
		}
	}
}

func TestRetentionWhereRulesAreRefused(t *testing.T) {
	for _, scheme := range schemes {
		b := retentionKeeperAt(t, scheme, &retentionRuleServer{status: http.StatusNotImplemented, code: "NotImplemented"})
		rules, rulesErr := b.Rules(t.Context())
		versioned, err := b.Versioned(t.Context())
		if len(rules) != 0 || versioned || rulesErr != nil || err != nil {
			t.Errorf("%s, not implemented: %v, %v, %v, %v", scheme, rules, rulesErr, versioned, err)
		}
		wantCode(t, scheme, b.SetRules(t.Context(), map[string]int{"v1/": 1}), errcode.StoreMisconfigured)

		b = retentionKeeperAt(t, scheme, &retentionRuleServer{status: http.StatusForbidden, code: "AccessDenied"})
		if _, err := b.Rules(t.Context()); !errors.Is(err, errcode.StoreDenied) || !strings.Contains(err.Error(), "s3:GetLifecycleConfiguration") {
			t.Errorf("%s, denied: %v", scheme, err)
		}

		// Taking this for "no rules" would wipe out everyone's.
		s := &retentionRuleServer{text: "<html></html>"}
		wantCode(t, scheme, retentionKeeperAt(t, scheme, s).SetRules(t.Context(), map[string]int{"v1/": 1}), errcode.StoreMisconfigured)
		if s.text != "<html></html>" {
			t.Errorf("%s wrote %s", scheme, s.text)
		}
	}
}
