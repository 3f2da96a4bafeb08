//go:build unix

package fs_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	iofs "io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
	"github.com/pannier/pannier/store/fs"
	"github.com/pannier/pannier/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newBackend(t *testing.T) (*fs.Backend, string) {
	dir := filepath.Join(t.TempDir(), "new", "store")
	b, err := fs.New(dir)
	must(t, err)
	return b, dir
}

func listError(ctx context.Context, b store.Backend, prefix string) (n int, err error) {
	for _, err := range b.List(ctx, prefix) {
		if err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}

func TestSuite(t *testing.T) {
	storetest.Suite{New: func(t *testing.T) store.Backend {
		b, _ := newBackend(t)
		return b
	}}.Run(t)
}

func TestEverythingIsPrivateAndNoTempFileStays(t *testing.T) {
	b, dir := newBackend(t)
	must(t, b.Create(t.Context(), "a/b/c", store.BytesBody([]byte("x"))))
	if err := b.Create(t.Context(), "a/b/c", store.Body{}); !errors.Is(err, store.ErrExists) {
		t.Fatal(err)
	}
	files := 0
	must(t, filepath.Walk(dir, func(path string, info iofs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if err == nil && !info.IsDir() {
			files++
		}
		return err
	}))
	if files != 1 {
		t.Errorf("%d files, want 1", files)
	}
}

func TestNoLinkLeadsOut(t *testing.T) {
	ctx := t.Context()
	b, dir := newBackend(t)
	outside := t.TempDir()
	secret := filepath.Join(outside, "secret")
	must(t, os.WriteFile(secret, []byte("x"), 0o600))
	must(t, os.Symlink(outside, filepath.Join(dir, "folder")))
	must(t, os.Symlink(secret, filepath.Join(dir, "file")))

	_, _, throughFolder := b.Get(ctx, "folder/secret", store.Range{})
	_, _, throughFile := b.Get(ctx, "file", store.Range{})
	_, listed := listError(ctx, b, "folder/")
	for i, err := range []error{throughFolder, throughFile, listed, b.Create(ctx, "folder/new", store.Body{}), b.Delete(ctx, "folder/secret")} {
		if !errors.Is(err, errcode.StoreMisconfigured) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
	if n, err := listError(ctx, b, ""); n != 0 || !errors.Is(err, errcode.StoreMisconfigured) {
		t.Errorf("listed %d objects, %v", n, err)
	}
	if entries, _ := os.ReadDir(outside); len(entries) != 1 {
		t.Errorf("outside the root: %v", entries)
	}
}

func TestNamedPipeDoesNotHang(t *testing.T) {
	b, dir := newBackend(t)
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	if _, _, err := b.Get(t.Context(), "pipe", store.Range{}); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestWrongRootIsNotNotFound(t *testing.T) {
	b, dir := newBackend(t)
	must(t, os.Remove(dir))
	if _, _, err := b.Get(t.Context(), "a", store.Range{}); !errors.Is(err, errcode.StoreMisconfigured) {
		t.Errorf("a folder that vanished: got %v", err)
	}
	must(t, os.WriteFile(dir, nil, 0o600))
	if _, err := fs.New(dir); !errors.Is(err, errcode.StoreMisconfigured) {
		t.Errorf("a file: got %v", err)
	}
}

func TestEmptiedFoldersGoWithoutBreakingWriters(t *testing.T) {
	b, dir := newBackend(t)
	var wg sync.WaitGroup
	for writer := range 4 {
		wg.Go(func() {
			key := fmt.Sprint("a/session/", writer)
			for range 50 {
				if err := errors.Join(b.Create(t.Context(), key, store.Body{}), b.Delete(t.Context(), key)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if entries, _ := os.ReadDir(filepath.Join(dir, "a")); len(entries) != 0 {
		t.Errorf("left %v", entries)
	}
}

func TestCleanTempTakesOnlyAbandonedFiles(t *testing.T) {
	b, dir := newBackend(t)
	must(t, b.Create(t.Context(), "object", store.Body{}))
	longAgo := time.Now().Add(-48 * time.Hour)
	old, recent := ".tmp/"+rand.Text(), ".tmp/"+rand.Text()
	for _, name := range []string{old, recent} {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	for _, name := range []string{old, "object"} {
		must(t, os.Chtimes(filepath.Join(dir, name), longAgo, longAgo))
	}
	removed, err := b.CleanTemp(t.Context(), time.Now().Add(-time.Hour), false)
	must(t, err)
	_, newErr := os.Stat(filepath.Join(dir, recent))
	if listed, _ := listError(t.Context(), b, ""); removed != 1 || listed != 1 || newErr != nil {
		t.Errorf("removed %d, %d listed, the new file: %v", removed, listed, newErr)
	}
}
