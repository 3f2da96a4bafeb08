package rollout

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/store"
)

const (
	firstRelease = "877c675ff45ef0c4339d3808bb95e126690404a5"
	lastRelease  = "2ad6cd256e072e88218461b4a1e8f566a317944f"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildRelease compiles the command as it was at a commit.
func buildRelease(t *testing.T, commit string) string {
	if exec.Command("git", "cat-file", "-e", commit).Run() != nil {
		testserver.Skip(t, "the repository's history does not reach back to "+commit)
	}
	dir := t.TempDir()
	archive := filepath.Join(dir, "source.tar")
	for _, args := range [][]string{
		{"git", "-C", "../..", "archive", "-o", archive, commit},
		{"tar", "-C", dir, "-xf", archive},
		{"go", "-C", dir, "build", "-o", "pannier", "./cmd/pannier"},
	} {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, out)
		}
	}
	return filepath.Join(dir, "pannier")
}

// A bucket is one test's store.
type bucket struct {
	t      *testing.T
	server *testserver.Server
	name   string
}

// age makes every object older.
func (b bucket) age(days int) {
	ctx, backend := b.t.Context(), b.server.Backend(b.t, b.name)
	var objects []store.Info
	for info, err := range backend.List(ctx, "") {
		must(b.t, err)
		objects = append(objects, info)
	}
	for _, info := range objects {
		body, _, err := backend.Get(ctx, info.Key, store.Range{})
		must(b.t, err)
		data, err := io.ReadAll(body)
		must(b.t, err)
		must(b.t, body.Close())
		must(b.t, backend.Delete(ctx, info.Key))
		written := info.Modified.UTC().AddDate(0, 0, -days).Format(time.RFC3339)
		_, err = b.server.Client().PutObject(ctx, &awss3.PutObjectInput{Bucket: &b.name, Key: &info.Key, Body: bytes.NewReader(data)},
			awss3.WithAPIOptions(smithyhttp.SetHeaderValue("X-Minio-Source-Mtime", written)))
		must(b.t, err)
	}
}

// A node is one build of the command, on a bucket.
type node struct {
	bucket
	program string
}

func (n node) try(stdin string, args ...string) (string, error) {
	cmd := exec.Command(n.program, args...)
	var stderr strings.Builder
	cmd.Env = append(n.server.Env(), "HOME="+n.t.TempDir(), "PANNIER_STORE="+n.server.URL("s3", n.name))
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%q: %w: %s", args, err, &stderr)
	}
	return string(out), err
}

func (n node) run(stdin string, args ...string) string {
	n.t.Helper()
	out, err := n.try(stdin, args...)
	must(n.t, err)
	return out
}

// A turn is a screenshot and a long result, and what a log holds of them.
type turn struct {
	image, output    string
	log, id, locator string
}

func newTurn(seed uint64) turn {
	return turn{image: string(testimage.PNG(20, 10, seed)), output: strings.Repeat(fmt.Sprintln("a line of log", seed), 10_000)}
}

func (n node) stow(ns string, seed uint64) turn {
	u := newTurn(seed)
	u.log = n.run(fmt.Sprintf(`[{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":%q},`+
		`{"type":"image","source":{"type":"base64","media_type":"image/png","data":%q}}]}]`, u.output, u.encoded()), "stow", "--ns", ns)
	u.id = "sha256:" + regexp.MustCompile(`attachment://sha256/(\w+)`).FindStringSubmatch(u.log)[1]
	u.locator = locatorIn(u.log)
	return u
}

func (u turn) encoded() string { return base64.StdEncoding.EncodeToString([]byte(u.image)) }

func locatorIn(text string) string { return regexp.MustCompile(`spill://\w+/\w+`).FindString(text) }

// wantWhole uses a turn as its session does, and fails unless all of it is there.
func (n node) wantWhole(ns string, u turn) {
	n.t.Helper()
	if !strings.Contains(n.run(u.log, "restore", "--as", ns), u.encoded()) || n.run("", "cat", "--as", ns, u.locator) != u.output {
		n.t.Errorf("%s restores other bytes for %s", n.program, ns)
	}
}

func (n node) wantGone(id string) {
	n.t.Helper()
	if _, err := n.try("", "open", id); err == nil || !strings.Contains(err.Error(), "ATTACHMENT_NOT_FOUND") {
		n.t.Errorf("%s opens %s: %v", n.program, id, err)
	}
}
