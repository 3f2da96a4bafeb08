package fs

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

// Linux refuses to sync /proc in the way that some SMB and VirtualBox mounts refuse any folder.
func TestFolderThatCannotBeSyncedIsNoFailure(t *testing.T) {
	dir, err := os.Open("/proc")
	if err != nil {
		t.Fatal(err)
	}
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) {
		t.Fatalf("syncing /proc: %v", err)
	}
	if err := syncDir(dir, nil); err != nil {
		t.Error(err)
	}
	if err := syncDir(dir, nil); err == nil {
		t.Error("the failure to sync a closed folder was dropped")
	}
}
