//go:build linux

package faults_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/internal/testing/testserver"
	"github.com/pannier/pannier/lifecycle"
	"github.com/pannier/pannier/store/fs"
)

func diskFleet(t *testing.T, dir string) *fleet {
	direct, err := fs.New(dir)
	must(t, err)
	return newFleet(t, direct, func(key string, data []byte, written time.Time) {
		temp, name := filepath.Join(dir, "planted"), filepath.Join(dir, key)
		must(t, os.WriteFile(temp, data, 0o600))
		must(t, os.Chtimes(temp, written, written))
		// A sweeper may remove the folder again while it is empty.
		err := os.ErrNotExist
		for try := 0; try < 100 && errors.Is(err, os.ErrNotExist); try++ {
			_ = os.MkdirAll(filepath.Dir(name), 0o700)
			err = os.Rename(temp, name)
		}
		must(t, err)
	})
}

func startOnDisk(t *testing.T, dir string) *fleet {
	f, s := diskFleet(t, dir), site{Backend: "fs", Place: dir}
	f.start(s, s)
	return f
}

func TestFleetOnDisk(t *testing.T) {
	testserver.Slow(t, "it runs a fleet of processes")
	dir := t.TempDir()
	f := startOnDisk(t, dir)
	f.run(plan{calls: 200, kills: true})

	// Make sure of at least one temp file, by killing writers on sight of theirs.
	temp := filepath.Join(dir, ".tmp")
	for start := time.Now(); len(files(t, temp)) == 0; {
		writer := f.spawn(nodeConfig{Site: site{Backend: "fs", Place: dir}})
		for len(files(t, temp)) == 0 {
			if time.Since(start) > 3*time.Minute {
				t.Fatal("no writer could be killed with a temp file")
			}
		}
		writer.kill()
	}
	abandoned := len(files(t, temp))
	f.check()
	if left := len(files(t, temp)); left != abandoned {
		t.Errorf("a sweep left %d of %d temp files that could still be in use", left, abandoned)
	}

	for _, file := range files(t, temp) {
		name := filepath.Join(temp, file.Name())
		must(t, os.Chtimes(name, time.Time{}, time.Now().Add(-25*time.Hour)))
	}
	n, err := newNode(f.direct, nil)
	must(t, err)
	summary, err := n.lifecycle.Sweep(t.Context(), lifecycle.SweepOptions{})
	must(t, err)
	if left := len(files(t, temp)); left > 0 || int(summary.TempFiles) != abandoned {
		t.Errorf("of %d old temp files, a sweep counted %d and left %d", abandoned, summary.TempFiles, left)
	}
	t.Logf("swept %d temp files", summary.TempFiles)
}

// ownDiskVariable marks a process that has a mount namespace to itself.
const ownDiskVariable = "PANNIER_FAULT_OWN_DISK"

const roomyDisk = "size=4g"

// onOwnDisk runs the test again in a child with a mount namespace of its own,
// and there calls test with a new tmpfs.
func onOwnDisk(t *testing.T, test func(dir string)) {
	const cannotMount = 3
	if dir := os.Getenv(ownDiskVariable); dir != "" {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, roomyDisk); err != nil {
			fmt.Println(err)
			os.Exit(cannotMount)
		}
		test(dir)
		return
	}
	child := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), ownDiskVariable+"="+t.TempDir())
	child.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	output, err := child.CombinedOutput()
	if child.ProcessState == nil || child.ProcessState.ExitCode() == cannotMount {
		testserver.Skip(t, fmt.Sprintf("mounting a tmpfs needs root: %v %s", err, output))
	}
	t.Logf("%s", output)
	must(t, err)
}

// spoilDisk remounts the disk until a write has failed with code and some reads
// have then succeeded.
func (f *fleet) spoilDisk(dir string, code errcode.Code, remount func() error) {
	f.outage(code, func() {
		f.await(func() []string {
			if err := remount(); err != nil {
				return []string{"a remount: " + err.Error()}
			}
			return nil
		})
		start := time.Now()
		f.await(func() []string {
			records := f.journal.all()
			failed := slices.IndexFunc(records, func(r record) bool { return r.Kind == write && r.Code == code && r.Start.After(start) })
			if failed < 0 || count(records[failed:], func(r record) bool { return r.Kind == read && r.succeeded() }) < 10 {
				return []string{"a write that fails with " + string(code) + ", and reads after it"}
			}
			return nil
		})
		must(f.t, syscall.Mount("", dir, "", syscall.MS_REMOUNT, roomyDisk))
		// A new call may still join one that met the trouble, and share its error.
		mended := time.Now()
		f.await(func() (busy []string) {
			records := f.journal.all()
			for _, p := range f.nodes {
				early := func(r record) bool { return r.Pid == p.cmd.Process.Pid && r.Start.Before(mended) }
				if ended := count(records, func(r record) bool { return early(r) && !r.End.IsZero() }); count(records, early) > 2*ended {
					busy = append(busy, fmt.Sprint("the calls of process ", p.cmd.Process.Pid))
				}
			}
			return busy
		})
	})
}

func (f *fleet) checkThatReadsWorked() {
	for _, r := range f.journal.all() {
		if (r.Kind == read || r.Kind == page) && (r.Code == errcode.StoreUnavailable || r.Code == errcode.StoreDenied) {
			f.t.Errorf("a read failed: %s", r.Error)
		}
	}
}

// shrink leaves a tmpfs only so many free blocks.
func shrink(dir string, free uint64) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return err
	}
	return syscall.Mount("", dir, "", syscall.MS_REMOUNT, fmt.Sprint("nr_blocks=", disk.Blocks-disk.Bfree+free))
}

// No node is killed here, so a temp file can only be a failed write's leak.
func TestFleetOnFullDisk(t *testing.T) {
	testserver.Slow(t, "it runs a fleet of processes")
	onOwnDisk(t, func(dir string) {
		f := startOnDisk(t, dir)
		f.run(plan{calls: 100, trouble: func() {
			f.spoilDisk(dir, errcode.StoreUnavailable, func() error { return shrink(dir, 8) })
		}})
		if left := files(t, filepath.Join(dir, ".tmp")); len(left) > 0 {
			t.Errorf("%d temp files were left", len(left))
		}
		f.checkThatReadsWorked()
		f.check()
	})
}

func TestFleetOnReadOnlyDisk(t *testing.T) {
	testserver.Slow(t, "it runs a fleet of processes")
	onOwnDisk(t, func(dir string) {
		f := startOnDisk(t, dir)
		f.run(plan{calls: 100, kills: true, trouble: func() {
			f.spoilDisk(dir, errcode.StoreDenied, func() error {
				return syscall.Mount("", dir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "")
			})
		}})
		f.checkThatReadsWorked()
		f.check()
	})
}

// Markers take no blocks, so a sweep can make room where nothing can be stored.
func TestSweepFreesAFullDisk(t *testing.T) {
	onOwnDisk(t, func(dir string) {
		f := diskFleet(t, dir)
		expired, fresh := newItem(1, false), newItem(2, false)
		f.backdate(expired.baseKey(), make([]byte, 1<<20), time.Now().Add(-2*maxAge))
		must(t, shrink(dir, 0))
		n, err := newNode(f.direct, nil)
		must(t, err)
		if err := n.write(t.Context(), fresh); !errors.Is(err, errcode.StoreUnavailable) {
			t.Fatalf("a write to the full disk: %v", err)
		}
		_, err = n.lifecycle.Sweep(t.Context(), lifecycle.SweepOptions{})
		must(t, err)
		must(t, n.write(t.Context(), fresh))
	})
}
