package integration_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/spill"
	"github.com/pannier/pannier/store"
)

var built struct {
	sync.Mutex
	dir string
}

func TestMain(m *testing.M) {
	m.Run()
	os.RemoveAll(built.dir)
}

// program returns the command, which is built once for all tests.
func program(t *testing.T) string {
	built.Lock()
	defer built.Unlock()
	if built.dir == "" {
		dir, err := os.MkdirTemp("", "pannier-test-")
		must(t, err)
		must(t, os.Rename(testserver.Build(t, "cmd/pannier"), filepath.Join(dir, "pannier")))
		built.dir = dir
	}
	return filepath.Join(built.dir, "pannier")
}

// An operator runs the built command with an environment that names a store.
type operator struct {
	t   *testing.T
	env []string
}

func (o operator) with(env ...string) operator {
	o.env = slices.Concat(o.env, env)
	return o
}

func (o operator) run(stdin []byte, args ...string) (stdout []byte, stderr string, status int) {
	o.t.Helper()
	cmd := exec.Command(program(o.t), args...)
	var errOut strings.Builder
	cmd.Env, cmd.Stdin, cmd.Stderr = o.with("PANNIER_JSON=1").env, bytes.NewReader(stdin), &errOut
	out, err := cmd.Output()
	if cmd.ProcessState == nil {
		o.t.Fatal(err)
	}
	return out, errOut.String(), cmd.ProcessState.ExitCode()
}

func (o operator) exits(want int, stdin []byte, args ...string) []byte {
	o.t.Helper()
	out, stderr, status := o.run(stdin, args...)
	if status != want {
		o.t.Fatalf("%q: status %d, want %d\n%.4000s%s", args, status, want, out, stderr)
	}
	return out
}

func (o operator) ok(args ...string) []byte {
	o.t.Helper()
	return o.exits(0, nil, args...)
}

func (o operator) fails(code string, args ...string) {
	o.t.Helper()
	if _, stderr, status := o.run(nil, args...); status != 1 || !strings.Contains(stderr, code) {
		o.t.Errorf("%q: status %d, want %s\n%s", args, status, code, stderr)
	}
}

func (o operator) denied(args ...string) {
	o.t.Helper()
	o.fails("STORE_DENIED", args...)
}

func (o operator) doctor(status int, args ...string) (findings []finding) {
	o.t.Helper()
	must(o.t, json.Unmarshal(o.exits(status, nil, append([]string{"doctor"}, args...)...), &findings))
	return findings
}

type finding struct{ Check, Status, Detail, Fix string }

type verifyReport struct {
	Problems []struct{ Status, ID string }
	Summary  struct {
		Sound                             store.Tally
		Damaged, Lost, Unchecked, Foreign int
		Complete                          bool
	}
}

func (o operator) verify(status int) (report verifyReport) {
	o.t.Helper()
	must(o.t, json.Unmarshal(o.exits(status, nil, "verify"), &report))
	return report
}

// A storedPair is an image and a log of several chunks.
type storedPair struct {
	id, locator string
	image, log  []byte
}

func (o operator) putIn() storedPair {
	o.t.Helper()
	p := storedPair{image: testimage.PNG(640, 360, 1)}
	for len(p.log) < 600<<10 {
		p.log = append(p.log, "compiling "+rand.Text()+"\n"...)
	}
	file := filepath.Join(o.t.TempDir(), "shot.png")
	must(o.t, os.WriteFile(file, p.image, 0o600))
	var attached []struct{ Ref attachment.Ref }
	must(o.t, json.Unmarshal(o.ok("attach", file), &attached))
	var saved spill.Ref
	must(o.t, json.Unmarshal(o.exits(0, p.log, "spill", "--ns", "build"), &saved))
	p.id, p.locator = string(attached[0].Ref.ID), string(saved.Locator)
	return p
}

func (p storedPair) takeOut(o operator) {
	o.t.Helper()
	if !bytes.Equal(o.ok("open", p.id), p.image) || !bytes.Equal(o.ok("cat", p.locator), p.log) {
		o.t.Error("the image or the log came out changed")
	}
}

// runMC runs MinIO's client, which knows s as "server" and no other.
func runMC(t *testing.T, s *testserver.Server, args ...string) {
	t.Helper()
	home := t.TempDir()
	must(t, os.WriteFile(filepath.Join(home, "config.json"), []byte(`{"version":"10","aliases":{}}`), 0o600))
	cmd := exec.Command(testserver.Need(t, "mc"), args...)
	cmd.Env = []string{
		"HOME=" + home, "MC_CONFIG_DIR=" + home, "MC_UPDATE=off", "PATH=" + os.Getenv("PATH"),
		"MC_HOST_server=" + strings.Replace(s.Endpoint, "://", "://"+testserver.AccessKey+":"+testserver.SecretKey+"@", 1),
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("mc %q: %v\n%s", args, err, out)
	}
}

// The commands are those of docs/operations.md.
func TestMirrorMovesAStore(t *testing.T) {
	testserver.Slow(t, "it builds the command and runs it some thirty times")
	t.Parallel()
	s := testserver.MinIO(t)
	bucket, dir := s.Bucket(t), t.TempDir()
	onDisk := operator{t, append(s.Env(), "PANNIER_STORE="+dir)}
	inBucket := onDisk.with("PANNIER_STORE=" + s.URL("s3", bucket+"/agents"))
	const acme = "PANNIER_TENANT=acme"

	onDisk.ok("retention", "set", "--days", "45")
	first, second := onDisk.putIn(), onDisk.with(acme).putIn()
	// One attachment lives on as a copy only, beside a marker; and a write was interrupted.
	digits := strings.TrimPrefix(first.id, "sha256:")
	key := "v1/attachments/default/" + digits[:2] + "/" + digits
	must(t, os.Rename(filepath.Join(dir, key), filepath.Join(dir, key+".0123")))
	must(t, os.WriteFile(filepath.Join(dir, key+".gone-4567"), nil, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, ".tmp", "half"), []byte("half"), 0o600))

	lastWeek := time.Now().AddDate(0, 0, -7)
	must(t, os.Chtimes(filepath.Join(dir, key+".0123"), lastWeek, lastWeek))
	// Under a policy that has only just been set, the next write would renew that copy.
	must(t, os.Chtimes(filepath.Join(dir, "v1", "policy.json"), lastWeek, lastWeek))

	// The first pass is as for a bucket that the Terraform module made.
	front := httptest.NewServer(intercept(t, s, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPut && (r.Header.Get("If-None-Match") != "" || strings.HasSuffix(r.URL.Path, "policy.json")) {
			t.Errorf("mc does not write as the docs say: %s %v", r.URL, r.Header)
		}
		return false
	}))
	defer front.Close()
	runMC(t, testserver.At(t, front.URL), "mirror", "--exclude", "policy.json", dir+"/v1", "server/"+bucket+"/agents/v1")
	if info, err := s.Backend(t, bucket).Stat(t.Context(), "agents/"+key+".0123"); err != nil || time.Since(info.Modified) > time.Hour {
		t.Errorf("the age did not start again: %+v, %v", info, err)
	}
	late := onDisk.putIn()
	onDisk.with(acme).ok("erase", second.id)
	runMC(t, s, "mirror", "--overwrite", "--remove", dir+"/v1", "server/"+bucket+"/agents/v1")

	source := onDisk.verify(0).Summary
	if moved := inBucket.verify(0).Summary; moved != source || moved.Sound.Objects != 4 {
		t.Errorf("verify found %+v on disk and %+v in the bucket", source, moved)
	}
	first.takeOut(inBucket)
	inBucket.with(acme).fails("ATTACHMENT_NOT_FOUND", "open", second.id)
	inBucket.with(acme).ok("cat", second.locator)
	late.takeOut(inBucket)
	if shown := inBucket.ok("retention", "show"); !bytes.Contains(shown, []byte(`"attachmentDays":45`)) {
		t.Errorf("the policy did not move: %s", shown)
	}

	back := t.TempDir()
	runMC(t, s, "mirror", "server/"+bucket+"/agents/v1", back+"/v1")
	if returned := onDisk.with("PANNIER_STORE=" + back).verify(0).Summary; returned != source {
		t.Errorf("verify found %+v after the way back, want %+v", returned, source)
	}

	_, err := s.Client().PutObject(t.Context(), &awss3.PutObjectInput{
		Bucket: &bucket, Key: aws.String("agents/" + key + ".0123"), Body: bytes.NewReader(first.image[:100]),
	})
	must(t, err)
	if problems := inBucket.verify(1).Problems; len(problems) != 1 || problems[0].ID != first.id || problems[0].Status != "lost" {
		t.Errorf("after a cut transfer verify found %+v", problems)
	}
}
