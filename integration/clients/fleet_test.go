package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
)

const secret = "the-secret-of-the-clients-test-fleet"

// A fleet is two replicas of the service over one bucket, and the stand-in model.
type fleet struct {
	program  string // the pannier command
	minio    *testserver.Server
	storeEnv []string  // what the command needs to reach the bucket
	replicas [2]string // their URLs
	model    string    // its URL, without /v1
}

func newFleet(t testing.TB) fleet {
	testserver.Slow(t, "it starts MinIO, two replicas and an interpreter")
	minio := testserver.MinIO(t)
	f := fleet{minio: minio, program: testserver.Build(t, "cmd/pannier"), storeEnv: append(minio.Env(), "PANNIER_STORE="+minio.URL("s3", minio.Bucket(t)))}
	f.replicas = [2]string{f.newReplica(t), f.newReplica(t)}
	port := testserver.FreePorts(t, 1)[0]
	f.model = testserver.Listen(t, exec.Command(testserver.Build(t, "examples/model"), "-port", port), port)
	return f
}

// newReplica starts another replica, and returns its URL.
func (f fleet) newReplica(t testing.TB) string {
	port := testserver.FreePorts(t, 1)[0]
	cmd := exec.Command(f.program, "serve", "--listen", "127.0.0.1:"+port)
	cmd.Env = append([]string{"PANNIER_SECRET=" + secret}, f.storeEnv...)
	return testserver.Listen(t, cmd, port)
}

// env returns a client's whole environment. It names the first replica, puts
// pannier on the PATH, and points the vendors' SDKs at the stand-in model.
func (f fleet) env(t testing.TB) []string {
	return []string{
		"PATH=" + filepath.Dir(f.program) + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + t.TempDir(),
		"PANNIER_URL=" + f.replicas[0], "PANNIER_SECRET=" + secret,
		"ANTHROPIC_BASE_URL=" + f.model, "ANTHROPIC_API_KEY=unused",
		"OPENAI_BASE_URL=" + f.model + "/v1", "OPENAI_API_KEY=unused",
		"LANGSMITH_TRACING=false", "DO_NOT_TRACK=1", "AWS_EC2_METADATA_DISABLED=true",
	}
}

// run returns what a command prints on stdout, and fails the test if the command fails.
func run(t testing.TB, dir string, env []string, command ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

// inRepo returns the absolute form of a path that starts at the repository's root.
func inRepo(t testing.TB, path string) string {
	abs, err := filepath.Abs(filepath.Join("..", "..", path))
	check(t, err)
	return abs
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
