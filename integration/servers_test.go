package integration_test

import (
	"archive/tar"
	"bytes"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/storeurl"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// schemes name the two S3 backends.
var schemes = []string{"s3", "minio"}

func openURL(t testing.TB, url string) store.Backend {
	t.Helper()
	b, err := storeurl.Open(t.Context(), url)
	must(t, err)
	return b
}

// startMinIO starts MinIO in a container if DOCKER_HOST is set, and as a process
// otherwise or under -short.
func startMinIO(t *testing.T) *testserver.Server {
	t.Helper()
	if os.Getenv("DOCKER_HOST") == "" || testing.Short() {
		return testserver.MinIO(t)
	}
	// Nothing is pulled: the reaper's image is not needed, and MinIO's own are no longer published.
	t.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true")
	const port = "9000/tcp"
	c, err := testcontainers.Run(t.Context(), "",
		testcontainers.WithDockerfile(testcontainers.FromDockerfile{
			ContextArchive: minioBuildContext(t), Repo: "pannier-test-minio", Tag: "local", KeepImage: true,
		}),
		testcontainers.WithEnv(testserver.MinIOEnv()),
		testcontainers.WithExposedPorts(port),
		testcontainers.WithHostConfigModifier(func(h *container.HostConfig) {
			h.PortBindings = network.PortMap{network.MustParsePort(port): {{HostIP: netip.MustParseAddr("127.0.0.1")}}}
		}),
		testcontainers.WithWaitStrategy(wait.ForHTTP("/minio/health/cluster").WithPort(port).WithStartupTimeout(2*time.Minute)))
	testcontainers.CleanupContainer(t, c)
	must(t, err)
	mapped, err := c.MappedPort(t.Context(), port)
	must(t, err)
	t.Log("MinIO runs in container", c.GetContainerID()[:12])
	return testserver.At(t, "http://127.0.0.1:"+mapped.Port())
}

// minioBuildContext packs the installed minio, which is a static binary, as an image's only file.
func minioBuildContext(t *testing.T) *bytes.Reader {
	program, err := os.ReadFile(testserver.Need(t, "minio"))
	must(t, err)
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for name, data := range map[string][]byte{
		"minio":      program,
		"Dockerfile": []byte("FROM scratch\nCOPY minio /minio\nENV HOME=/\nENTRYPOINT [\"/minio\", \"server\", \"--quiet\", \"/data\"]\n"),
	} {
		must(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(data))}))
		_, err := w.Write(data)
		must(t, err)
	}
	must(t, w.Close())
	return bytes.NewReader(archive.Bytes())
}
