package integration_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pannier/pannier/attachment"
	"github.com/pannier/pannier/internal/testing/testimage"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/spill"
)

// mainJob puts an image and a real build log in with one process and takes them
// out with another, which uses the other S3 client.
func mainJob(t *testing.T, s *testserver.Server) {
	bucket := s.Bucket(t)
	node := func(scheme string, stdin []byte, args ...string) []byte {
		t.Helper()
		cmd := exec.Command(program(t), append([]string{"--store", s.URL(scheme, bucket+"/agents")}, args...)...)
		var stderr strings.Builder
		cmd.Env, cmd.Stdin, cmd.Stderr = append(s.Env(), "HOME="+t.TempDir(), "PANNIER_JSON=1"), bytes.NewReader(stdin), &stderr
		out, err := cmd.Output()
		if err != nil || stderr.Len() > 0 {
			t.Fatalf("%q: %v\n%s", args, err, &stderr)
		}
		return out
	}

	image, file := testimage.PNG(1280, 720, 1), filepath.Join(t.TempDir(), "shot.png")
	must(t, os.WriteFile(file, image, 0o600))
	var attached []struct{ Ref attachment.Ref }
	must(t, json.Unmarshal(node("s3", nil, "attach", file), &attached))
	if !bytes.Equal(node("minio", nil, "open", string(attached[0].Ref.ID)), image) {
		t.Error("the image came out changed")
	}

	log, err := exec.Command("go", "build", "-n", "-a", "net/http").CombinedOutput()
	must(t, err)
	var saved spill.Ref
	must(t, json.Unmarshal(node("minio", log, "spill", "--ns", "build"), &saved))
	if !bytes.Equal(node("s3", nil, "cat", "--as", "fork,build", string(saved.Locator)), log) {
		t.Error("the log came out changed")
	}
}
