// Package testserver starts real S3 servers and other programs for tests, on
// loopback only, and stops them when the test ends. It may import store/s3 and
// the packages below it. Only tests and benchmarks import it.
package testserver

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// Skip skips a test that cannot run on this machine. In CI it fails it instead.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Slow skips a test under `go test -short`, in CI too. The reason names what
// takes the time, such as "it starts SeaweedFS".
func Slow(t testing.TB, reason string) {
	t.Helper()
	if testing.Short() {
		t.Skip("not run with -short: " + reason)
	}
}

// Need returns the path of a program, or calls [Skip].
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Skip(t, program+" is not installed")
	}
	return path
}

// Build compiles one of the module's commands, such as "cmd/pannier", and returns its path.
// It leaves out the debugger's tables, which take most of the linker's time.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), filepath.Base(pkg))
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", path, "github.com/pannier/pannier/"+pkg).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	return path
}

// FreePorts returns n different loopback ports that were free a moment ago.
func FreePorts(t testing.TB, n int) []string {
	t.Helper()
	ports := make([]string, n)
	for i := range ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		ports[i] = strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// A Process is a program that a test started.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// Listen starts a server with [Start], and returns its URL once its port is open.
func Listen(t testing.TB, cmd *exec.Cmd, port string) string {
	t.Helper()
	Start(t, cmd, func() error {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return "http://127.0.0.1:" + port
}

// Start runs cmd until the test ends, and waits until ready returns nil.
func Start(t testing.TB, cmd *exec.Cmd, ready func() error) *Process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	endWithParent(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(p.Kill)

	giveUp := time.After(2 * time.Minute)
	for {
		err := ready()
		if err == nil {
			return p
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-p.exited:
		case <-giveUp:
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not get ready: %v\n%s", cmd.Path, err, output)
	}
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Kill ends the process with SIGKILL and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}
