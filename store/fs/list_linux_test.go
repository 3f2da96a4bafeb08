package fs_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/fs"
)

func TestListGoesOnPastUnreadableFolders(t *testing.T) {
	// Root reads any folder, so this thread becomes another user. It ends with the test.
	runtime.LockOSThread()
	if os.Geteuid() == 0 {
		must(t, syscall.Setfsuid(65534))
	}
	dir, err := os.MkdirTemp("", "pannier-test-")
	must(t, err)
	defer os.RemoveAll(dir)
	b, err := fs.New(dir)
	must(t, err)
	for _, folder := range strings.Fields("a b c d e f") {
		must(t, b.Create(t.Context(), "v1/"+folder+"/object", store.Body{}))
	}
	for folder, mode := range map[string]os.FileMode{"b": 0, "e": 0o400} {
		must(t, os.Chmod(filepath.Join(dir, "v1", folder), mode))
		defer os.Chmod(filepath.Join(dir, "v1", folder), 0o700) //nolint:errcheck // it only lets the folder be removed
	}

	n, err := listError(t.Context(), b, "v1/")
	if n != 4 || !errors.Is(err, errcode.StoreDenied) || !strings.Contains(err.Error(), "v1/b/") || !strings.Contains(err.Error(), "v1/e/") {
		t.Errorf("listed %d objects: %v", n, err)
	}
}
