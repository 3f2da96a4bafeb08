package fs

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"runtime"
	"syscall"

	"github.com/pannier/pannier/errcode"
	"github.com/pannier/pannier/store"
)

// Create implements [store.Backend]. It writes and syncs a temp file, links it
// to the key, which unlike a rename fails if the key is taken, and then syncs
// the folders that lead to it.
func (b *Backend) Create(ctx context.Context, key string, body store.Body) error {
	return b.write(ctx, key, body, (*os.Root).Link)
}

// Replace implements [store.Backend]. It works as Create does, with a rename
// in place of the link.
func (b *Backend) Replace(ctx context.Context, key string, body store.Body) error {
	return b.write(ctx, key, body, (*os.Root).Rename)
}

// A placeFunc gives a finished temp file its key.
type placeFunc func(root *os.Root, temp, key string) error

func (b *Backend) write(ctx context.Context, key string, body store.Body, place placeFunc) error {
	root, err := b.open(ctx, key)
	if err != nil {
		return err
	}
	defer root.Close()

	temp := newTempName()
	defer root.Remove(temp) //nolint:errcheck // CleanTemp takes what is left
	if err := writeTemp(ctx, root, temp, body); err != nil {
		return err
	}
	placeErr := placeInFolder(root, temp, key, place)
	if placeErr != nil && !errors.Is(placeErr, store.ErrExists) {
		return placeErr
	}
	// Every folder is synced, also if the key was taken: the process that made
	// the folder or the file may not have synced it yet.
	for dir := key; dir != "."; {
		dir = path.Dir(dir)
		if err := syncDir(root.Open(dir)); err != nil {
			return coded(err)
		}
	}
	return placeErr
}

func writeTemp(ctx context.Context, root *os.Root, name string, body store.Body) error {
	if err := root.MkdirAll(tempDir, dirMode); err != nil {
		return coded(err)
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return coded(err)
	}
	defer f.Close()
	src := body.Reader()
	buf := make([]byte, min(body.Size(), 256<<10))
	for left := body.Size(); left > 0; left -= int64(len(buf)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		buf = buf[:min(left, int64(len(buf)))]
		if _, err := io.ReadFull(src, buf); err != nil {
			return errcode.Wrap(errcode.StoreUnavailable, err, "the content to store could not be read")
		}
		if _, err := f.Write(buf); err != nil {
			return coded(err)
		}
	}
	return coded(errors.Join(f.Sync(), f.Close()))
}

// placeInFolder makes the key's folder, and then calls place.
func placeInFolder(root *os.Root, temp, key string, place placeFunc) error {
	var err error
	// A Delete may remove the folder, while it is empty, between the two steps.
	for range 100 {
		if err = root.MkdirAll(path.Dir(key), dirMode); err == nil {
			if err = place(root, temp, key); errors.Is(err, os.ErrExist) {
				return store.ErrExists
			}
		}
		if !errors.Is(err, os.ErrNotExist) && !errors.Is(err, os.ErrExist) {
			break
		}
	}
	return coded(err)
}

// syncDir syncs and closes a folder that was just opened.
func syncDir(dir *os.File, err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return nil // emptied and removed since
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	if runtime.GOOS == "windows" {
		return nil // folders cannot be synced there
	}
	// Some SMB and VirtualBox mounts cannot sync a folder either. The write has
	// succeeded, and nothing more can be done to make it last.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
