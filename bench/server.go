package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pannier/pannier/internal/testing/testserver"
)

// startServer starts a MinIO on a folder that the caller knows.
func startServer(t testing.TB, data string) *testserver.Server {
	address, home := "127.0.0.1:"+testserver.FreePorts(t, 1)[0], t.TempDir()
	server := testserver.At(t, "http://"+address)
	cmd := exec.Command(testserver.Need(t, "minio"), "server", "--quiet", "--address", address, data)
	cmd.Env = []string{"HOME=" + home}
	for name, value := range testserver.MinIOEnv() {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	testserver.Start(t, cmd, server.Ready)
	return server
}

// fill gives a new bucket n small objects. To PUT 100,000 takes minutes, so
// one is PUT, and the file that MinIO keeps it in is copied to the other keys.
// A listing then shows that MinIO has them all.
func (b *bench) fill(bucket string, n int, key func(int) string) {
	b.must(sdkClient{b.admin, bucket}.put(b.ctx, object{key(0), []byte("filler")}))
	const file = "xl.meta"
	stored, err := os.ReadFile(filepath.Join(b.data, bucket, key(0), file))
	b.must(err)
	for i := 1; i < n; i++ {
		folder := filepath.Join(b.data, bucket, key(i))
		b.must(os.MkdirAll(folder, 0o700))
		b.must(os.WriteFile(filepath.Join(folder, file), stored, 0o600))
	}
	listed := 0
	for _, err := range b.server.Backend(b.t, bucket).List(b.ctx, "v1/") {
		b.must(err)
		listed++
	}
	if listed != n {
		b.t.Fatalf("MinIO lists %d of the %d objects put in its folder", listed, n)
	}
}
