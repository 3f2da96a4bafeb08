// Package fs is a [store.Backend] in a local folder, which any number of
// processes may share. It imports only store and errcode.
//
// An object appears whole or not at all, also after a crash. Files and folders
// are private to their owner, and no key or symbolic link leads out of the
// root. The filesystem must support hard links.
package fs

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

const (
	dirMode  = 0o700
	fileMode = 0o600
)

// A Backend stores each object as a file named by its key. It holds nothing
// open between calls, so there is nothing to close.
type Backend struct{ dir string }

var (
	_ store.Backend     = (*Backend)(nil)
	_ store.TempCleaner = (*Backend)(nil)
)

// New returns the backend in dir, and creates the folder if it is missing. If
// the folder vanishes later, calls fail with STORE_MISCONFIGURED.
func New(dir string) (*Backend, error) {
	if dir == "" {
		return nil, errcode.New(errcode.StoreMisconfigured, "the store's folder is not named")
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = makeRoot(dir)
	}
	if err != nil {
		return nil, coded(err)
	}
	return &Backend{dir: dir}, nil
}

// makeRoot creates dir and its missing parents, and syncs them so that they
// outlast a crash.
func makeRoot(dir string) error {
	existing := dir
	for ; existing != filepath.Dir(existing); existing = filepath.Dir(existing) {
		if _, err := os.Stat(existing); err == nil {
			break
		}
	}
	err := os.MkdirAll(dir, dirMode)
	for ; err == nil && dir != existing; dir = filepath.Dir(dir) {
		err = syncDir(os.Open(filepath.Dir(dir)))
	}
	return err
}

// open checks a key, and opens the root for a call on it.
func (b *Backend) open(ctx context.Context, key string) (*os.Root, error) {
	if err := store.CheckKey(key); err != nil {
		return nil, err
	}
	return b.root(ctx)
}

func (b *Backend) root(ctx context.Context) (*os.Root, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(b.dir)
	return root, coded(err)
}

// Get implements [store.Backend].
func (b *Backend) Get(ctx context.Context, key string, r store.Range) (io.ReadCloser, store.Info, error) {
	root, err := b.open(ctx, key)
	if err != nil {
		return nil, store.Info{}, err
	}
	defer root.Close()
	// Without O_NONBLOCK, a named pipe in an object's place would hang the call.
	f, err := root.OpenFile(key, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, store.Info{}, missingOrCoded(err)
	}
	fi, err := f.Stat()
	info, err := describe(key, fi, err)
	if err != nil {
		f.Close()
		return nil, store.Info{}, err
	}
	offset, length := r.Within(info.Size)
	return &reader{ctx: ctx, part: io.NewSectionReader(f, offset, length), Closer: f}, info, nil
}

type reader struct {
	ctx  context.Context
	part io.Reader
	io.Closer
}

func (r *reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.part.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, coded(err)
}

// Stat implements [store.Backend].
func (b *Backend) Stat(ctx context.Context, key string) (store.Info, error) {
	root, err := b.open(ctx, key)
	if err != nil {
		return store.Info{}, err
	}
	defer root.Close()
	fi, err := root.Stat(key)
	return describe(key, fi, err)
}

func describe(key string, fi os.FileInfo, err error) (store.Info, error) {
	if err != nil {
		return store.Info{}, missingOrCoded(err)
	}
	if !fi.Mode().IsRegular() {
		return store.Info{}, store.ErrNotFound
	}
	return infoOf(key, fi), nil
}

func infoOf(key string, fi os.FileInfo) store.Info {
	return store.Info{Key: key, Size: fi.Size(), Modified: fi.ModTime()}
}

// Delete implements [store.Backend].
func (b *Backend) Delete(ctx context.Context, key string) error {
	root, err := b.open(ctx, key)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Remove(key); err != nil && !errors.Is(err, os.ErrNotExist) {
		return coded(err)
	}
	// Each session has a folder, so empty ones would pile up, and a tenant's would
	// keep its name after an erasure. Removing one that is in use fails, and a
	// Create that loses its folder makes it again.
	for dir := path.Dir(key); strings.Contains(dir, "/"); dir = path.Dir(dir) {
		if fi, err := root.Lstat(dir); err != nil || !fi.IsDir() || root.Remove(dir) != nil {
			break
		}
	}
	return nil
}

func missingOrCoded(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return store.ErrNotFound
	}
	return coded(err)
}

// coded gives a filesystem error its STORE_ code.
func coded(err error) error {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, os.ErrPermission), errno == syscall.EROFS:
		return errcode.Wrap(errcode.StoreDenied, err,
			"the store's folder does not allow this; check its owner and mode, and that its filesystem is writable and has hard links")
	case errno == syscall.ENOSPC, errno == syscall.EDQUOT:
		return errcode.Wrap(errcode.StoreUnavailable, err, "the store's disk is full; free some space and try again")
	case !fromSystem, errors.Is(err, os.ErrNotExist), errors.Is(err, os.ErrExist), errors.Is(err, errors.ErrUnsupported),
		errno == syscall.ENOTDIR, errno == syscall.ELOOP, errno == syscall.EXDEV, errno == syscall.ENAMETOOLONG:
		return errcode.Wrap(errcode.StoreMisconfigured, err,
			"the store must be a folder on one filesystem that has hard links, with no links leading out of it")
	}
	return errcode.Wrap(errcode.StoreUnavailable, err, "the store's disk failed; try again")
}
