package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const garageConfig = `metadata_dir = "metadata"
data_dir = "data"
db_engine = "sqlite"
replication_factor = 1
rpc_bind_addr = %[1]q
rpc_public_addr = %[1]q
rpc_secret = %[2]q

[s3_api]
api_bind_addr = %[3]q
s3_region = "us-east-1"
`

// Garage starts a Garage cluster of one node. It calls [Slow].
func Garage(t testing.TB) *Server {
	t.Helper()
	Slow(t, "it starts Garage")
	program, dir, ports := Need(t, "garage"), t.TempDir(), FreePorts(t, 2)
	rpcAddress, s3Address := "127.0.0.1:"+ports[0], "127.0.0.1:"+ports[1]
	config := fmt.Sprintf(garageConfig, rpcAddress, SecretKey, s3Address)
	if err := os.WriteFile(filepath.Join(dir, "garage.toml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	garage := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, []string{"GARAGE_CONFIG_FILE=garage.toml", "RUST_LOG=error"}
		return cmd
	}
	administer := func(args ...string) string {
		out, err := garage(args...).CombinedOutput()
		if err != nil {
			t.Fatalf("garage %q: %v\n%s", args, err, out)
		}
		return string(out)
	}

	s := At(t, "http://"+s3Address)
	s.start = func() *Process { return Start(t, garage("server"), s.Ready) }
	// A new node serves no S3 request until it has a role in the cluster and knows the key.
	s.process = Start(t, garage("server"), func() error { return garage("status").Run() })
	node, _, _ := strings.Cut(administer("node", "id", "--quiet"), "@")
	administer("layout", "assign", "--zone", "test", "--capacity", "1G", node)
	administer("layout", "apply", "--version", "1")
	administer("key", "import", "--yes", AccessKey, SecretKey)
	administer("key", "allow", "--create-bucket", AccessKey)
	return s
}
