package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// SeaweedFS starts a SeaweedFS process with its S3 gateway. It calls [Slow].
func SeaweedFS(t testing.TB) *Server {
	t.Helper()
	Slow(t, "it starts SeaweedFS")
	program := Need(t, "weed")
	dir := t.TempDir()
	users := filepath.Join(dir, "users.json")
	config := fmt.Sprintf(`{"identities":[{"name":"admin","credentials":[{"accessKey":%q,"secretKey":%q}],
		"actions":["Admin","Read","Write","List","Tagging"]}]}`, AccessKey, SecretKey)
	if err := os.WriteFile(users, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"server", "-s3", "-dir=" + dir, "-s3.config=" + users, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-s3.port.iceberg=0", "-volume.max=200", "-master.volumeSizeLimitMB=256",
		"-volume.preStopSeconds=0",
	}
	ports := FreePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
	}
	s := At(t, "http://127.0.0.1:"+ports[0])
	s.start = func() *Process {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}
		return Start(t, cmd, s.Ready)
	}
	s.process = s.start()
	return s
}
