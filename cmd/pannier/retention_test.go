package main

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/pannier/pannier"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
)

// A folderShell is a shell whose store is the folder "store".
type folderShell struct{ shell }

func newFolderShell(t *testing.T) folderShell {
	sh := newShell(t)
	t.Setenv("PANNIER_STORE", "store")
	return folderShell{sh}
}

// expect runs a command line, and checks its status and that stdout followed by
// stderr holds each of the texts.
func (s folderShell) expect(line string, status int, texts ...string) {
	s.t.Helper()
	stdout, stderr, got := s.run("", strings.Fields(line)...)
	if got != status {
		s.t.Errorf("%s: status %d, want %d\n%s%s", line, got, status, stdout, stderr)
	}
	if strings.Contains(line, "--json") && stdout != "" && !json.Valid([]byte(stdout)) {
		s.t.Errorf("%s: not JSON: %s", line, stdout)
	}
	for _, text := range texts {
		if !strings.Contains(stdout+stderr, text) {
			s.t.Errorf("%s: no %q in\n%s%s", line, text, stdout, stderr)
		}
	}
}

func (s folderShell) attach(seed uint64, flags ...string) (id string) {
	s.t.Helper()
	return strings.Fields(s.ok(string(testimage.PNG(8, 8, seed)), append([]string{"attach", "-"}, flags...)...))[0]
}

// age makes every stored file older.
func (s folderShell) age(days int) {
	err := filepath.Walk("store", func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return os.Chtimes(path, time.Time{}, info.ModTime().Add(-time.Duration(days)*24*time.Hour))
	})
	if err != nil {
		s.t.Fatal(err)
	}
}

func TestRetentionInAFolder(t *testing.T) {
	sh := newFolderShell(t)
	sh.expect("retention show", 0, "No policy is stored", "30 days")
	sh.expect("retention set --days 7 --bucket-rules", 1, "pannier: STORE_MISCONFIGURED: this store is not a bucket")
	for _, line := range []string{"", "sett", "set", "set --spill-days 7", "set --days -1", "set --days 36501", "set --days 7d", "set --days 7 8"} {
		sh.expect("retention "+line, 2)
	}
	sh.expect("retention show --json", 0, `"policy":null`)

	sh.expect("retention set --days 90 --json", 0, `"policy":{"attachmentDays":90,"spillDays":90}`, `"previous":null`)
	sh.attach(1)
	sh.spill("text")
	sh.age(10)
	sh.expect("retention set --days 0 --spill-days 1 --yes", 0, "eligible for deletion: 1 object", "promises already made", "5 minutes")
	sh.expect("retention show", 0, "attachments: for ever; nothing expires", "1 day; only `pannier sweep` enforces it")
	sh.expect("retention set --days 5 --json --yes", 0, `"shortened":true,"lengthened":true,"eligible":{"objects":1,`)
}

func TestRetentionInABucket(t *testing.T) {
	s := testserver.MinIO(t)
	s.Setenv(t)
	sh, bucket := newFolderShell(t), s.Bucket(t)
	t.Setenv("PANNIER_STORE", s.URL("s3", bucket+"/app"))
	sh.expect("retention set --days 30", 0, "no bucket rule covers it")
	sh.expect("retention set --days 30 --bucket-rules --dry-run", 0, "enforced by a bucket rule (30 days)", "would be updated")
	sh.expect("retention show", 0, "no bucket rule covers it")
	sh.expect("retention set --days 30 --bucket-rules", 0, `30 days; enforced by the bucket rule "pannier-`)
	sh.expect("retention set --days 60", 0, "(60 days)", "bucket rules were updated")
	sh.expect("retention set --days 9", 0, "(60 days) is longer")

	_, err := s.Client().PutBucketLifecycleConfiguration(t.Context(), &awss3.PutBucketLifecycleConfigurationInput{
		Bucket: &bucket, LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: []types.LifecycleRule{{
			ID: new("tidy"), Status: "Enabled", Filter: &types.LifecycleRuleFilter{Prefix: new("ap")},
			Expiration: &types.LifecycleExpiration{Days: new(int32(3))},
		}}},
	})
	if err == nil {
		_, err = s.Client().PutBucketVersioning(t.Context(), &awss3.PutBucketVersioningInput{
			Bucket: &bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: "Enabled"},
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	sh.expect("retention set --days 30", 2, `renew content less often, but the bucket rule "tidy"`, "--yes")
	sh.expect("retention set --days 30 --json --yes", 0,
		`pannier: warning: the bucket rule "tidy" (3 days) is shorter than the policy`, "expire the stored policy itself", "is versioned")
	sh.expect("erase "+sh.attach(1), 0, "Erased 1 object", "remain as old versions")
}

func TestSweepCommand(t *testing.T) {
	sh := newFolderShell(t)
	old, other, locator := sh.attach(1), sh.attach(2, "--tenant", "acme"), sh.spill("text")
	sh.age(31)
	young := sh.attach(3)
	sh.expect("sweep", 0, "attachments: 0 objects", "no retention policy")
	sh.expect("retention set --days 30", 2, "This makes 3 objects", "--yes")
	sh.expect("retention show", 0, "No policy is stored")
	sh.expect("retention set --days 30 --yes", 0, "eligible for deletion: 3 objects")
	sh.expect("sweep --parallel 0", 2)
	sh.expect("sweep --dry-run", 0, "Would delete, out of 4 scanned", "attachments: 2 objects", "spills:      1 object")
	sh.expect("open --no-renew "+old, 0)

	sh.expect("sweep --json", 0, `"dryRun":false,"scanned":4`, `"attachments":{"objects":2,`, `"failed":0,"failures":[]`)
	sh.expect("open "+old, 1, "ATTACHMENT_NOT_FOUND")
	sh.expect("open --tenant acme "+other, 1, "ATTACHMENT_NOT_FOUND")
	sh.expect("cat "+locator, 1, "SPILL_NOT_FOUND")
	sh.expect("open "+young, 0)
}

func TestATenantsAgeTakesNobodyElsesContent(t *testing.T) {
	sh := newFolderShell(t)
	const user = "Ada@example.com"
	ids := map[string]string{}
	for _, tenant := range []string{"acme", "acme2", "default", "free-1", user} {
		ids[tenant] = sh.attach(1, "--tenant", tenant)
	}
	holds := func(tenants ...string) {
		t.Helper()
		for tenant, id := range ids {
			if _, _, status := sh.run("", "open", "--no-renew", "--tenant", tenant, id); (status == 0) != slices.Contains(tenants, tenant) {
				t.Errorf("%s: status %d", tenant, status)
			}
		}
	}
	sh.age(10)
	sh.expect("retention set --tenant acme --days 7", 2, "1 object", "of the tenant acme")
	sh.expect("retention set --tenant acme --days 7 --yes", 0, "For the tenant acme:", "attachments: 7 days")
	sh.expect("retention set --tenant-prefix free- --days 3 --yes", 0)
	sh.expect("retention set --tenant "+user+" --days 3 --yes", 0, pannier.Tenant(user))
	sh.expect("retention show", 0, "For all tenants but those below:\n  attachments: for ever", "For the tenants that start with free-:")
	sh.expect("retention show --tenant free-9 --json", 0, `"policy":{"attachmentDays":3,`)
	sh.expect("doctor --tenant acme", 0, "for the tenant acme it is 7 days")
	sh.expect("sweep --tenant acme", 0, "scanned in the tenant acme")
	holds("acme2", "default", "free-1", user)
	sh.expect("retention unset --tenant "+pannier.Tenant(user), 0, "for ever")
	sh.expect("sweep", 0)
	holds("acme2", "default", user)

	sh.expect("retention set --days 30", 0, "For the tenant acme:")
	sh.expect("retention set --tenant acme --days 31", 1, "30 days", "can only be shorter")
	for _, line := range []string{"set --tenant acme --days 0", "unset", "set --days 1 --tenant-prefix=", "show --tenant-prefix A", "show --tenant a --tenant-prefix b"} {
		sh.expect("retention "+line, 2)
	}
	t.Setenv("PANNIER_TENANT", "acme2")
	sh.expect("retention set --days 1 --yes", 0, "For the tenant acme2:")
	sh.expect("sweep", 0)
	holds("default", user)
}

func TestASweepLeavesNoTraceOfAnErasedTenant(t *testing.T) {
	sh := newFolderShell(t)
	sh.attach(1, "--tenant", "ada")
	sh.ok("text", "spill", "--tenant", "ada")
	stays := sh.attach(2)
	sh.expect("erase --tenant ada --all --yes", 0)
	sh.age(31)
	sh.expect("sweep", 0, "markers:")
	sh.expect("open "+stays, 0)
	if left, _ := filepath.Glob("store/v1/*/ada"); len(left) > 0 {
		t.Errorf("%q is left", left)
	}
}

// refusingDeletes returns a proxy that denies deleting keys with part in them,
// and has MinIO backdate attachments by a week.
func refusingDeletes(t *testing.T, s *testserver.Server, part string) *testserver.Server {
	forward := &httputil.ReverseProxy{Transport: s.Transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(s.Endpoint, "://")
		if r.In.Method == http.MethodPut && !strings.Contains(r.In.URL.Path, ".") {
			r.Out.Header.Set("X-Minio-Source-Mtime", time.Now().AddDate(0, 0, -7).Format(time.RFC3339))
		}
	}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, part) {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return testserver.At(t, front.URL)
}

func TestSweepCommandNamesWhatItCouldNotDelete(t *testing.T) {
	s := testserver.MinIO(t)
	front := refusingDeletes(t, s, "/stuck/")
	front.Setenv(t)
	sh := newFolderShell(t)
	t.Setenv("PANNIER_STORE", front.URL("minio", s.Bucket(t)))
	stuck, free := sh.attach(1, "--tenant", "stuck"), sh.attach(1)
	sh.expect("retention set --days 1 --yes", 0)
	sh.expect("sweep", 1, "failed  v1/attachments/stuck/", "attachments: 1 object", "pannier: STORE_DENIED: 1 of the expired objects")
	sh.expect("open "+free, 1, "ATTACHMENT_NOT_FOUND")
	sh.expect("erase --tenant stuck --json sha256:"+strings.Repeat("0", 64)+" "+stuck, 1,
		`"objects":0,"bytes":0}]`, `"failures":[{"item":"`+stuck+`","code":"STORE_DENIED"`)
}
