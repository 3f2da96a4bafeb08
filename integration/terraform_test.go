package integration_test

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/pannier/pannier/internal/storage/layout"
	"github.com/pannier/pannier/internal/testing/testserver"
)

// A tofu runs OpenTofu on a copy of terraform/, with the AWS provider that is
// installed beside it and with one endpoint for every service.
type tofu struct {
	t                *testing.T
	program, plugins string
	module, example  string
	env              []string
}

const tofuOverride = `provider "aws" {
  s3_use_path_style           = true
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  max_retries                 = 2
}
`

func newTofu(t *testing.T, s *testserver.Server) *tofu {
	f := &tofu{t: t, program: testserver.Need(t, "tofu"), plugins: t.TempDir(), module: t.TempDir()}
	f.example = filepath.Join(f.module, "example")
	must(t, os.CopyFS(f.module, os.DirFS("../terraform")))
	must(t, os.WriteFile(filepath.Join(f.example, "test_override.tf"), []byte(tofuOverride), 0o600))

	// The package files the provider under Terraform's registry name, and OpenTofu looks under its own.
	installed := filepath.Join(filepath.Dir(f.program), "..", "plugins", "registry.terraform.io")
	builds, err := filepath.Glob(filepath.Join(installed, "hashicorp", "aws", "*", "*"))
	must(t, err)
	if len(builds) == 0 {
		testserver.Skip(t, "the AWS provider is not installed beside tofu")
	}
	link := filepath.Join(f.plugins, "registry.opentofu.org", strings.TrimPrefix(builds[0], installed))
	must(t, os.MkdirAll(filepath.Dir(link), 0o700))
	must(t, os.Symlink(builds[0], link))

	f.env = append(s.Env(), "AWS_ENDPOINT_URL="+s.Endpoint, "HOME="+t.TempDir(), "TF_CLI_CONFIG_FILE="+os.DevNull,
		"CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "TF_VAR_bucket="+tofuBucket, "TF_VAR_region=us-east-1")
	return f
}

const tofuBucket = "agents"

func (f *tofu) try(dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(f.t.Context(), f.program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, f.env, &stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it ends the provider too
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("tofu %s: %w\n%s%s", args[0], err, &stderr, out[max(0, len(out)-4000):])
	}
	return out, nil
}

func (f *tofu) run(dir string, args ...string) []byte {
	f.t.Helper()
	out, err := f.try(dir, args...)
	must(f.t, err)
	return out
}

// init installs from the plugin folder only, and so asks no registry.
func (f *tofu) init(dir string) { f.run(dir, "init", "-plugin-dir="+f.plugins) }

// idleServer fails the test if it gets a request.
func idleServer(t *testing.T) *testserver.Server {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request: %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusBadRequest)
	}))
	t.Cleanup(s.Close)
	return testserver.At(t, s.URL)
}

func TestTerraformChecks(t *testing.T) {
	testserver.Slow(t, "it runs OpenTofu")
	t.Parallel()
	f := newTofu(t, idleServer(t))
	f.run(f.module, "fmt", "-check", "-recursive")
	f.init(f.module)
	f.run(f.module, "validate")
	if out := f.run(f.module, "test"); !regexp.MustCompile(`\b[1-9]\d* passed, 0 failed`).Match(out) {
		t.Errorf("tofu test ran nothing:\n%s", out)
	}
}

// A bucketGuard holds and enforces the bucket policy in front of moto, which
// applies a Deny to every object whatever its condition says.
type bucketGuard struct {
	t      *testing.T
	mu     sync.Mutex
	policy []byte
}

func (g *bucketGuard) handle(w http.ResponseWriter, r *http.Request) (answered bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch isPolicy := r.URL.Query().Has("policy"); {
	case isPolicy && r.Method == http.MethodPut:
		g.policy, _ = io.ReadAll(r.Body)
		w.WriteHeader(http.StatusNoContent)
	case g.policy == nil:
		return false
	case isPolicy:
		_, _ = w.Write(g.policy)
	case g.denies(r):
		replyError(w, http.StatusForbidden, "AccessDenied")
	default:
		return false
	}
	return true
}

func (g *bucketGuard) denies(r *http.Request) bool {
	var document struct {
		Statement []struct {
			Effect, Principal, Action string
			Resource                  []string
			Condition                 map[string]map[string]string
		}
	}
	if err := json.Unmarshal(g.policy, &document); err != nil {
		g.t.Error(err)
	}
	isPut := r.Method == http.MethodPut
	facts := map[string]bool{
		"Bool aws:SecureTransport":        r.TLS != nil,
		"Bool s3:ObjectCreationOperation": isPut && !r.URL.Query().Has("partNumber"),
		"Null s3:if-none-match":           r.Header.Get("If-None-Match") == "",
	}
	arn := "arn:aws:s3:::" + strings.TrimPrefix(r.URL.Path, "/")
	for _, s := range document.Statement {
		applies := s.Effect == "Deny" && s.Principal == "*" && (s.Action == "s3:*" || s.Action == "s3:PutObject" && isPut) &&
			slices.ContainsFunc(s.Resource, func(pattern string) bool {
				prefix, wild := strings.CutSuffix(pattern, "*")
				return arn == pattern || wild && strings.HasPrefix(arn, prefix)
			})
		for operator, conditions := range s.Condition {
			for key, want := range conditions {
				fact, known := facts[operator+" "+key]
				if !known {
					g.t.Errorf("the guard does not know the condition %s %s", operator, key)
				}
				applies = applies && fmt.Sprint(fact) == want
			}
		}
		if applies {
			return true
		}
	}
	return false
}

// startGuardedMoto returns one moto, over TLS and without.
func startGuardedMoto(t *testing.T) (secure, plain *testserver.Server) {
	port := testserver.FreePorts(t, 1)[0]
	moto := testserver.At(t, "http://127.0.0.1:"+port)
	cmd := exec.Command(testserver.Need(t, "moto_server"), "-H", "127.0.0.1", "-p", port)
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true", "HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	testserver.Start(t, cmd, moto.Ready)

	handler := intercept(t, moto, (&bucketGuard{t: t}).handle)
	withTLS, withoutTLS := httptest.NewTLSServer(handler), httptest.NewServer(handler)
	t.Cleanup(withTLS.Close)
	t.Cleanup(withoutTLS.Close)
	secure = testserver.At(t, withTLS.URL)
	secure.Transport.TLSClientConfig = withTLS.Client().Transport.(*http.Transport).TLSClientConfig
	secure.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(secure.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: withTLS.Certificate().Raw}), 0o600))
	return secure, testserver.At(t, withoutTLS.URL)
}

func TestTerraformAppliedToMoto(t *testing.T) {
	testserver.Slow(t, "it runs OpenTofu and moto")
	secure, plain := startGuardedMoto(t)
	f := newTofu(t, secure)
	f.init(f.example)
	// The provider waits a minute for the lifecycle rules, while other tests run.
	applied := make(chan error, 1)
	go func() {
		_, err := f.try(f.example, "apply", "-auto-approve")
		applied <- err
	}()
	t.Parallel()
	must(t, <-applied)

	url := string(f.run(f.example, "output", "-raw", "store_url"))
	node := operator{t, append(secure.Env(), "AWS_ENDPOINT_URL="+secure.Endpoint, "PANNIER_STORE="+url)}
	node.putIn().takeOut(node)
	node.ok("verify")
	for _, finding := range node.doctor(0) {
		if (finding.Status == "ok") == (finding.Check == "checksums") { // moto checks no digest
			t.Errorf("doctor: %+v", finding)
		}
		if finding.Check == "policy" && finding.Detail != "attachments are kept for 90 days, and spills for 14 days" {
			t.Errorf("doctor: %+v", finding)
		}
	}
	node.doctor(0, "--role", "sweeper") // markers pass the bucket policy
	node.ok("sweep")

	_, err := secure.Client().PutObject(t.Context(), &awss3.PutObjectInput{
		Bucket: aws.String(tofuBucket), Key: aws.String(layout.Tenant("default").Attachment(layout.Digest{})),
	})
	if err == nil || !strings.Contains(err.Error(), "AccessDenied") {
		t.Errorf("a write without If-None-Match: %v", err)
	}
	node.denied("verify", "--store", plain.URL("s3", tofuBucket))

	// The command's rules and policy are the module's, so there is no drift.
	node.ok("retention", "set", "--days", "90", "--spill-days", "14", "--bucket-rules")
	if shown := node.ok("retention", "show", "--tenant", "free-1"); bytes.Count(shown, []byte(`"matches"`)) != 2 || !bytes.Contains(shown, []byte(`"spillDays":3}`)) {
		t.Errorf("for a prefix: %s", shown)
	}
	f.run(f.example, "plan", "-detailed-exitcode")
}
